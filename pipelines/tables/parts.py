"""What the reader of each format gives: one file's schema, and a way to stream its rows."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import pyarrow as pa

BATCH_ROWS = 8192
HEAD_ROWS = 50  # the header is looked for in this many rows


@dataclass(frozen=True)
class Part:
    schema: pa.Schema
    batches: Callable[[], Iterator[pa.Table]]
    has_types: bool = False  # False: the format spells numbers as text
    types: dict[str, pa.DataType] = field(default_factory=dict)  # of typed cells that are given as text


def text_schema(names: Iterable[str]) -> pa.Schema:
    return pa.schema([(name, pa.string()) for name in names])


def to_batches(rows: Iterable[Sequence[object]], schema: pa.Schema) -> Iterator[pa.Table]:
    rows = iter(rows)
    while batch := list(islice(rows, BATCH_ROWS)):
        yield pa.table(list(zip(*batch, strict=True)), schema=schema)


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
        return value.decode()
    if isinstance(value, bool | list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = str(value)
    # JSON can hold half of an emoji, as in a cut-off post. Arrow cannot: it becomes U+FFFD.
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
