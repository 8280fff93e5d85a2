"""`genes harden`"""

from contextlib import ExitStack
from typing import Annotated

from typer import Context, Option

from pipelines.commands import audit, options


def harden(
    context: Context,
    inputs: options.Inputs,
    out: Annotated[str, Option("--out", metavar="DIR", help="For model/, harden.json and report.html.")],
    test: audit.Tests = None,
    validation: Annotated[
        str, Option(metavar="FILE", help="Sets the threshold. [default: held-out rows]")
    ] = "",
    test_column: audit.TestColumns = None,
    test_label: audit.TestLabels = None,
    positive: audit.Positive = "",
    false_positive_rate: Annotated[
        float | None,
        Option(min=0, max=0.99, metavar="SHARE", help="On the validation rows. [default: the baseline's]"),
    ] = None,
    verifier_share: Annotated[
        float | None,
        Option(min=0, max=1, metavar="SHARE", help="The verifier's say. [default: set on validation rows]"),
    ] = None,
    classifier: Annotated[
        str | None,
        Option("--classifier", "--discriminator", metavar="MODEL", help="Your present one, to compare with."),
    ] = None,
    pairs: Annotated[
        list[str] | None,
        Option(metavar="DIR_OR_PAIRS", help="More edits of the rows to train on. Repeatable."),
    ] = None,
    base: Annotated[
        str | None, Option(metavar="MODEL", help="The encoder to train. [default: by preset]")
    ] = None,
    kinds: Annotated[str | None, Option(metavar="KIND,...", help="[default: those that pay]")] = None,
    config: options.ConfigFile = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    to: options.To = None,
    method: options.Method = None,
    preset: options.Preset = None,
    variants: options.Variants = None,
    min_confidence: Annotated[float, Option(min=0, max=1, metavar="P", help="Of a row to train on.")] = 0,
    top_n: options.TopN = None,
    mix: options.Mix = None,
    format: options.Format = None,
    limit: options.Limit = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    address: options.Address = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only check the input and the models.")] = False,
) -> None:
    """Train a classifier that holds up on other text.

    It learns from your rows, and from small edits of them that a verifier labels. If that does not help, you
    get the plain model. The same command resumes.
    """
    sets, validation_file = audit.test_files(test, validation, test_column, test_label)
    chosen = options.configure(
        **options.shared(context),
        discriminator=classifier,
        kinds=options.listed(kinds),
        min_confidence=min_confidence,
        models={"base": base},
        export={"top_n": top_n, "mix": mix, "format": format},
    )
    from pipelines import console
    from pipelines.harden.job import Hardening, Tests
    from pipelines.harden.report import summary_lines
    from pipelines.job.setup import Job

    job, out = Job(inputs, out, chosen, limit, workers, address), out.rstrip("/")
    with ExitStack() as stack:
        tests = Tests(sets, false_positive_rate, positive, verifier_share)
        hardening = Hardening(stack, job, validation_file, pairs or [], tests)
        if dry_run:
            sizes = len(hardening.inputs.train), len(hardening.inputs.validation)
            console.summary(["All checks passed: {:,} rows will train, and {:,} validate.".format(*sizes)])
            return
        lines = summary_lines(hardening.run())
    console.summary(
        [*lines, f"{out}/model: for transformers.pipeline.", f"{out}/report.html: the comparison."]
    )
