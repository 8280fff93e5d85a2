"""`genes probe`"""

from typing import Annotated

from typer import Argument, Option

from genes_core.errors import GenesError
from pipelines.commands import options


def probe(
    inputs: Annotated[
        list[str], Argument(metavar="INPUT...", help="Labelled tables, or the folder of a probe to rerun.")
    ],
    classifier: Annotated[
        str, Option(metavar="MODEL", help="A hub name, folder, .skops, .joblib or module:function.")
    ],
    out: Annotated[str, Option("--out", metavar="DIR", help="For failures.parquet and report.html.")],
    max_failure_rate: Annotated[
        float | None, Option(min=0, max=1, metavar="SHARE", help="Exit with 1 if more of the edits fail.")
    ] = None,
    config: options.ConfigFile = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Rows to probe, sampled by label. [default: 1000]")
    ] = None,
    seed: options.Seed = None,
    address: options.Address = None,
) -> None:
    """Find small edits of your rows that a classifier gets wrong.

    Given a probe's folder, it tries the same texts on another classifier.
    """
    chosen = options.configure(
        config,
        text_column=text_column,
        label_column=label_column,
        id_column=id_column,
        discriminator=classifier,
        seed=seed,
    )
    from pipelines import console
    from pipelines.probe.job import run_probe
    from pipelines.probe.report import summary_lines

    manifest = run_probe(inputs, out, chosen, limit, address)
    figures = manifest.figures
    console.summary(summary_lines(manifest, out), ["genes", "review", out] if figures["failures"] else ())
    if max_failure_rate is not None and not figures["tried"]:
        raise GenesError("No row could be edited, so there is no failure rate to check.")
    if max_failure_rate is not None and (rate := figures["rate"]["value"]) > max_failure_rate:
        raise GenesError(
            f"{rate:.2%} of the edits fail, and --max-failure-rate allows {max_failure_rate:.2%}."
        )
