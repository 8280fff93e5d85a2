"""Between a table's cells and labels: names, numbers, lists, or a discriminator's word for them."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.labels import label_key
from pipelines.tables.columns import Columns, find_columns, list_names, match_column, name_key
from pipelines.tables.parts import as_text, texts
from pipelines.tables.stored import Stored

MAX_LABELS = 1000
MAX_OTHER_LABELS = 50
NO_LABEL = "-1"

Cells = dict[str, str]  # by column, spelt as in a CSV file
Changes = Mapping[str, bool] | None  # the other labels that an edit gives or takes; None if nobody has looked


class Labelling:
    """Gives each row one label, and each twin its cells in the columns that the label came from."""

    def __init__(self, column: str, types: dict[str, pa.DataType]) -> None:
        self.column = column  # what the labels are called when they have been read
        self.types = types  # of the columns behind them, in the augmented set
        self.has_blanks = True
        self.names: dict[str, str] = {}  # of labels that are numbers
        self.others: list[str] = []  # the labels that a row may have beside the one that is flipped
        self.reading: dict[str, object] = {}  # what else decides the labels, beside the cells
        self.note = ""

    def read(self, batch: pa.Table) -> list[str]:
        raise NotImplementedError

    def has_others(self, batch: pa.Table) -> np.ndarray:
        """[rows, others]: 1, 0, or NaN where it is not known."""
        raise NotImplementedError

    def originals(self, batch: pa.Table) -> dict[str, list[str]]:
        """The columns that the augmented set writes anew."""
        return {name: texts(batch[name]) for name in self.types}

    def twin(self, label: str, source: Cells, changes: Changes) -> Cells:
        return {self.column: label}


class Names(Labelling):
    """One label a cell, in its commonest spelling."""

    def __init__(self, stored: Stored, column: str, counts: Counter[str]) -> None:
        self._spellings: dict[str, str] = {}  # by label_key
        for cell, _ in counts.most_common():
            label = "".join(_listed(cell))
            key = label_key(label)
            self._spellings.setdefault(key, key if label == f"{key}.0" else label)
        super().__init__(column, {column: self._type(stored, column)})
        self.has_blanks, self.names = "" in self._spellings, _class_names(stored, column)
        # -1 marks a row with no label beside words or classes counted from 0, but not on a scale around 0.
        others = set(self._spellings) - {"", NO_LABEL}
        is_scale = any(key.startswith("-") for key in others)
        is_classes = {"0", "1"} <= others or not all(key.isdecimal() for key in others)
        if NO_LABEL in self._spellings and is_classes and not is_scale:
            self.reading["unlabelled"] = NO_LABEL

    def read(self, batch: pa.Table) -> list[str]:
        missing = self.reading.get("unlabelled")
        return ["" if label == missing else label for label in self.originals(batch)[self.column]]

    def originals(self, batch: pa.Table) -> dict[str, list[str]]:
        cells = texts(batch[self.column])
        spelt = {cell: self._spelling(cell) for cell in set(cells)}
        return {self.column: [spelt[cell] for cell in cells]}

    def twin(self, label: str, source: Cells, changes: Changes) -> Cells:
        return {self.column: self._spelling(label)}

    def _spelling(self, cell: str) -> str:
        label = "".join(_listed(cell))
        return self._spellings.get(label_key(label), label)

    def _type(self, stored: Stored, column: str) -> pa.DataType:
        type, labels = stored.typed_schema.field(column).type, set(self._spellings.values()) - {""}
        if pa.types.is_nested(type):  # lists of one label
            return type.value_type
        # With one label in the file, the other is the discriminator's, and may be a word.
        return type if stored.has_types or type != pa.string() or len(labels) < 2 else _type_of(labels)


class Lists(Labelling):
    """Several labels a cell. A row's label says whether it has the one that is flipped."""

    def __init__(self, stored: Stored, column: str, counts: Counter[str], flip: str | None) -> None:
        items = dict.fromkeys(item for cell, _ in counts.most_common() for item in _listed(cell) if item)
        type, names = stored.schema.field(column).type, _class_names(stored, column)
        super().__init__(column, {column: type if pa.types.is_nested(type) else pa.list_(_type_of(items))})
        spelt = {label_key(item): item for item in reversed(items)}
        self._items = {names.get(item, item): item for item in sorted(spelt.values())}  # by name
        sizes = Counter[str]()
        for cell, count in counts.items():
            sizes.update(dict.fromkeys(map(label_key, _listed(cell)), count))
        commonest = max(self._items, key=lambda name: sizes[label_key(self._items[name])])
        self._flip = _flipped(list(self._items), flip) if flip else commonest
        if not self._flip:
            raise GenesError(
                f"No row has {flip!r}. The labels in {column!r} are: {list_names([*self._items])}."
            )
        self.note = f"Of a row's labels, {self._flip} is flipped. --to or columns.flip names another."
        self.others, self.reading = _others(self._items, self._flip), {"flip": self._flip}

    def read(self, batch: pa.Table) -> list[str]:
        return _named(self._has(batch, [self._flip])[:, 0], f"not {self._flip}", self._flip)

    def has_others(self, batch: pa.Table) -> np.ndarray:
        return self._has(batch, self.others)

    def originals(self, batch: pa.Table) -> dict[str, list[str]]:
        return {
            self.column: [cell.strip() and json.dumps(_listed(cell)) for cell in texts(batch[self.column])]
        }

    def twin(self, label: str, source: Cells, changes: Changes) -> Cells:
        had = set(map(label_key, _listed(source.get(self.column, ""))))
        said = {**(changes or {}), self._flip: label_key(label) == label_key(self._flip)}
        items = [item for name, item in self._items.items() if said.get(name, label_key(item) in had)]
        return {self.column: json.dumps(items)}

    def _has(self, batch: pa.Table, names: Sequence[str]) -> np.ndarray:
        wanted, cells = [label_key(self._items[name]) for name in names], texts(batch[self.column])
        keys = {cell: set(map(label_key, _listed(cell))) for cell in set(cells) if cell.strip()}
        has = [[key in keys[cell] if cell in keys else math.nan for key in wanted] for cell in cells]
        return np.array(has, float).reshape(len(cells), len(names))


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
        self._flip = _flipped(names, columns.flip) or names[0]

        types = {name: stored.typed_schema.field(name).type for name in names}
        super().__init__(
            ",".join(names), {n: whole if str(type).endswith("string") else type for n, type in types.items()}
        )
        self.reading = {"threshold": self._threshold}
        if self._is_vote:
            self.note = f"A row's label is the one of {list_names(names)} with the most votes."
            return
        self._labels = (f"not {self._flip}", self._flip) if len(names) > 1 else ("0", "1")
        self.others = _others(names, self._flip)
        self.reading["flip"] = self._flip
        self.note = f"A row's label is {self._labels[1]} where {self._flip} is {self._threshold:g} or more."

    def read(self, batch: pa.Table) -> list[str]:
        if not self._is_vote:
            return _named(self._has(batch, [self._flip])[:, 0], *self._labels)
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
        if (
            len(self._columns) == 1 and label_key(label) not in self._labels
        ):  # in format 1, scores were classes
            return {self._flip: label}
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


