"""`genes evaluate`"""

from typing import Annotated

from typer import Argument, Context, Option

from genes_core.errors import GenesError
from pipelines.commands import options
from pipelines.commands.hosted import Concurrency

LanguageModel = Annotated[
    str | None,
    Option("--language-model", metavar="MODEL", help="Measures fluency. [default: openai-community/gpt2]"),
]


def evaluate(
    context: Context,
    paths: Annotated[
        list[str],
        Argument(metavar="PAIRS...", help="Run folders, or tables with source_text, text and label."),
    ],
    judge: Annotated[
        str, Option(metavar="MODEL", help="A classifier that took no part in making the pairs.")
    ] = "",
    discriminator: Annotated[
        str | None,
        Option(metavar="MODEL", help="The classifier behind the flip rate. [default: a run's own]"),
    ] = None,
    language_model: LanguageModel = None,
    rater_endpoint: Annotated[
        str, Option(metavar="URL", help="Send the pairs to this OpenAI-compatible API to be rated.")
    ] = "",
    rater_model: Annotated[str, Option(metavar="NAME", help="The model that rates.")] = "",
    concurrency: Concurrency = 4,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    config: options.ConfigFile = None,
    preset: options.Preset = None,
    limit: options.Limit = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    address: options.Address = None,
) -> None:
    """Measure the quality of runs or of anyone's pairs, side by side."""
    if bool(rater_endpoint) != bool(rater_model):
        raise GenesError("The rater needs both --rater-endpoint and --rater-model.")
    chosen = options.configure(**options.shared(context))
    from genes_core.hosted.client import Client
    from genes_core.measures.scores import JUDGING_LANGUAGE_MODEL
    from pipelines import console
    from pipelines.evaluate import report
    from pipelines.evaluate.pair_sets import load_pair_set
    from pipelines.evaluate.scoring import evaluate_all

    rater = Client(rater_endpoint, rater_model, concurrency) if rater_endpoint else None
    pair_sets = [load_pair_set(path, chosen, limit) for path in dict.fromkeys(paths)]
    evaluations = evaluate_all(
        pair_sets, judge, language_model or JUDGING_LANGUAGE_MODEL, rater, workers, address
    )
    if as_json:
        print(report.as_json(evaluations))
    else:
        console.summary(report.table_lines(evaluations))
