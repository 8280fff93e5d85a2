"""Results as Arrow tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genes_core import REVISION
from genes_core.records import Pair

_ARROW_TYPES: dict[Any, Any] = {bool: pa.bool_(), int: pa.int64(), float | None: pa.float64()}
_PAIR = [(column.name, _ARROW_TYPES.get(column.type, pa.string())) for column in fields(Pair)]
SCHEMA = pa.schema([*_PAIR, ("revision", pa.int64()), ("relabelled", pa.string())])
FIRST_REVISION = 1
_DEFAULTS = {column.name: column.default for column in fields(Pair)} | {"revision": FIRST_REVISION}


def as_table(results: Sequence[Pair]) -> pa.Table:
    return pa.Table.from_pylist([vars(result) | {"revision": REVISION} for result in results], SCHEMA)


def as_pairs(table: pa.Table) -> list[Pair]:
    return [Pair(**row) for row in table.select([column.name for column in fields(Pair)]).to_pylist()]


def with_later_columns(table: pa.Table, schema: pa.Schema = SCHEMA) -> pa.Table:
    """A block from an earlier version, with the default in each column that pairs have gained since."""
    for column in SCHEMA:
        if column.name not in table.column_names:
            default = pa.scalar(_DEFAULTS.get(column.name), column.type)
            table = table.append_column(column.name, pa.repeat(default, len(table)))
    return table if table.schema == schema else table.select(schema.names).cast(schema)


def lacks_other_labels(table: pa.Table) -> np.ndarray:
    return pc.and_(pc.equal(table["status"], "kept"), table["relabelled"].is_null()).to_numpy()


def count_statuses(candidates: Iterable[pa.Table]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for table in candidates:
        counts.update(table["status"].to_pylist())
    return dict(counts.most_common())
