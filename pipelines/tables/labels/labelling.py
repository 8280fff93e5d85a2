"""What every way of holding labels has in common."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from genes_core.errors import GenesError
from pipelines.tables.columns import name_key
from pipelines.tables.parts import texts

MAX_OTHER_LABELS = 50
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


def flipped_label(names: Sequence[str], flip: str | None) -> str:
    by_key = {name_key(name): name for name in names}
    return by_key.get(name_key(flip or "")) or by_key.get(name_key(flip or "").removeprefix("not_"), "")


def other_labels(names: Iterable[str], flipped: str) -> list[str]:
    others = [name for name in names if name != flipped]
    if len(others) > MAX_OTHER_LABELS:
        raise GenesError(f"Beside {flipped!r} there are over {MAX_OTHER_LABELS} labels to hold or relabel.")
    return others


def as_labels(has: np.ndarray, absent: str, present: str) -> list[str]:
    return np.where(np.isnan(has), "", np.where(has == 1, present, absent)).tolist()
