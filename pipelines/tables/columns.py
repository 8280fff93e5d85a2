"""Which columns to read, and how their names are matched."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from genes_core.errors import GenesError
from genes_core.settings import Section, one_of

InputFormat = Literal["auto", "csv", "lines", "json", "jsonl", "xlsx", "parquet", "arrow"]

LONGEST_NAME_SHOWN = 30
MOST_NAMES_SHOWN = 40
TRAIN = "train"
_USUAL_SPLITS = {
    TRAIN: "train|training|trn",
    "validation": "validation|validate|valid|val|dev|devel|development|eval|evaluation",
    "test": "test|testing|tst|hold_?out|held_?out",
}


@dataclass(frozen=True)
class Columns(Section):
    """The columns to use, and the options for files that can be read in more than one way."""

    text: str = "text"
    label: str | None = "label"  # None: no label is needed
    id: str | None = None  # None: the column `id` if there is one, else the row number
    format: InputFormat = one_of("auto", InputFormat)
    encoding: str | None = None
    separator: str | None = None
    quoted: bool | None = None  # False: quotation marks in a separated file are ordinary characters
    sheet: str | None = None
    split: str | None = None  # None: a column with a usual name and usual values, if any; "": none
    train: str | None = None  # the split column's value for training rows; None: the usual ones
    threshold: float | None = None  # the least score, count or share of the votes that gives a row a label
    flip: str | None = None  # of several labels a row; None: the one in `to`, or else the first column

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise GenesError('columns.separator must be one character, such as ";" or "\\t".')
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise GenesError(f"columns.encoding {self.encoding!r} is unknown. Try utf-8 or cp1252.") from None

    @property
    def wanted(self) -> list[str]:
        """The names that mark a row as the header."""
        return [name for name in (self.text, *(self.label or "").split(","), self.id or "id") if name]

    @property
    def by_position(self) -> bool:
        """True if the text column is named as in a file with no header."""
        return re.fullmatch(r"column\d+", name_key(self.text)) is not None


def name_key(name: str) -> str:
    """The form in which column names are compared."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def usual_split(value: str) -> str | None:
    """The split that a cell or a file's name usually stands for, as `Dev` or `train-00001` do."""
    key = name_key(value)
    return next(
        (s for s, words in _USUAL_SPLITS.items() if re.fullmatch(rf"({words})(set|[\W\d_].*)?", key)), None
    )


def match_column(names: Sequence[str], wanted: str) -> str | None:
    """The name that stands for `wanted`, if there is one."""
    if wanted in names:
        return wanted
    matches = [name for name in names if name_key(name) == name_key(wanted)]
    if len(matches) > 1:
        raise GenesError(
            f"{wanted!r} could be any of the columns {list_names(matches)}. Give its exact name."
        )
    return matches[0] if matches else None


class MissingColumn(GenesError):
    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


def lacks_labels(error: GenesError) -> bool:
    """Whether a table was refused for want of the usual label column."""
    return isinstance(error, MissingColumn) and error.name == "label"


def find_column(names: Sequence[str], wanted: str) -> str:
    """The name that stands for `wanted`, whatever its case and padding."""
    if (name := match_column(names, wanted)) is None:
        raise MissingColumn(no_column(names, wanted), wanted)
    return name


def find_columns(names: Sequence[str], wanted: str) -> list[str]:
    """One column, or several between commas."""
    parts = [wanted] if match_column(names, wanted) else wanted.split(",")
    return list(dict.fromkeys(find_column(names, part) for part in parts))


def no_column(names: Sequence[str], wanted: str) -> str:
    return f"There is no column {wanted!r}. The columns are: {list_names(names)}."


def list_names(names: Sequence[str]) -> str:
    # A long "name" is usually a text in a file with no header, and errors never quote text.
    shown = [
        " ".join(name.split()) if len(name) <= LONGEST_NAME_SHOWN else "(a long name)"
        for name in names[:MOST_NAMES_SHOWN]
    ]
    return ", ".join(shown) + (", ..." if len(names) > MOST_NAMES_SHOWN else "")
