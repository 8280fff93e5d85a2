"""The lines that close a command."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipelines.run.manifest import Exported, RunManifest
    from pipelines.run.review import Review


def training_lines(reports: Mapping[str, Any]) -> Iterator[str]:
    for name, report in reports.items():
        by_class = ", ".join(f"{label} {f1:.2f}" for label, f1 in report["f1"].items())
        yield (
            f"Discriminator for {name}: macro-F1 {report['macro_f1']:.2f} "
            f"on {report['held_out_rows']:,} held-out rows ({by_class})."
        )


def trust_lines(settings: Mapping[str, Any], reports: Mapping[str, Any]) -> Iterator[str]:
    """How far the labels can be trusted. `settings` is as a manifest stores it."""
    calibration = settings.get("calibration") or {}
    if not calibration.get("checks"):
        yield "No verifier checked the twins, so only the discriminator vouches for their labels."
    elif calibration["accuracy"] is None:
        yield "The verifier goes by the labels' names. It takes 10 rows of each label to measure it."
    else:
        yield (
            f"Verifier: right on {calibration['accuracy']:.0%} of {calibration['rows']:,} of your rows "
            f"(AUC {calibration['auc']:.2f})."
        )
    if not calibration.get("from_names", True):
        yield "The labels' names tell the verifier too little. For a better check, set prompt.definitions."
    if accuracy := calibration.get("discriminator_accuracy"):
        yield f"Discriminator: right on {accuracy:.0%} of the same rows."
    yield from training_lines(reports)


def yield_line(counts: Mapping[str, int]) -> str:
    kept, total = counts.get("kept", 0), sum(counts.values())
    others = ", ".join(f"{count:,} {status}" for status, count in counts.items() if status != "kept")
    return f"Kept {kept:,} of {total:,} candidates ({kept / total:.0%})." + (
        f" Not kept: {others}." if others else ""
    )


def export_lines(run: str, manifest: RunManifest) -> list[str]:
    export, run = manifest.export, run.rstrip("/")
    assert export
    return [
        *manifest.input.notes,
        yield_line(manifest.counts),
        *_review_lines(export),
        f"{run}/{export.file}: {export.original_rows:,} original and "
        f"{export.synthetic_rows:,} synthetic rows.",
        f"{run}/report.html: the run at a glance.",
    ]


def estimate_lines(review: Review) -> Iterator[str]:
    if estimate := review.estimate():
        verdicts = review.verdicts
        yield (
            f"About {estimate.value:.0%} of kept twins are right as written (95% interval {estimate.low:.0%} "
            f"to {estimate.high:.0%}): {sum(verdicts):,} of {len(verdicts):,} marked in a random sample."
        )
        if unmarked := review.sample_size - len(verdicts):
            yield f"Mark the sample's other {unmarked:,} row(s) to narrow the interval."


def _review_lines(export: Exported) -> Iterator[str]:
    if export.reviewed or export.rejected or export.corrected:
        rest = " Only approved twins are exported." if export.reviewed else ""
        yield f"Review: {export.rejected:,} rejected, {export.corrected:,} corrected.{rest}"


def evaluate_command(run: str) -> list[str]:
    return ["genes", "evaluate", run]
