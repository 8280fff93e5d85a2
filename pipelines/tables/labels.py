"""From the cells of a label column to labels."""

import json
from collections import Counter
from contextlib import suppress
from functools import lru_cache

import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.labels import label_key
from pipelines.tables.parts import as_text, texts
from pipelines.tables.stored import Stored

MAX_LABELS = 1000
NO_LABEL = "-1"


class LabelReader:
    """Reads the column once, since what a cell means depends on the others."""

    def __init__(self, stored: Stored, column: str) -> None:
        self.column = column
        if pa.types.is_struct(type := stored.schema.field(column).type) or pa.types.is_map(type):
            raise GenesError(f"The column {column!r} holds records, not labels. Check --label-column.")
        counts: Counter[str] = Counter()
        for batch in stored.batches():
            counts.update(texts(batch[column]))
            if len(counts) > MAX_LABELS and len(set(map(label_key, counts))) > MAX_LABELS:
                raise GenesError(
                    f"The column {column!r} has over {MAX_LABELS:,} labels. Check --label-column."
                )
        self._spellings: dict[str, str] = {}  # the commonest, by label_key
        for cell, _ in counts.most_common():
            label = self._unwrapped(cell)
            key = label_key(label)
            self._spellings.setdefault(key, key if label == f"{key}.0" else label)
        self.respells = any(cell != self.spelling(cell) for cell in counts)
        self.has_blanks = "" in self._spellings
        self.minus_one_is_missing = _minus_one_is_missing(set(self._spellings) - {""})

    def read(self, batch: pa.Table) -> pa.Array:
        cells = texts(batch[self.column])
        labels = {cell: self.label(cell) for cell in set(cells)}
        return pa.array([labels[cell] for cell in cells], pa.string())

    def label(self, cell: str) -> str:
        spelt = self.spelling(cell)
        return "" if spelt == NO_LABEL and self.minus_one_is_missing else spelt

    def spelling(self, cell: str) -> str:
        label = self._unwrapped(cell)
        return self._spellings.get(label_key(label), label)

    @property
    def spellings(self) -> list[str]:
        return [label for label in self._spellings.values() if label]

    def _unwrapped(self, cell: str) -> str:
        if len(labels := _listed(cell)) > 1:
            raise GenesError(f"The column {self.column!r} holds several labels in one row.")
        return labels[0] if labels else ""


@lru_cache(maxsize=4096)
def _listed(cell: str) -> list[str]:
    """The labels in a cell, which may hold a list."""
    if cell.lstrip().startswith("["):
        # pandas writes lists to CSV in Python's spelling.
        with suppress(ValueError, RecursionError):
            items = json.loads(cell if '"' in cell else cell.replace("'", '"'))
            return [(as_text(item) or "").strip() for item in items]
    return [cell.strip()]


def _minus_one_is_missing(keys: set[str]) -> bool:
    """It marks a row with no label beside words or classes counted from 0, but not on a scale around 0."""
    others = keys - {NO_LABEL}
    if NO_LABEL not in keys or any(key.startswith("-") for key in others):
        return False
    return {"0", "1"} <= others or not all(key.isdecimal() for key in others)
