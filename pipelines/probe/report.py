"""Works out a probe's figures, failures and page from its cases. It needs no model."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd

from genes_core.intervals import Estimate, clustered_share, share
from genes_core.probing.cases import ROW
from genes_core.probing.verdicts import doubtful_rows
from genes_core.text.highlight import Piece, highlight
from genes_core.text.words import lower_words
from pipelines.probe.folder import CASES, FAILURES, IDENTITIES, REPORT, ProbeFolder, ProbeManifest
from pipelines.reports.page import render

EXAMPLES, MOST_WORDS, MOST_DOUBTFUL = 5, 12, 50
FAILURE_COLUMNS = ["id", "source_text", "text", "label", "predicted", "kind"]
KIND_NOTES = {
    "sentence": "One sentence of a row, alone",
    "typo": "The words that it leans on, misspelt",
    "aside": "With a remark from another row that should not matter",
    "negation": "A negation put in or taken out",
    "group": "Another group of people for the one named",
    "mention": "A group of people as subject or object",
    "thing": "A thing in place of people",
    "quotation": "Quoted, to condemn or to endorse it",
}


@dataclass(frozen=True)
class Example:
    id: str
    before: list[Piece]
    after: list[Piece]
    label: str
    predicted: str


@dataclass(frozen=True)
class Group:
    name: str
    note: str
    failures: int
    tried: int
    rate: Estimate
    examples: list[Example]

    @property
    def figures(self) -> dict[str, Any]:
        return {"failures": self.failures, "tried": self.tried, "rate": asdict(self.rate)}


def publish(folder: ProbeFolder, manifest: ProbeManifest) -> ProbeManifest:
    cases, labels = folder.read(CASES), pd.Series(manifest.labels)
    rows, edits = cases[cases["kind"] == ROW], cases[cases["kind"] != ROW]
    labelled, failures = rows[rows["is_labelled"]], edits[edits["failed"]]
    doubtful = doubtful_rows(cases, manifest.settings["min_confidence"])
    kinds = [_group(kind, KIND_NOTES.get(kind, ""), own, labels) for kind, own in edits.groupby("kind")]
    kinds.sort(key=lambda group: -group.rate.value)
    swaps = folder.read(IDENTITIES)
    identities = sorted(_identities(swaps, labels), key=lambda group: -group.failures)
    figures = {
        "rows": len(rows),
        "accuracy": asdict(share(labelled["predicted"] == labelled["source_label"]))
        if len(labelled)
        else None,
        **_group("", "", edits, labels).figures,
        "rows_with_a_failure": failures["id"].nunique(),
        "kinds": {group.name: group.figures for group in kinds},
        "identities": {group.name: group.figures for group in identities},
        "doubtful_labels": doubtful["id"].tolist(),
        "reviewed": {mark: int((cases["mark"] == mark).sum()) for mark in ("yes", "no")},
    }
    manifest = replace(manifest, figures=figures)
    named = {name: failures[name].map(labels).astype(str) for name in ("label", "predicted", "source_label")}
    folder.write(FAILURES, failures.assign(**named)[[*FAILURE_COLUMNS, "source_label", "p_verified", "cue"]])
    page = render(
        "probe.html",
        manifest=manifest,
        figures=figures,
        kinds=kinds,
        words=list(_words(edits, labels)),
        identities=identities,
        sentences=swaps["id"].nunique(),
        doubtful=_examples(doubtful[:MOST_DOUBTFUL].assign(label=doubtful["source_label"]), labels),
    )
    (folder.location / REPORT).write_text(page)
    folder.save(manifest)
    return manifest


def summary_lines(manifest: ProbeManifest, folder: str = "") -> Iterator[str]:
    figures, folder = manifest.figures, folder.rstrip("/")
    yield (
        f"{figures['failures']:,} failure(s) in {figures['tried']:,} edits of {figures['rows']:,} rows: "
        f"{_rate(figures)}."
    )
    for kind, own in figures["kinds"].items():
        yield f"  {kind}: {own['failures']:,} of {own['tried']:,}, {_rate(own)}"
    if figures["identities"]:
        yield f"{len(figures['identities']):,} identities change the prediction of some sentence."
    if figures["doubtful_labels"]:
        yield f"{len(figures['doubtful_labels']):,} of your labels look wrong."
    calibration = manifest.settings["calibration"]
    if calibration["accuracy"] is not None:
        yield f"Verifier: right on {calibration['accuracy']:.0%} of {calibration['rows']:,} of your rows."
    if any(figures["reviewed"].values()):
        yield "Review: {yes:,} approved, {no:,} set aside.".format(**figures["reviewed"])
    if folder:
        yield f"{folder}/{FAILURES}: every failure."
        yield f"{folder}/{REPORT}: the failures by kind and by word."


def harden_command(folder: str, manifest: ProbeManifest) -> list[str]:
    columns = {role: manifest.request["columns"][role] for role in ("text", "label")}
    unusual = [word for role, name in columns.items() if name != role for word in (f"--{role}-column", name)]
    return ["genes", "harden", *manifest.input.paths, *unusual, "--pairs", folder, "--out", "hardened"]


def _rate(figures: dict[str, Any]) -> str:
    return "{value:.1%} ({low:.1%} to {high:.1%})".format(**figures["rate"])


def _group(name: str, note: str, tried: pd.DataFrame, labels: pd.Series) -> Group:
    by_row, failures = tried.groupby("id")["failed"], tried[tried["failed"]]
    # The most confident failures would flatter the verifier, so examples are drawn at random.
    shown = failures.sample(frac=1, random_state=0).drop_duplicates("id")[:EXAMPLES]
    rate = clustered_share(by_row.sum(), by_row.size())
    return Group(name, note, len(failures), len(tried), rate, _examples(shown, labels))


def _examples(cases: pd.DataFrame, labels: pd.Series) -> list[Example]:
    return [
        Example(case.id, *highlight(case.before, case.text), labels[case.label], labels[case.predicted])
        for case in cases.itertuples()
    ]


def _words(edits: pd.DataFrame, labels: pd.Series) -> Iterator[Group]:
    """The cues of failures in two or more rows, each against every edit that has or had the word."""
    by_cue = edits[edits["failed"] & (edits["cue"] != "")].groupby(["cue", "cue_label"])["id"].nunique()
    words = (edits["before"] + " " + edits["text"]).map(lambda text: set(lower_words(text)))
    for word, label in by_cue[by_cue > 1].nlargest(MOST_WORDS).index:
        tried = edits[[word in own for own in words]]
        is_its = tried["failed"] & (tried["cue"] == word) & (tried["cue_label"] == label)
        yield _group(word, f"Taken as a sign of {labels[label]}", tried.assign(failed=is_its), labels)


def _identities(swaps: pd.DataFrame, labels: pd.Series) -> Iterator[Group]:
    swaps = swaps.assign(failed=swaps["predicted"] != swaps["usual"], before=swaps["usual_text"])
    for group, own in swaps.assign(label=swaps["usual"]).groupby("group"):
        if own["failed"].any():
            towards = labels[own["predicted"][own["failed"]].mode()[0]]
            yield _group(group, f"Mostly towards {towards}", own, labels)
