"""The review round trip: kept pairs out to a spreadsheet, and a person's decisions back."""

import io
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import IO, Any
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.compute as pc

from genes_core.errors import GenesError
from genes_core.labels import label_key
from pipelines import console
from pipelines.config import Export
from pipelines.run.folder import RunFolder
from pipelines.run.review import Decision, Review, with_checks
from pipelines.run.selection import random_sample, select
from pipelines.tables import Columns, find_column, open_table
from pipelines.tables.columns import list_names, match_column
from pipelines.tables.parts import as_text
from pipelines.tables.writers import write_xlsx

SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("approved", "source_text", "text", "source_label", "label")),
        ("p_target", pa.float64()),
        ("id", pa.string()),
        ("variant", pa.int64()),
        *((name, pa.string()) for name in ("kind", "run", "check")),
        ("sample", pa.int64()),  # its size, in the workbook of a random sample
    ]
)
YES = {"yes", "y", "x", "ok", "approved", "1", "✓", "✔"}  # TRUE has the key "1"
NO = {"no", "n", "rejected", "0"}

Cells = dict[str, str]  # a row of the workbook, with the columns of SCHEMA that it still has


def write_workbook(run: RunFolder, sink: IO[bytes], top_n: int | None, sample: int | None) -> None:
    manifest = run.manifest()
    decisions, seed = Review.of(run, manifest).decisions, manifest.settings["seed"]
    with run.spooled_candidates() as spooled:

        def twins() -> Iterator[pa.Table]:
            return with_checks(spooled())

        if sample:
            drawn = list(random_sample(twins, sample, seed))
            write_review(drawn, sink, manifest.id, decisions, sample_size=sum(map(len, drawn)))
        else:
            write_review(select(twins, Export(top_n=top_n), 0, seed), sink, manifest.id, decisions)


def store_marks(run: RunFolder, path: str) -> tuple[int, Review]:
    """The number of decisions in the workbook, and the run's review with them."""
    with run.finished() as manifest:
        marks = read_marks(path, manifest.id, run.read_candidates(), manifest.input.labels)
        if not marks.decisions:
            raise GenesError(f"No row of {path} is marked.")
        review = Review.of(run, manifest) | marks
        review.save(run)
    return len(marks.decisions), review


def write_review(
    twins: Iterable[pa.Table],
    sink: IO[bytes],
    run_id: str,
    decisions: Mapping[str, Decision],
    sample_size: int = 0,
) -> None:
    """Writes twins that have their checks to an xlsx, with the decisions that were made before."""

    def shown(twin: dict[str, Any]) -> dict[str, Any]:
        if decision := decisions.get(twin["check"]):
            twin |= decision.corrections | {"approved": "yes" if decision.approved else "no"}
        return twin | {"run": run_id, "sample": sample_size}

    schema = SCHEMA if sample_size else SCHEMA.remove(SCHEMA.get_field_index("sample"))
    batches = (pa.Table.from_pylist([*map(shown, table.to_pylist())], schema) for table in twins)
    write_xlsx(batches, schema, sink, wide=("source_text", "text"), choices={"approved": ("yes", "no")})


def read_marks(path: str, run_id: str, candidates: Iterable[pa.Table], labels: Iterable[str]) -> Review:
    """What a workbook says of these candidates. Its rows may have been sorted or deleted."""
    waiting: dict[object, list[Cells]] = defaultdict(list)
    for row in _rows(path, run_id):
        waiting[row.get("check") or (row["id"], label_key(row["variant"]))].append(row)
    spellings = {label_key(label): label for label in labels if label}
    matched, unmatched = [], []
    for table in with_checks(candidates):
        spellings = {label_key(one): one for one in pc.unique(table["label"]).to_pylist() if one} | spellings
        for twin in table.filter(pc.field("status") == "kept").to_pylist():
            matched += [(row, twin) for row in waiting.pop(twin["check"], ())]
            for row in waiting.pop((twin["id"], str(twin["variant"])), ()):
                if _was_shown(twin, row):
                    matched.append((row, twin))
                else:
                    unmatched.append(row)

    decisions: dict[str, Decision] = {}
    for row, twin in matched:
        where = f"{path}: The row with id {row['id']!r}"
        decision = _decision(row, twin, spellings, where)
        if decision and decisions.setdefault(twin["check"], decision) != decision:
            raise GenesError(f"{where} is there twice, with different marks or corrections.")
    if stale := sum(bool(row["approved"]) for rows in (unmatched, *waiting.values()) for row in rows):
        if not decisions:
            raise GenesError(f"{path}: Its marks are for texts that this run does not have.")
        console.note(f"Left out {stale:,} mark(s) for texts that this run does not have.")
    sizes = {twin["check"]: label_key(row.get("sample", "")) for row, twin in matched}
    sample = {check: int(size) for check, size in sizes.items() if size.isdecimal()}
    size = max([len(sample), *sample.values()])
    return Review(decisions=decisions, sample=set(sample), sample_size=size)


