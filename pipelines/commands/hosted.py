"""`genes hosted`"""

from typing import Annotated, Literal

from typer import Context, Option

from genes_core.errors import GenesError
from pipelines.commands import options

Concurrency = Annotated[int, Option("--concurrency", min=1, max=256, metavar="N", help="Requests at a time.")]


def hosted(
    context: Context,
    inputs: options.Inputs,
    out: Annotated[str, Option("--out", metavar="FILE", help="The pairs: .parquet, .jsonl or .xlsx.")],
    endpoint: Annotated[
        str, Option(metavar="URL", help="An OpenAI-compatible API. Any key is read from GENES_API_KEY.")
    ],
    model: Annotated[str, Option("--model", metavar="NAME", help="The model that the endpoint runs.")],
    baseline: Annotated[
        Literal["few-shot", "toxicraft"], Option(help="Edit each row, or write new texts from seed rows.")
    ] = "few-shot",
    examples: Annotated[
        str | None, Option(metavar="PAIRS", help="few-shot: pairs to show the model.")
    ] = None,
    count: Annotated[
        int | None, Option(min=1, metavar="N", help="toxicraft: texts to write. [default: one a seed]")
    ] = None,
    trait: Annotated[
        list[str] | None,
        Option(metavar="WORDS", help="toxicraft: a trait of the label. Repeatable. [default: the model's]"),
    ] = None,
    concurrency: Concurrency = 4,
    config: options.ConfigFile = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    to: options.To = None,
    variants: options.Variants = None,
    limit: options.Limit = None,
    seed: options.Seed = None,
) -> None:
    """Make pairs with a hosted model, as a baseline.

    This sends your texts to the endpoint. evaluate takes the table that it writes, and audit a few-shot one.
    """
    if baseline == "few-shot" and (count or trait):
        raise GenesError("--count and --trait need --baseline toxicraft.")
    if baseline == "toxicraft" and examples:
        raise GenesError("--examples is for few-shot: toxicraft takes its examples from the input.")
    chosen = options.configure(
        **options.shared(context),
        method=baseline,
        models={"proposer": f"{endpoint.strip()}#{model}"},
        prompt={"examples": examples, "traits": trait or None},
    )
    from genes_core.hosted.client import Client
    from pipelines import console
    from pipelines.store.location import Location
    from pipelines.tables.survey import Survey

    client, survey = Client(endpoint, model, concurrency), Survey(inputs, chosen.flipping)
    from pipelines.job.hosted import run_baseline

    statuses = run_baseline(client, chosen.settings, survey, Location.of(out), limit, count)
    console.summary(
        [f"Wrote {statuses.total():,} rows to {out}: {console.counted(statuses)}."],
        ["genes", "evaluate", out, "--judge", "MODEL"],
    )
    if statuses["failed"]:
        raise GenesError(
            f"The requests for {statuses['failed']:,} row(s) failed: the column `reason` says why."
        )
