"""A person's marks on a probe's failures. They are kept with the cases, so that every rerun honours them."""

from typing import IO

import pandas as pd
import pyarrow as pa

from genes_core.errors import GenesError
from pipelines.config import Export
from pipelines.probe.folder import CASES, ProbeFolder, ProbeManifest, as_pairs
from pipelines.probe.report import publish
from pipelines.run.candidates import as_table
from pipelines.run.review import Decision, with_checks
from pipelines.run.selection import random_sample, select
from pipelines.run.workbook import read_marks, write_review


def write_workbook(folder: ProbeFolder, sink: IO[bytes], top_n: int | None, sample: int | None) -> None:
    manifest = folder.manifest()
    cases, table = _reviewable(folder.read(CASES), manifest)
    checked, seed = list(with_checks([table])), manifest.settings["seed"]
    marks = zip(checked[0]["check"].to_pylist(), cases["mark"], strict=True)
    decisions = {check: Decision(approved=mark == "yes") for check, mark in marks if mark}
    if sample:
        shown = random_sample(lambda: iter(checked), sample, seed)
    else:
        shown = select(lambda: iter(checked), Export(top_n=top_n), 0, seed)
    write_review(shown, sink, manifest.id, decisions)


def store_marks(folder: ProbeFolder, workbook: str) -> ProbeManifest:
    with folder.held():
        manifest, cases = folder.manifest(), folder.read(CASES)
        shown, table = _reviewable(cases, manifest)
        decisions = read_marks(workbook, manifest.id, [table], manifest.labels).decisions
        if not decisions:
            raise GenesError(f"No row of {workbook} is marked.")
        for place, check in zip(shown.index, next(with_checks([table]))["check"].to_pylist(), strict=True):
            if decision := decisions.get(check):
                _mark(cases, place, decision, manifest.labels)
        folder.write(CASES, cases)
        return publish(folder, manifest)


def _reviewable(cases: pd.DataFrame, manifest: ProbeManifest) -> tuple[pd.DataFrame, pa.Table]:
    shown = cases[cases["failed"] | (cases["mark"] != "")]
    return shown, as_table(as_pairs(shown, manifest.labels))


def _mark(cases: pd.DataFrame, place: int, decision: Decision, labels: list[str]) -> None:
    if decision.text:  # other cases may be edits of the old text, so that one stays, set aside
        cases.loc[len(cases)] = cases.loc[place].to_dict() | {"text": decision.text}
        cases.loc[place, ["mark", "failed"]] = "no", False
        place = len(cases) - 1
    if decision.label:
        cases.loc[place, ["label", "p_verified"]] = labels.index(decision.label), 1.0
    is_wrong = cases.loc[place, "label"] != cases.loc[place, "predicted"]
    cases.loc[place, ["mark", "failed"]] = ("yes", is_wrong) if decision.approved else ("no", False)
