"""`genes augment`"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from genes_core.errors import GenesError
from genes_core.records import Pair
from genes_core.settings import KINDS
from pipelines.commands import options, summaries
from pipelines.commands.try_ import plain

if TYPE_CHECKING:
    from pipelines.job.dry_run import Forecast
    from pipelines.job.first_look import FirstLook


def augment(
    context: Context,
    inputs: options.Inputs,
    out: Annotated[str, Option("--out", metavar="RUN", help="The run folder, local or on s3://.")],
    config: options.ConfigFile = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    to: options.To = None,
    discriminator: options.Discriminator = None,
    kinds: Annotated[
        str | None,
        Option("--kinds", metavar="KIND,...", help=f"Of {', '.join(KINDS)}; or all. [default: flip]"),
    ] = None,
    method: options.Method = None,
    preset: options.Preset = None,
    variants: options.Variants = None,
    min_confidence: Annotated[
        float | None,
        Option("--min-confidence", min=0, max=1, metavar="P", help="Of a kept rewrite. [default: 0.7]"),
    ] = None,
    top_n: options.TopN = None,
    mix: options.Mix = None,
    format: options.Format = None,
    limit: options.Limit = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    address: options.Address = None,
    update: Annotated[
        bool, Option("--update", help="Bring a run up to date with new, changed and deleted rows.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check everything, try a sample, and predict yield and time.")
    ] = False,
    show: Annotated[
        int,
        Option("--show", min=0, metavar="N", help="With --dry-run: print N sample twins, which may offend."),
    ] = 0,
) -> None:
    """Add label-flipped rewrites to a labelled table.

    With no --discriminator, one is first trained from the table. The same command resumes a stopped run.
    """
    if show and not dry_run:
        raise GenesError("--show needs --dry-run. A run's report.html shows its twins.")
    chosen = options.configure(
        **options.shared(context),
        kinds=options.listed(kinds),
        min_confidence=min_confidence,
        export={"top_n": top_n, "mix": mix, "format": format},
    )
    from pipelines import console
    from pipelines.job.driver import run_job
    from pipelines.job.setup import Job

    job = Job(inputs, out, chosen, limit, workers, address, update=update)
    if dry_run:
        from pipelines.job.dry_run import forecast

        found = forecast(job, lambda look: print(*_first_lines(look, show), "", sep="\n", flush=True))
        console.summary(_forecast_lines(found, out, show))
        return
    manifest = run_job(job)
    lines = [
        *summaries.trust_lines(manifest.settings, manifest.training),
        *summaries.export_lines(out, manifest),
    ]
    console.summary(lines, summaries.evaluate_command(out))


def _first_lines(look: FirstLook, show: int) -> list[str]:
    from pipelines.console import duration

    kept = look.kept
    return [
        *summaries.trust_lines(look.settings, {}),
        f"First estimate, from {look.rows} rows: {kept.low:.0%} to {kept.high:.0%} are kept, "
        f"and generation takes about {duration(look.seconds)} on one worker.",
        *_twin_lines(look.twins[:show]),
        "A word classifier stood in for the discriminator, which is now trained for a closer estimate."
        if look.stood_in
        else "A closer estimate follows.",
    ]


def _twin_lines(twins: Sequence[Pair]) -> Iterator[str]:
    for twin in twins:
        yield plain(f"{twin.source_label}: {twin.source_text}")
        yield plain(f"  {twin.label}: {twin.text}")


def _forecast_lines(forecast: Forecast, out: str, show: int) -> list[str]:
    from pipelines.console import duration

    return [
        *summaries.trust_lines(forecast.settings, forecast.training),
        f"All checks passed, and a sample of {forecast.sample_rows:,} rows was rewritten.",
        summaries.yield_line(forecast.counts),
        f"Expect about {forecast.kept:,} kept rewrites of {forecast.sources:,} source rows, "
        f"in about {duration(forecast.seconds)} on {forecast.workers} worker(s).",
        *_twin_lines(forecast.twins[:show]),
        f"The trained discriminator is in {out}, and the job will use it."
        if forecast.training
        else "Nothing was written.",
        "Next: the same command without --dry-run",
    ]
