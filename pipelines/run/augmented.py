"""The augmented set: each of the input's rows, followed by its chosen rewrites."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.records import FLIP
from pipelines.tables import find_column
from pipelines.tables.columns import TRAIN
from pipelines.tables.parts import texts
from pipelines.tables.survey import Survey
from pipelines.tables.types import for_trainers, from_texts, label_type

_MARKS = {
    "synthetic": pa.bool_(),
    "source_id": pa.string(),
    "kind": pa.string(),
    "p_verified": pa.float64(),
    "corrected": pa.bool_(),
}
_FLAGS = ["synthetic", "corrected"]


class AugmentedSet:
    """A rewrite has its own id, text and label, and its source's split.

    Other cells are empty: its source's may be false of it.
    """

    def __init__(self, survey: Survey, keep_columns: Sequence[str] = (), run_id: str = "") -> None:
        self._survey, self._run_id = survey, run_id
        source, stored = survey.source, survey.source.stored.typed_schema
        # An earlier augmented set keeps its marks. Anyone else's column of such a name steps aside.
        marks = list(_MARKS)[: None if "p_verified" in stored.names else 2] if survey.has_marks else []
        self._names = {
            name: f"input_{name}" if name in _MARKS and name not in marks else name for name in stored.names
        }
        self._id = self._names[source.id] if source.id else "id"
        self._text, self._label = self._names[source.text], self._names[survey.label]
        inherited = filter(None, (*keep_columns, survey.splits.column))
        self._inherited = [self._names[find_column(stored.names, name)] for name in inherited]

        types = {} if source.id else {self._id: pa.string()}
        types |= {self._names[field.name]: field.type for field in stored} | _MARKS
        types[self._label] = label_type(source)
        filled = _FLAGS if source.label_reader.has_blanks else [*_FLAGS, self._label]
        self.schema = for_trainers(pa.schema(types), filled, source.stored.metadata)
        self.synthetic_rows = 0

    def stored_label(self, label: str) -> Any:
        """A label as the label column holds it."""
        try:
            return self._labels([label])[0].as_py()
        except pa.ArrowException:
            raise GenesError(
                f"The column {self._survey.label!r} holds {self.schema.field(self._label).type} values, "
                f"and {label!r} is not one. Give the value that stands for it in label_map."
            ) from None

    def batches(self, rewrites: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """`rewrites` must be in the input's order: the two streams are merged as they pass."""
        wanted = ("id", "variant", "text", "label", "kind", "p_verified", "method")
        pending = (
            row
            for table in rewrites
            for row in table.select([name for name in wanted if name in table.column_names]).to_pylist()
        )
        waiting = next(pending, None)
        for originals, splits in self._originals():
            position = {id: index for index, id in enumerate(originals[self._id].to_pylist())}
            ours = []
            while waiting and waiting["id"] in position:
                if splits[position[waiting["id"]]] == TRAIN:  # runs of format 1 rewrote test rows too
                    ours.append(waiting)
                waiting = next(pending, None)
            sources = np.array([position[rewrite["id"]] for rewrite in ours], np.int64)
            self.synthetic_rows += len(ours)
            both = pa.concat_tables([originals, self._synthetic(ours, originals.take(sources))])
            yield both.take(np.argsort(np.concatenate([np.arange(len(originals)), sources]), kind="stable"))
        if waiting:
            raise GenesError(
                f"The candidates have a row {waiting['id']!r} that is not in the input, or not in order."
            )

    def _originals(self) -> Iterator[tuple[pa.Table, list[str]]]:
        seen = 0
        for batch in self._survey.stored_batches():
            columns = {field.name: pa.nulls(len(batch), field.type) for field in self.schema}
            columns[self._id] = [str(seen + number) for number in range(1, len(batch) + 1)]
            for name, ours in self._names.items():
                column, type = batch[name], self.schema.field(ours).type
                if ours == self._label and (column.type != type or self._survey.source.label_reader.respells):
                    column = self._labels(texts(column))
                columns[ours] = (
                    column if column.type == type and ours not in _MARKS else from_texts(texts(column), type)
                )
            columns |= {flag: columns[flag].fill_null(False) for flag in _FLAGS}
            seen += len(batch)
            yield pa.table(columns, self.schema), self._survey.splits.of(batch)

    def _synthetic(self, rewrites: list[dict[str, Any]], sources: pa.Table) -> pa.Table:
        for label in {row["label"] for row in rewrites}:
            self.stored_label(label)
        kinds = [row.get("kind") or FLIP for row in rewrites]
        columns = {field.name: pa.nulls(len(rewrites), field.type) for field in self.schema}
        columns |= {name: sources[name] for name in self._inherited}
        columns |= {
            # The run's id keeps these apart from the input's ids, and from those of other runs.
            self._id: [
                f"{row['id']}-cf{row['variant']}{'' if kind == FLIP else f'-{kind}'}-{self._run_id}"
                for row, kind in zip(rewrites, kinds, strict=True)
            ],
            self._text: [row["text"] for row in rewrites],
            self._label: self._labels([row["label"] for row in rewrites]),
            "synthetic": np.ones(len(rewrites), bool),
            "source_id": sources[self._id],
            "kind": kinds,
            "p_verified": [row.get("p_verified") for row in rewrites],
            "corrected": [row.get("method") == "person" for row in rewrites],
        }
        return pa.table(columns, self.schema)

    def _labels(self, cells: list[str]) -> pa.Array:
        spelt = {cell: self._survey.source.label_reader.spelling(cell) for cell in set(cells)}
        return from_texts([spelt[cell] for cell in cells], self.schema.field(self._label).type)
