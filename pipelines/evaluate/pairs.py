"""A run folder, a probe's failures, or anyone's table of sources and rewrites, as pairs."""

from dataclasses import replace
from typing import Any, get_args

from genes_core.errors import GenesError
from genes_core.records import FLIP, Pair, Status
from pipelines import console
from pipelines.probe.folder import ProbeFolder
from pipelines.run.candidates import as_pairs
from pipelines.run.folder import RunFolder
from pipelines.run.review import Review
from pipelines.tables import Columns, find_column, open_table
from pipelines.tables.columns import match_column
from pipelines.tables.parts import texts

_STATUSES = set(get_args(Status))
_SCORES = ("p_target", "p_verified")


def load_pairs(path: str, kept_only: bool, columns: Columns | None = None) -> list[Pair]:
    """`kept_only` leaves the rows that a run or `genes hosted` kept; in any other table, all rows count as
    kept. `columns` gives a table's reader options, such as its encoding.
    """
    run, probe = RunFolder.at(path), ProbeFolder.at(path)
    if probe.has_manifest():
        return probe.failures()
    pairs = _of_run(run) if run.has_manifest() else _of_table(path, columns or Columns())
    return [pair for pair in pairs if pair.status == "kept" or not kept_only]


def _of_run(run: RunFolder) -> list[Pair]:
    manifest = run.manifest()
    run.check_complete(manifest)
    if review := Review.of(run, manifest):
        rule = "only approved twins count" if review.only_approved else "rejected twins do not count as kept"
        console.note(f"{run} has been reviewed: {rule}.")
    return [pair for table in review.apply(run.read_candidates()) for pair in as_pairs(table)]


def _of_table(path: str, options: Columns) -> list[Pair]:
    options = replace(options, text="text", label="label", id=None, split=None, threshold=None, flip=None)
    source = open_table([path], options)
    names = {"text": source.text, "label": source.label}
    try:
        names["source_text"] = find_column(source.schema.names, "source_text")
    except GenesError as error:
        raise GenesError(f"{path}: {error}") from None
    for name in ("id", "source_label", "status", "kind", *_SCORES):
        names[name] = match_column(source.schema.names, name)

    stored = source.read()
    columns: dict[str, list[Any]] = {name: texts(stored[found]) for name, found in names.items() if found}
    if not _STATUSES.issuperset(columns.get("status", ())):
        del columns["status"]  # someone else's column of that name
    if "kind" in columns:
        columns["kind"] = [kind or FLIP for kind in columns["kind"]]
    for name in columns.keys() & _SCORES:
        try:
            columns[name] = [float(value) if value else None for value in columns[name]]
        except ValueError:
            raise GenesError(f"{path}: The column {name} must hold numbers.") from None

    pairs = [Pair(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]
    for number, pair in enumerate(pairs, start=1):
        for name in ("source_text", "label"):
            if pair.status != "skipped" and not getattr(pair, name).strip():
                raise GenesError(f"{path}: Row {number} has no {name}.")
    return pairs
