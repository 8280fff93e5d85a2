"""A small run's manifest and candidates, for the tests of what is shown about a run."""

from dataclasses import asdict

import openpyxl
import pyarrow as pa

from genes_core import Pair, Prompt, Settings
from genes_core.settings import Example
from pipelines.run.candidates import as_table
from pipelines.run.folder import RunFolder
from pipelines.run.manifest import RunInput, RunManifest

FEW_SHOT = Example(source_text="A private example", text="A private rewrite", label="rude")


def manifest(format="parquet"):
    settings = Settings(
        discriminator="/home/someone/judge", preset="cpu", prompt=Prompt(examples=(FEW_SHOT,))
    ).resolved()
    return {
        "settings": asdict(settings),
        "models": {"FacebookAI/roberta-base": "e2da8e2", "/home/someone/judge": "77ab"},
        "input": {"paths": ["/home/someone/comments.csv"], "fingerprint": "9f2c", "rows": 5, "sources": 5},
        "counts": {"kept": 3, "skipped": 2},
        "export": {"file": f"augmented.{format}", "format": format, "original_rows": 5, "synthetic_rows": 3},
        "timings": {"generation": 1.5},
    }


def candidate(id, source="What a stupid plan", text="What a clever plan", status="kept", **fields):
    defaults = {"variant": 0, "source_label": "rude", "label": "normal", "reason": "", "method": "genes-span"}
    scores = {"p_target": 0.9, "bertscore": 0.95, "bleu2": 0.6}
    return asdict(Pair(id=id, source_text=source, text=text, status=status, **defaults | scores | fields))


def batches(candidates, size=32):
    table = pa.Table.from_pylist(candidates)
    return [table.slice(start, size) for start in range(0, len(table), size)]


def write_run(folder, pairs, settings=None):
    """A run of one block, with no input and no export."""
    run = RunFolder.at(folder)
    input = RunInput(paths=[], fingerprint="", rows=len(pairs), columns={}, labels={}, sources=len(pairs))
    settings = asdict(settings or Settings())
    run.save(
        RunManifest(
            id="00123e45",
            created="",
            started=0,
            state="finished",
            request={},
            settings=settings,
            input=input,
            blocks=1,
            pool={},
        )
    )
    run.write_block(0, as_table(pairs))
    return run


def fill_in(workbook, *changes):
    """Changes the cells of a review workbook's first rows. Gives every row as it was."""
    book = openpyxl.load_workbook(workbook)
    header, *rows = book.active.iter_rows()
    rows = [{name.value: cell for name, cell in zip(header, row, strict=True)} for row in rows]
    before = [{name: cell.value for name, cell in row.items()} for row in rows]
    for row, change in zip(rows, changes, strict=False):
        for name, value in change.items():
            row[name].value = value
            if isinstance(value, str):
                row[name].data_type = "s"
    book.save(workbook)
    return before
