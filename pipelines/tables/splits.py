"""Which rows are for training, in a table that also holds its test rows."""

import re
from dataclasses import dataclass

import pyarrow as pa

from genes_core.labels import label_key
from pipelines.tables.columns import TRAIN, Columns, find_column, name_key, usual_split
from pipelines.tables.parts import texts
from pipelines.tables.stored import Stored

OTHER = "other"  # a value that is not known to mean training is held out too
_USUAL_NAMES = r"(.*_)?(splits?|set|subset|partition|fold|usage)|split_.*|data_?set|train_?test.*"


@dataclass(frozen=True)
class Splits:
    column: str | None
    train: str | None = None  # the user's value for training rows

    @classmethod
    def find(cls, stored: Stored, columns: Columns) -> Splits:
        if columns.split is not None:
            return cls(
                find_column(stored.schema.names, columns.split) if columns.split else None, columns.train
            )
        taken = {name_key(name) for name in columns.wanted}
        keys = {name: name_key(name) for name in stored.schema.names if name_key(name) not in taken}
        for name in sorted(keys, key=lambda name: (keys[name] != "split", "split" not in keys[name])):
            if re.fullmatch(_USUAL_NAMES, keys[name]):
                splits = cls(name, columns.train)
                # A vaguer name may be about anything, unless it has training rows.
                telling = {TRAIN, "validation", "test"} if "split" in keys[name] else {TRAIN}
                if any(telling.intersection(splits.of(batch)) for batch in stored.batches()):
                    return splits
        return cls(None)

    def of(self, batch: pa.Table) -> list[str]:
        """Each row's split: train, validation, test or other."""
        if self.column is None:
            return [TRAIN] * len(batch)
        cells = texts(batch[self.column])
        splits = {cell: self._split(cell) for cell in set(cells)}
        return [splits[cell] for cell in cells]

    def _split(self, cell: str) -> str:
        usual = usual_split(cell) or OTHER
        if self.train is None:
            return usual
        return TRAIN if label_key(cell) == label_key(self.train) else usual.replace(TRAIN, OTHER)
