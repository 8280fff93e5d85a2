"""The augmented set: each of the input's rows, followed by its chosen rewrites."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.labels import label_key
from pipelines.tables import find_column
from pipelines.tables.survey import Survey

_MARKS = {"synthetic": pa.bool_(), "source_id": pa.string()}


class AugmentedSet:
    """A rewrite has its own id, text and label. Other cells are empty: its source's may be false of it."""

    def __init__(self, survey: Survey, keep_columns: Sequence[str] = (), run_id: str = "") -> None:
        self._survey, self._run_id = survey, run_id
        stored = survey.stored.schema
        # An earlier augmented set keeps its marks. Anyone else's column of such a name steps aside.
        self._is_marked = all(
            stored.field(n).type == t if n in stored.names else False for n, t in _MARKS.items()
        )
        taken = set() if self._is_marked else set(_MARKS)
        self._names = {name: f"input_{name}" if name in taken else name for name in stored.names}
        self._id = self._names[survey.source.id] if survey.source.id else "id"
        self._inherited = [self._names[find_column(stored.names, name)] for name in keep_columns]
        types = {self._id: pa.string()} if not survey.source.id else {}
        self.schema = pa.schema(types | {self._names[field.name]: field.type for field in stored} | _MARKS)
        self.synthetic_rows = 0

    def stored_label(self, label: str) -> Any:
        """A label as the input's label column would hold it."""
        known = self._survey.stored_labels
        if label_key(label) not in known:
            column = self._survey.stored.schema.field(self._survey.label)
            try:
                kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
                known[label_key(label)] = pa.scalar(label).cast(kind).as_py()
            except pa.ArrowException:
                raise GenesError(
                    f"The column {column.name!r} holds {column.type} values, and {label!r} is not one. "
                    "Give the value that stands for it in label_map."
                ) from None
        return known[label_key(label)]

    def batches(self, rewrites: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """`rewrites` must be in the input's order: the two streams are merged as they pass."""
        pending = (
            row for table in rewrites for row in table.select(["id", "variant", "text", "label"]).to_pylist()
        )
        waiting = next(pending, None)
        for originals in self._originals():
            position = {id: index for index, id in enumerate(originals[self._id].to_pylist())}
            ours = []
            while waiting and waiting["id"] in position:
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

    def _originals(self) -> Iterator[pa.Table]:
        seen = 0
        for batch in self._survey.stored_batches():
            columns = {self._names[name]: batch[name] for name in batch.column_names}
            if self._id not in columns:
                columns[self._id] = [str(seen + number) for number in range(1, len(batch) + 1)]
            if not self._is_marked:
                columns |= {"synthetic": np.zeros(len(batch), bool), "source_id": [None] * len(batch)}
            seen += len(batch)
            yield pa.table(columns, self.schema)

    def _synthetic(self, rewrites: list[dict[str, Any]], sources: pa.Table) -> pa.Table:
        columns = {field.name: pa.nulls(len(rewrites), field.type) for field in self.schema}
        columns |= {name: sources[name] for name in self._inherited}
        columns |= {
            # The run's id keeps these apart from the input's ids, and from those of other runs.
            self._id: [f"{row['id']}-cf{row['variant']}-{self._run_id}" for row in rewrites],
            self._names[self._survey.source.text]: [row["text"] for row in rewrites],
            self._names[self._survey.label]: [self.stored_label(row["label"]) for row in rewrites],
            "synthetic": np.ones(len(rewrites), bool),
            "source_id": sources[self._id],
        }
        return pa.table(columns, self.schema)
