"""The augmented set: each of the input's rows, followed by its chosen rewrites."""

import json
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.labels import label_key
from genes_core.records import FLIP
from pipelines.run.review import PERSON
from pipelines.tables import find_column
from pipelines.tables.columns import TRAIN
from pipelines.tables.parts import texts
from pipelines.tables.survey import Survey

_MARKS = {
    "synthetic": pa.bool_(),
    "source_id": pa.string(),
    "kind": pa.string(),
    "p_verified": pa.float64(),
    "corrected": pa.bool_(),
}
_FLAGS = ["synthetic", "corrected"]
_TAKEN = {"id", "variant", "text", "label", "kind", "p_verified", "method", "relabelled"}  # of a candidate


class AugmentedSet:
    """A rewrite has its own id, text and labels, and its source's split.

    Other cells are empty: its source's may be false of it.
    """

    def __init__(self, survey: Survey, keep_columns: Sequence[str] = (), run_id: str = "") -> None:
        self._survey, self._run_id, self._labels = survey, run_id, survey.source.labels
        source, stored = survey.source, survey.source.stored.typed_schema
        own = {field.name: field.type for field in stored} | self._labels.types
        # An earlier augmented set keeps its marks. Anyone else's column of such a name steps aside.
        marks = list(_MARKS)[: None if "p_verified" in own else 2] if survey.has_marks else []
        self._names = {
            name: f"input_{name}" if name in _MARKS and name not in marks else name for name in own
        }
        self._id = self._names[source.id] if source.id else "id"
        inherited = filter(None, (*keep_columns, survey.splits.column))
        self._inherited = [self._names[find_column(stored.names, name)] for name in inherited]

        types = {} if source.id else {self._id: pa.string()}
        types |= {self._names[name]: type for name, type in own.items()} | _MARKS
        filled = _FLAGS if self._labels.has_blanks else [*_FLAGS, self._names[survey.label]]
        self.schema = _for_trainers(pa.schema(types), filled, source.stored.metadata)
        self.synthetic_rows = 0

    def check_label(self, label: str) -> None:
        for name, cell in self._labels.twin(label, defaultdict(str), None).items():
            try:
                _from_texts([cell], self._labels.types[name])
            except pa.ArrowException:
                raise GenesError(
                    f"The column {name!r} holds {self._labels.types[name]} values, "
                    f"and {label!r} is not one. Give the value that stands for it in label_map."
                ) from None

    def batches(self, rewrites: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """`rewrites` must be in the input's order: the two streams are merged as they pass."""
        pending = (row for t in rewrites for row in t.select([*_TAKEN & {*t.column_names}]).to_pylist())
        waiting, seen = next(pending, None), 0
        for batch in self._survey.stored_batches():
            originals, splits = self._originals(batch, seen), self._survey.splits.of(batch)
            position = {id: index for index, id in enumerate(originals[self._id].to_pylist())}
            ours = []
            while waiting and waiting["id"] in position:
                if splits[position[waiting["id"]]] == TRAIN:  # runs of format 1 rewrote test rows too
                    ours.append(waiting)
                waiting = next(pending, None)
            sources = np.array([position[rewrite["id"]] for rewrite in ours], np.int64)
            self.synthetic_rows, seen = self.synthetic_rows + len(ours), seen + len(batch)
            both = pa.concat_tables([originals, self._synthetic(ours, originals.take(sources))])
            yield both.take(np.argsort(np.concatenate([np.arange(len(originals)), sources]), kind="stable"))
        if waiting:
            raise GenesError(
                f"The candidates have a row {waiting['id']!r} that is not in the input, or not in order."
            )

    def _originals(self, batch: pa.Table, seen: int) -> pa.Table:
        columns = {field.name: pa.nulls(len(batch), field.type) for field in self.schema}
        columns[self._id] = [str(seen + number) for number in range(1, len(batch) + 1)]
        anew = self._labels.originals(batch)
        for name, ours in self._names.items():
            type = self.schema.field(ours).type
            if name in anew or ours in _MARKS or batch[name].type != type:
                columns[ours] = _from_texts(anew[name] if name in anew else texts(batch[name]), type)
            else:
                columns[ours] = batch[name]
        return pa.table(columns | {flag: columns[flag].fill_null(False) for flag in _FLAGS}, self.schema)

    def _synthetic(self, rewrites: list[dict[str, Any]], sources: pa.Table) -> pa.Table:
        for label in {row["label"] for row in rewrites}:
            self.check_label(label)
        names, types = self._names, self._labels.types
        theirs = zip(*(texts(sources[names[name]]) for name in types), strict=True)
        cells = [
            self._labels.twin(
                row["label"],
                dict(zip(types, source, strict=True)),
                json.loads(row.get("relabelled") or "null"),
            )
            for row, source in zip(rewrites, theirs, strict=True)
        ]
        kinds = [row.get("kind") or FLIP for row in rewrites]
        columns = {field.name: pa.nulls(len(rewrites), field.type) for field in self.schema}
        columns |= {name: sources[name] for name in self._inherited}
        columns |= {names[n]: _from_texts([one.get(n, "") for one in cells], types[n]) for n in types}
        columns |= {
            # The run's id keeps these apart from the input's ids, and from those of other runs.
            self._id: [
                f"{row['id']}-cf{row['variant']}{'' if kind == FLIP else f'-{kind}'}-{self._run_id}"
                for row, kind in zip(rewrites, kinds, strict=True)
            ],
            names[self._survey.source.text]: [row["text"] for row in rewrites],
            "synthetic": np.ones(len(rewrites), bool),
            "source_id": sources[self._id],
            "kind": kinds,
            "p_verified": [row.get("p_verified") for row in rewrites],
            "corrected": [row.get("method") == PERSON for row in rewrites],
        }
        return pa.table(columns, self.schema)


def _from_texts(cells: list[str], type: pa.DataType) -> pa.Array:
    if pa.types.is_nested(type):
        return pa.array([json.loads(cell or "null") for cell in cells], pa.list_(pa.string())).cast(type)
    plain = type.value_type if pa.types.is_dictionary(type) else type
    is_number = pa.types.is_integer(plain) or pa.types.is_floating(plain) or pa.types.is_boolean(plain)
    values = {cell: (label_key(cell) if is_number else cell) or None for cell in set(cells)}
    array = pa.array([values[cell] for cell in cells], pa.string()).cast(plain)
    return array if plain == type else array.dictionary_encode().cast(type)


def _for_trainers(schema: pa.Schema, filled: Container[str], metadata: Mapping[bytes, bytes]) -> pa.Schema:
    """Keeps the names of a `ClassLabel`, and stops pandas from reading integers with gaps as floats."""
    exact = [f.name for f in schema if pa.types.is_integer(f.type) or pa.types.is_boolean(f.type)]
    frame = schema.empty_table().select([n for n in exact if n not in filled]).to_pandas().convert_dtypes()
    ours = pa.Schema.from_pandas(frame, preserve_index=False).metadata
    return schema.with_metadata(ours | {key: metadata[key] for key in metadata if key == b"huggingface"})