def remove_sources(run: RunFolder, run_id: str, texts: Iterable[str]) -> None:
    """Takes the rows with these sources out of the run's own workbooks, and leaves the others' marks."""
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    gone = {tuple(_words(text)) for text in texts}
    for entry in run.location.entries():
        if not re.fullmatch(r"(?i)(?!~|\.|augmented\.).*\.xlsx", entry.base_name):
            continue
        file, removed = run.location / entry.base_name, 0
        try:
            book = load_workbook(io.BytesIO(file.read_bytes()))
        except BadZipFile, KeyError:
            raise GenesError(
                f"{file} cannot be read, and may hold deleted rows. Move it out of the run."
            ) from None
        for sheet in book.worksheets:
            header, *rows = list(sheet.values) or [()]
            last, shift = sheet.cell(1, len(header) or 1).column_letter, 0
            for number, values in enumerate(rows, start=2):  # openpyxl's own deletion moves all later rows
                row = dict(zip(header, values, strict=True))
                if row.get("run") == run_id and tuple(_words(unescape(str(row.get("source_text"))))) in gone:
                    shift += 1
                elif shift:
                    sheet.move_range(f"A{number}:{last}{number}", rows=-shift)
            if shift:
                sheet.delete_rows(len(rows) + 2 - shift, shift)
            removed += shift
        if removed:
            with file.writing() as sink:
                book.save(sink)


def _rows(path: str, run_id: str) -> Iterator[Cells]:
    source = open_table([path], Columns(text="approved", label=None, id="id"))
    names = {name: match_column(source.schema.names, name) for name in SCHEMA.names}
    names |= {name: find_column(source.schema.names, name) for name in ("variant", "run")}
    for batch in source.batches():
        for record in batch.to_pylist():
            row = {name: as_text(record[found]) or "" for name, found in names.items() if found}
            row["approved"] = label_key(row["approved"])
            if row["approved"]:
                where = f"{path}: The row with id {row['id']!r}"
                if not row["id"] or not label_key(row["variant"]).isdecimal():
                    raise GenesError(f"{path}: A marked row has lost its id or its variant.")
                if row["run"] != run_id:
                    raise GenesError(f"{where} is from another run than {run_id}.")
                if row["approved"] not in YES | NO:
                    raise GenesError(f"{where} is marked neither yes nor no.")
            if row["run"] == run_id:
                yield row


def _was_shown(twin: Mapping[str, Any], row: Cells) -> bool:
    """For a workbook of format 1, which has no checks. A corrected twin is known by its exact score."""
    if _words(row.get("text", "")) == _words(twin["text"]):
        return True
    with suppress(ValueError):
        score = float(row.get("p_target", ""))
        return score < 1 and math.isclose(score, twin["p_target"] or 0, rel_tol=1e-12)
    return False


def _decision(row: Cells, twin: Mapping[str, Any], labels: Mapping[str, str], where: str) -> Decision | None:
    """Whoever corrects a twin wants it, so a correction needs no mark."""
    if row["approved"] in NO:
        return Decision(approved=False)
    text, label = row.get("text", twin["text"]), label_key(row.get("label", twin["label"]))
    if not row["approved"] and not (text.strip() and label):
        return None
    if not text.strip():
        raise GenesError(f"{where} is approved, but has no text.")
    if label not in labels:
        raise GenesError(f"{where} has a label that is none of {list_names(sorted(labels.values()))}.")
    decision = Decision(
        approved=True,
        text=None if _words(text) == _words(twin["text"]) else text,
        label=None if label == label_key(twin["label"]) else labels[label],
    )
    return decision if row["approved"] or decision.corrections else None


def _words(text: str) -> list[str]:
    """Spreadsheet programs change line ends, spaces and control characters, and that is no correction."""
    return "".join(character if character.isprintable() else " " for character in text).split()
