"""A run folder, or anyone's table of sources and rewrites, as pairs."""

from dataclasses import replace
from typing import Any, get_args

import pyarrow as pa
import pyarrow.compute as pc

from genes_core.errors import GenesError
from genes_core.records import Status
from pipelines.store.location import Location
from pipelines.tables import Columns, find_column, open_table
from pipelines.tables.columns import match_column
from pipelines.tables.parts import as_text

_STATUSES = {*get_args(Status), "refused", "malformed"}


def run_manifest(path: str) -> dict[str, Any] | None:
    """The run.json of a run folder. None for any other path."""
    manifest = Location.of(path) / "run.json"
    return manifest.read_json() if manifest.exists() else None


def read_pairs(path: str, kept_only: bool, columns: Columns | None = None) -> pa.Table:
    """The columns source_text, text and label, and those of id, source_label, status and p_target it has.

    `kept_only` leaves the rows that a run or `genes hosted` kept; in any other table, all rows count as
    kept. `columns` gives a table's reader options, such as its encoding.
    """
    table_path, options = path, replace(columns or Columns(), text="text", label="label", id=None)
    if run_manifest(path) is not None:
        candidates = Location.of(path) / "candidates"
        if not candidates.entries():
            raise GenesError(f"The run in {path} has no results yet.")
        table_path, options = str(candidates), Columns()
    source = open_table([table_path], options)
    try:
        source_text = find_column(source.schema.names, "source_text")
    except GenesError as error:
        raise GenesError(f"{path}: {error}") from None

    stored = source.read()
    pairs = {
        "source_text": _text(stored[source_text]),
        "text": stored[source.text],
        "label": stored[source.label],
    }
    for name in ("id", "source_label", "status"):
        if found := match_column(stored.column_names, name):
            pairs[name] = _text(stored[found])
    if found := match_column(stored.column_names, "p_target"):
        pairs["p_target"] = _numbers(stored[found], path)
    if "status" in pairs and not _STATUSES.issuperset(pc.unique(pairs["status"]).to_pylist()):
        del pairs["status"]  # someone else's column of that name

    table = pa.table(pairs)
    _refuse_incomplete_rows(table, path)
    return table.filter(pc.field("status") == "kept") if kept_only and "status" in pairs else table


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type != pa.string():
        column = pa.chunked_array([map(as_text, column.to_pylist())], pa.string())
    return column.fill_null("")


def _numbers(column: pa.ChunkedArray, path: str) -> pa.ChunkedArray:
    try:
        if column.type == pa.string():
            column = pc.if_else(pc.equal(column, ""), None, column)
        return column.cast(pa.float64())
    except pa.ArrowException:
        raise GenesError(f"{path}: The column p_target must hold numbers.") from None


def _refuse_incomplete_rows(pairs: pa.Table, path: str) -> None:
    for name in ("source_text", "label"):
        missing = pc.equal(pc.utf8_trim_whitespace(pairs[name]), "")
        if "status" in pairs.column_names:
            missing = pc.and_(missing, pc.not_equal(pairs["status"], "skipped"))
        if (position := pc.index(missing, True).as_py()) >= 0:
            raise GenesError(f"{path}: Row {position + 1} has no {name}.")
