"""What the reader of each format gives: one file's schema, and a way to stream its rows."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa

from genes_core.errors import GenesError

BATCH_ROWS = 8192
BATCH_BYTES = 1 << 26
MAX_CHARACTERS = 10_000_000  # in a line, a cell or a JSON record
MAX_COLUMNS = 16_384  # as in Excel


@dataclass(frozen=True)
class Part:
    schema: pa.Schema
    batches: Callable[[], Iterator[pa.Table]]
    has_types: bool = False  # False: the format spells numbers as text
    types: dict[str, pa.DataType] = field(default_factory=dict)  # of typed cells that are given as text


def to_batches(rows: Iterable[Sequence[object]], schema: pa.Schema) -> Iterator[pa.Table]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(map(sys.getsizeof, row))
        if len(batch) == BATCH_ROWS or size > BATCH_BYTES:
            yield pa.table(list(zip(*batch, strict=True)), schema=schema)
            batch, size = [], 0
    if batch:
        yield pa.table(list(zip(*batch, strict=True)), schema=schema)


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise GenesError(f"The table is over the limit of {MAX_COLUMNS:,} columns.")


def kind_of(value: object) -> type:
    """A large integer counts as text, since a float would round it."""
    return str if isinstance(value, int) and abs(value) >= 2**53 else type(value)


def arrow_type(kinds: set[type]) -> pa.DataType:
    kinds = kinds - {type(None)}
    types = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), datetime: pa.timestamp("us")}
    if kinds == {int, float}:
        return pa.float64()
    return types.get(kinds.pop(), pa.string()) if len(kinds) == 1 else pa.string()


def texts(column: pa.ChunkedArray) -> list[str]:
    if column.type == pa.string():
        return column.fill_null("").to_pylist()
    return [as_text(value) or "" for value in column.to_pylist()]


def as_text(value: object) -> str | None:
    """A typed cell, spelt as in a CSV file."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = str(value)
    # JSON can hold half of an emoji, as in a cut-off post. Arrow cannot: it becomes U+FFFD.
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
