"""Cells that name one label, or list several."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.labels import label_key
from pipelines.tables.columns import list_names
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

NO_LABEL = "-1"


class Names(Labelling):
    """One label a cell, in its commonest spelling."""

    def __init__(self, stored: Stored, column: str, counts: Counter[str]) -> None:
        self._spellings: dict[str, str] = {}  # by label_key
        for cell, _ in counts.most_common():
            label = "".join(listed(cell))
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
        label = "".join(listed(cell))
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
        items = dict.fromkeys(item for cell, _ in counts.most_common() for item in listed(cell) if item)
        type, names = stored.schema.field(column).type, _class_names(stored, column)
        super().__init__(column, {column: type if pa.types.is_nested(type) else pa.list_(_type_of(items))})
        spelt = {label_key(item): item for item in reversed(items)}
        self._items = {names.get(item, item): item for item in sorted(spelt.values())}  # by name
        sizes = Counter[str]()
        for cell, count in counts.items():
            sizes.update(dict.fromkeys(map(label_key, listed(cell)), count))
        commonest = max(self._items, key=lambda name: sizes[label_key(self._items[name])])
        self._flip = flipped_label(list(self._items), flip) if flip else commonest
        if not self._flip:
            raise GenesError(
                f"No row has {flip!r}. The labels in {column!r} are: {list_names([*self._items])}."
            )
        self.note = f"Of a row's labels, {self._flip} is flipped. --to or columns.flip names another."
        self.others, self.reading = other_labels(self._items, self._flip), {"flip": self._flip}

    def read(self, batch: pa.Table) -> list[str]:
        return as_labels(self._has(batch, [self._flip])[:, 0], f"not {self._flip}", self._flip)

    def has_others(self, batch: pa.Table) -> np.ndarray:
        return self._has(batch, self.others)

    def originals(self, batch: pa.Table) -> dict[str, list[str]]:
        return {
            self.column: [cell.strip() and json.dumps(listed(cell)) for cell in texts(batch[self.column])]
        }

    def twin(self, label: str, source: Cells, changes: Changes) -> Cells:
        had = set(map(label_key, listed(source.get(self.column, ""))))
        said = {**(changes or {}), self._flip: label_key(label) == label_key(self._flip)}
        items = [item for name, item in self._items.items() if said.get(name, label_key(item) in had)]
        return {self.column: json.dumps(items)}

    def _has(self, batch: pa.Table, names: Sequence[str]) -> np.ndarray:
        wanted, cells = [label_key(self._items[name]) for name in names], texts(batch[self.column])
        keys = {cell: set(map(label_key, listed(cell))) for cell in set(cells) if cell.strip()}
        has = [[key in keys[cell] if cell in keys else math.nan for key in wanted] for cell in cells]
        return np.array(has, float).reshape(len(cells), len(names))


@lru_cache(maxsize=4096)
def listed(cell: str) -> list[str]:
    """The labels in a cell, which may hold a list."""
    if cell.lstrip().startswith("["):
        # pandas writes lists to CSV in Python's spelling.
        with suppress(ValueError, RecursionError):
            items = json.loads(cell if '"' in cell else cell.replace("'", '"'))
            return [(as_text(item) or "").strip() for item in items]
    return [cell.strip()]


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
