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
    """Write a run's kept rewrites, or a probe's failures, to a workbook for a person to mark.

    --marks stores a workbook's decisions in the run. For a sample, it estimates the share that is right.
    """
    if marks and (out or top_n or sample):
        raise GenesError("--marks reads a workbook, so it takes no --out, --top-n or --sample.")
    if top_n and sample:
        raise GenesError("Choose --top-n or --sample, not both.")
    from pipelines.probe.folder import ProbeFolder

    is_probe = ProbeFolder.at(run).has_manifest()
    if marks:
        (_read_for_probe if is_probe else _read)(run, marks)
    else:
        (_write_for_probe if is_probe else _write)(
            run, out or f"{run.rstrip('/')}/review.xlsx", top_n, sample
        )


def _new_workbook(out: str) -> Any:
    from pipelines.store.location import Location

    if not out.lower().endswith(".xlsx"):
        raise GenesError("The workbook's name must end in .xlsx.")
    if Location.of(out).exists():
        raise GenesError(f"{out} exists, and may hold someone's marks. Remove it, or give another --out.")
    return Location.of(out).writing()


def _write_for_probe(probe: str, out: str, top_n: int | None, sample: int | None) -> None:
    from pipelines import console
    from pipelines.probe.folder import ProbeFolder
    from pipelines.probe.review import write_workbook

    with _new_workbook(out) as sink:
        write_workbook(ProbeFolder.at(probe), sink, top_n, sample)
    console.summary(
        [f"Wrote {out}. Mark yes where the text has its label and no where it has not, or correct it."],
        ["genes", "review", probe, "--marks", out],
    )


def _read_for_probe(probe: str, path: str) -> None:
    from pipelines import console
    from pipelines.probe.folder import ProbeFolder
    from pipelines.probe.report import harden_command, summary_lines
    from pipelines.probe.review import store_marks

    manifest = store_marks(ProbeFolder.at(probe), path)
    console.summary(summary_lines(manifest, probe), harden_command(probe, manifest))


def _write(run: str, out: str, top_n: int | None, sample: int | None) -> None:
    from pipelines import console
    from pipelines.config import Export
    from pipelines.run.folder import RunFolder
    from pipelines.run.review import Review, with_checks
    from pipelines.run.selection import random_sample, select
    from pipelines.run.workbook import write_review

    folder = RunFolder.at(run)
    manifest = folder.manifest()
    folder.check_complete(manifest)
    decisions, seed = Review.of(folder, manifest).decisions, manifest.settings["seed"]
    with folder.spooled_candidates() as spooled, _new_workbook(out) as sink:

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
    from pipelines.run.folder import RunFolder
    from pipelines.run.review import Review
    from pipelines.run.workbook import read_marks

    folder = RunFolder.at(run)
    with folder.finished() as manifest:
        marks = read_marks(path, manifest.id, folder.read_candidates(), manifest.input.labels)
        if not marks.decisions:
            raise GenesError(f"No row of {path} is marked.")
        review = Review.of(folder, manifest) | marks
        review.save(folder)
    stored = f"Stored {len(marks.decisions):,} decision(s) in the run. The next export honours them."
    console.summary([*summaries.estimate_lines(review), stored], ["genes", "export", run])