class Predicted(Labelling):
    """For a table with no labels. `known` has a discriminator's, by each text's `text_key`."""

    MARK = "label_predicted"

    def __init__(self, stored: Stored, known: Mapping[str, str]) -> None:
        column = match_column(stored.schema.names, "label")
        if column and any(cell.strip() for batch in stored.batches() for cell in texts(batch[column])):
            raise GenesError(f"The column {column!r} is not empty.")
        super().__init__(column or "label", {column or "label": pa.string(), self.MARK: pa.bool_()})
        self._text, self.known, self.reading = stored.text, known, {"predicted": True}
        self.note = "The input has no labels, so the discriminator gave them."

    def read(self, batch: pa.Table) -> list[str]:
        return [self.known.get(text_key(text), "") for text in texts(batch[self._text])]

    def originals(self, batch: pa.Table) -> dict[str, list[str]]:
        return {self.column: (labels := self.read(batch)), self.MARK: [label and "1" for label in labels]}


def text_key(text: str) -> str:
    return hashlib.blake2b(ascii(text).encode(), digest_size=12).hexdigest()


def labelling_of(stored: Stored, columns: Columns) -> Labelling:
    """Reads the column once, since what a cell means depends on the others."""
    column, *more = names = find_columns(stored.schema.names, columns.label or "")
    if pa.types.is_struct(type := stored.schema.field(column).type) or pa.types.is_map(type):
        raise GenesError(f"The column {column!r} holds records, not labels. Check --label-column.")
    if more or columns.threshold is not None:
        return Numbers(stored, names, columns)
    counts: Counter[str] = Counter()
    for batch in stored.batches():
        counts.update(texts(batch[column]))
        if len(counts) > MAX_LABELS and len({label_key(i) for c in counts for i in _listed(c)}) > MAX_LABELS:
            if _are_scores(counts):
                break
            raise GenesError(f"The column {column!r} has over {MAX_LABELS:,} labels. Check --label-column.")
    if _are_scores(counts):
        return Numbers(stored, names, columns)
    if any(len(_listed(cell)) > 1 for cell in counts):
        return Lists(stored, column, counts, columns.flip)
    return Names(stored, column, counts)


