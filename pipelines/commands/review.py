"""`genes review`"""

from typing import Annotated, Any

from typer import Option

from genes_core.errors import GenesError
from pipelines.commands import options, summaries


def review(
    run: options.Run,
    out: Annotated[
        str | None, Option("--out", metavar="FILE", help="The workbook. [default: RUN/review.xlsx]")
    ] = None,
    top_n: Annotated[
        int | None, Option("--top-n", min=1, metavar="N", help="Only the N most confident rewrites.")
    ] = None,
    sample: Annotated[
        int | None, Option("--sample", min=1, metavar="N", help="Only N rewrites, drawn at random.")
    ] = None,
    marks: Annotated[
        str | None, Option("--marks", metavar="REVIEW", help="Read a marked workbook, and write none.")
    ] = None,
) -> None:
    """Write a run's kept rewrites, or a probe's failures, to a workbook for a person to mark.

    --marks stores a workbook's decisions in the run. For a sample, it estimates the share that is right.
    """
    if marks and (out or top_n or sample):
        raise GenesError("--marks reads a workbook, so it takes no --out, --top-n or --sample.")
    if top_n and sample:
        raise GenesError("Choose --top-n or --sample, not both.")
    from pipelines import console
    from pipelines.probe import report as probe_report
    from pipelines.probe import review as probe_review
    from pipelines.probe.folder import ProbeFolder
    from pipelines.run import workbook
    from pipelines.run.folder import RunFolder

    probe, folder = ProbeFolder.at(run), RunFolder.at(run)
    out = out or f"{run.rstrip('/')}/review.xlsx"
    next_command = ["genes", "review", run, "--marks", out]
    if probe.has_manifest() and marks:
        manifest = probe_review.store_marks(probe, marks)
        lines = list(probe_report.summary_lines(manifest, run))
        next_command = probe_report.harden_command(run, manifest)
    elif probe.has_manifest():
        with _new_workbook(out) as sink:
            probe_review.write_workbook(probe, sink, top_n, sample)
        lines = [
            f"Wrote {out}. Mark yes where the text has its label and no where it has not, or correct it."
        ]
    elif marks:
        count, stored = workbook.store_marks(folder, marks)
        lines = list(summaries.estimate_lines(stored))
        lines.append(f"Stored {count:,} decision(s) in the run. The next export honours them.")
        next_command = ["genes", "export", run]
    else:
        folder.check_complete(folder.manifest())
        with _new_workbook(out) as sink:
            workbook.write_workbook(folder, sink, top_n, sample)
        lines = [f"Wrote {out}. Mark each row yes or no, or correct its text or label, and save it."]
        if not sample:
            next_command = ["genes", "export", run, "--approved", out]
    console.summary(lines, next_command)


def _new_workbook(out: str) -> Any:
    from pipelines.store.location import Location

    if not out.lower().endswith(".xlsx"):
        raise GenesError("The workbook's name must end in .xlsx.")
    if Location.of(out).exists():
        raise GenesError(f"{out} exists, and may hold someone's marks. Remove it, or give another --out.")
    return Location.of(out).writing()
