"""`genes review`"""

from collections.abc import Iterator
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
    """Write a run's kept rewrites to a workbook for a person to mark.

    --marks stores a workbook's decisions in the run. For a sample, it estimates the share that is right.
    """
    if marks and (out or top_n or sample):
        raise GenesError("--marks reads a workbook, so it takes no --out, --top-n or --sample.")
    if top_n and sample:
        raise GenesError("Choose --top-n or --sample, not both.")
    if marks:
        _read(run, marks)
    else:
        _write(run, out or f"{run.rstrip('/')}/review.xlsx", top_n, sample)


def _write(run: str, out: str, top_n: int | None, sample: int | None) -> None:
    from pipelines import console
    from pipelines.config import Export
    from pipelines.reports.review import write_review
    from pipelines.run.folder import RunFolder
    from pipelines.run.review import Review, with_checks
    from pipelines.run.selection import random_sample, select
    from pipelines.store.location import Location

    folder = RunFolder.at(run)
    manifest = folder.manifest()
    folder.check_complete(manifest)
    if not out.lower().endswith(".xlsx"):
        raise GenesError("The workbook's name must end in .xlsx.")
    if Location.of(out).exists():
        raise GenesError(f"{out} exists, and may hold someone's marks. Remove it, or give another --out.")
    decisions, seed = Review.of(folder, manifest).decisions, manifest.settings["seed"]
    with folder.spooled_candidates() as spooled, Location.of(out).writing() as sink:

        def twins() -> Iterator[Any]:
            return with_checks(spooled())

        if sample:
            drawn = list(random_sample(twins, sample, seed))
            write_review(drawn, sink, manifest.id, decisions, sample_size=sum(map(len, drawn)))
        else:
            write_review(select(twins, Export(top_n=top_n), 0, seed), sink, manifest.id, decisions)
    console.summary(
        [f"Wrote {out}. Mark each row yes or no, or correct its text or label, and save it."],
        ["genes", "review", run, "--marks", out] if sample else ["genes", "export", run, "--approved", out],
    )


def _read(run: str, path: str) -> None:
    from pipelines import console
    from pipelines.reports.review import read_marks
    from pipelines.run.folder import RunFolder
    from pipelines.run.review import Review

    folder = RunFolder.at(run)
    with folder.finished() as manifest:
        marks = read_marks(path, manifest.id, folder.read_candidates(), manifest.input.labels)
        if not marks.decisions:
            raise GenesError(f"No row of {path} is marked.")
        review = Review.of(folder, manifest) | marks
        review.save(folder)
    stored = f"Stored {len(marks.decisions):,} decision(s) in the run. The next export honours them."
    console.summary([*summaries.estimate_lines(review), stored], ["genes", "export", run])