@lru_cache(maxsize=4096)
def _listed(cell: str) -> list[str]:
    """The labels in a cell, which may hold a list."""
    if cell.lstrip().startswith("["):
        # pandas writes lists to CSV in Python's spelling.
        with suppress(ValueError, RecursionError):
            items = json.loads(cell if '"' in cell else cell.replace("'", '"'))
            return [(as_text(item) or "").strip() for item in items]
    return [cell.strip()]


@lru_cache(maxsize=4096)
def _number(cell: str) -> float:
    key = label_key(cell).replace(",", ".")
    if re.fullmatch(r"|#?n/?a|null|none|-", key):
        return math.nan
    if math.isinf(value := float({"yes": "1", "no": "0"}.get(key, key))):
        raise ValueError(cell)
    return value


def _are_scores(cells: Collection[str]) -> bool:
    """0, 0.5 and 1 alone may well be three classes. A stray word among scores makes no classes of them."""
    numbers = []
    for cell in cells:
        with suppress(ValueError):
            numbers.append(_number(cell))
    between = {value for value in numbers if not math.isnan(value)} - {-1, 0, 0.5, 1}
    return len(between) > len(cells) - len(numbers) and all(0 < value < 1 for value in between)


def _type_of(labels: Iterable[str]) -> pa.DataType:
    if all(label.casefold() in ("true", "false") for label in labels):
        return pa.bool_()
    return pa.int64() if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", one) for one in labels) else pa.string()


def _class_names(stored: Stored, column: str) -> dict[str, str]:
    """Those of a Hugging Face `ClassLabel`, or of a list of them."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        feature = json.loads(stored.metadata[b"huggingface"])["info"]["features"][column]
        return {str(number): name for number, name in enumerate(feature.get("feature", feature)["names"])}
    return {}


def _flipped(names: Sequence[str], flip: str | None) -> str:
    by_key = {name_key(name): name for name in names}
    return by_key.get(name_key(flip or "")) or by_key.get(name_key(flip or "").removeprefix("not_"), "")


def _others(names: Iterable[str], flipped: str) -> list[str]:
    others = [name for name in names if name != flipped]
    if len(others) > MAX_OTHER_LABELS:
        raise GenesError(f"Beside {flipped!r} there are over {MAX_OTHER_LABELS} labels to hold or relabel.")
    return others


def _named(has: np.ndarray, absent: str, present: str) -> list[str]:
    return np.where(np.isnan(has), "", np.where(has == 1, present, absent)).tolist()
