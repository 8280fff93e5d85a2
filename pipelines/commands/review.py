"""`genes review`"""

from typing import Annotated

from typer import Option

from genes_core.errors import GenesError
from pipelines.commands import options


def review(
    run: options.Run,
    out: Annotated[
        str | None, Option("--out", metavar="FILE", help="The workbook. [default: RUN/review.xlsx]")
    ] = None,
    top_n: Annotated[
        int | None, Option("--top-n", min=1, metavar="N", help="Only the N most confident rewrites.")
    ] = None,
) -> None:
    """Write a run's kept rewrites to a workbook for a person to mark."""
    from pipelines import console
    from pipelines.config import Export
    from pipelines.reports.review import write_review
    from pipelines.run.folder import RunFolder
    from pipelines.run.review import Review, with_checks
    from pipelines.run.selection import select
    from pipelines.store.location import Location

    folder = RunFolder.at(run)
    manifest = folder.manifest()
    folder.check_complete(manifest)
    out = out or f"{run.rstrip('/')}/review.xlsx"
    if not out.lower().endswith(".xlsx"):
        raise GenesError("The workbook's name must end in .xlsx.")
    if Location.of(out).exists():
        raise GenesError(f"{out} exists, and may hold someone's marks. Remove it, or give another --out.")
    kept = select(lambda: with_checks(folder.read_candidates()), Export(top_n=top_n), 0, 0)
    with Location.of(out).writing() as sink:
        write_review(kept, sink, manifest.id, Review.of(folder, manifest).decisions)
    console.summary(
        [f"Wrote {out}. Mark each row yes or no, or correct its text or label, and save it."],
        ["genes", "export", run, "--approved", out],
    )
