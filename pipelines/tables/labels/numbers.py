"""Cells that hold scores, votes or flags."""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.labels import label_key
from pipelines.tables.columns import Columns, list_names
from pipelines.tables.labels.labelling import (
    Cells,
    Changes,
    Labelling,
    as_labels,
    flipped_label,
    other_labels,
)
from pipelines.tables.parts import as_text, texts
from pipelines.tables.stored import Stored


class Numbers(Labelling):
    """Scores, counts or flags. Several columns are either the votes for one choice, or a label each."""

    def __init__(self, stored: Stored, names: list[str], columns: Columns) -> None:
        self._columns, self._minus_one_is_missing = names, False
        seen, is_choice, start = np.empty(0), len(names) > 1, 0
        for batch in stored.batches():
            values, start = self._values(batch, start), start + len(batch)
            ordered = np.unique(np.r_[seen, values[~np.isnan(values)]])
            fraction = ordered[ordered % 1 != 0][:1]
            seen = np.unique(np.r_[ordered[:2], fraction, ordered[-1:]])  # all that is asked of them below
            is_choice &= bool(np.isin(np.nansum(values, axis=1).round(1), 1)[(values >= 0).any(axis=1)].all())
        if len(seen) > 1 and seen[0] == -1 and seen[1] >= 0:
            self._minus_one_is_missing, seen = True, seen[1:]
        low, high = seen.min(initial=1), seen.max(initial=0)
        self._cells = ("0", "1") if low >= 0 and high <= 1 else (str(low), str(high))
        threshold, whole = columns.threshold, pa.float64() if (seen % 1).any() else pa.int64()
        self._is_vote = is_choice or (len(names) > 1 and high > 1 and (threshold or 0) < 1)
        self._threshold = threshold if threshold is not None else 0 if self._is_vote else 0.5
        self._flip = flipped_label(names, columns.flip) or names[0]

        types = {name: stored.typed_schema.field(name).type for name in names}
        super().__init__(
            ",".join(names), {n: whole if str(type).endswith("string") else type for n, type in types.items()}
        )
        self.reading = {"threshold": self._threshold}
        if self._is_vote:
            self.note = f"A row's label is the one of {list_names(names)} with the most votes."
            return
        self._labels = (f"not {self._flip}", self._flip) if len(names) > 1 else ("0", "1")
        self.others = other_labels(names, self._flip)
        self.reading["flip"] = self._flip
        self.note = f"A row's label is {self._labels[1]} where {self._flip} is {self._threshold:g} or more."

    def read(self, batch: pa.Table) -> list[str]:
        if not self._is_vote:
            return as_labels(self._has(batch, [self._flip])[:, 0], *self._labels)
        votes = np.nan_to_num(self._values(batch))
        second, first = np.sort(votes, axis=1).T[-2:]
        is_clear = (first > second) & (first >= self._threshold * votes.sum(axis=1) - 1e-9)
        return np.where(is_clear, np.array(self._columns)[votes.argmax(axis=1)], "").tolist()

    def has_others(self, batch: pa.Table) -> np.ndarray:
        return self._has(batch, self.others)

    def originals(self, batch: pa.Table) -> dict[str, list[str]]:
        return {name: [as_text(_number(cell)) or "" for cell in texts(batch[name])] for name in self._columns}

    def twin(self, label: str, source: Cells, changes: Changes) -> Cells:
        if self._is_vote:
            return {name: str(int(label_key(name) == label_key(label))) for name in self._columns}
        if len(self._columns) == 1 and label_key(label) not in self._labels:
            return {self._flip: label}  # in format 1, scores were classes
        cells = {self._flip: self._cells[label_key(label) == label_key(self._labels[1])]}
        for name in self.others if changes is not None else ():
            value = _number(source[name])
            said = (changes or {}).get(name)
            is_held = said is None or (value >= self._threshold if said else 0 <= value < self._threshold)
            cells[name] = (as_text(value) or "") if is_held else self._cells[bool(said)]
        return cells

    def _has(self, batch: pa.Table, names: Sequence[str]) -> np.ndarray:
        values = self._values(batch)[:, [self._columns.index(name) for name in names]]
        return np.where(np.isnan(values), np.nan, values >= self._threshold)

    def _values(self, batch: pa.Table, start: int = 0) -> np.ndarray:
        """[rows, columns], with NaN for an empty cell."""
        values = np.empty((len(batch), len(self._columns)))
        for at, name in enumerate(self._columns):
            for row, cell in enumerate(texts(batch[name])):
                try:
                    values[row, at] = _number(cell)
                except ValueError:
                    raise GenesError(f"Row {start + row + 1} has no number in the column {name!r}.") from None
        return np.where((values == -1) & self._minus_one_is_missing, np.nan, values)


def are_scores(cells: Collection[str]) -> bool:
    """0, 0.5 and 1 alone may well be three classes. A stray word among scores makes no classes of them."""
    numbers = []
    for cell in cells:
        with suppress(ValueError):
            numbers.append(_number(cell))
    between = {value for value in numbers if not math.isnan(value)} - {-1, 0, 0.5, 1}
    return len(between) > len(cells) - len(numbers) and all(0 < value < 1 for value in between)


@lru_cache(maxsize=4096)
def _number(cell: str) -> float:
    key = label_key(cell).replace(",", ".")
    if re.fullmatch(r"|#?n/?a|null|none|-", key):
        return math.nan
    if math.isinf(value := float({"yes": "1", "no": "0"}.get(key, key))):
        raise ValueError(cell)
    return value
