"""`genes tune`"""

from typing import Annotated

from typer import Context, Option

from pipelines.commands import options
from pipelines.commands.evaluate import LanguageModel
from tuning.objective import FOR_COST, Objective


def tune(
    context: Context,
    inputs: options.Inputs,
    out: Annotated[str, Option("--out", metavar="DIR", help="The sweep's folder, local or on s3://.")],
    trials: Annotated[int | None, Option(min=1, metavar="N", help="Settings to try. [default: 32]")] = None,
    objective: Annotated[Objective | None, Option(help="[default: flipped_and_similar]")] = None,
    judge: Annotated[
        str | None, Option(metavar="MODEL", help="Count this classifier's flips, not the discriminator's.")
    ] = None,
    language_model: LanguageModel = None,
    paper_grid: Annotated[
        bool, Option("--paper-grid", help="Run the paper's grid in full, in place of a search.")
    ] = False,
    config: options.ConfigFile = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    to: options.To = None,
    discriminator: options.Discriminator = None,
    method: options.Method = None,
    preset: options.Preset = None,
    limit: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Rows; a third confirms the winner. [default: 768; gpu 12,288]"),
    ] = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    gpus_per_trial: Annotated[
        float | None, Option(min=0.01, max=1, metavar="SHARE", help="0.5 runs two trials a GPU. [default: 1]")
    ] = None,
    address: options.Address = None,
) -> None:
    """Search for better sampler settings, and confirm them on unseen rows.

    With no --discriminator, one is first trained from the table. The same command resumes a stopped sweep.
    """
    chosen = options.configure(
        **options.shared(context),
        tune={
            "trials": trials,
            "objective": objective,
            "judge": judge,
            "language_model": language_model,
            "paper_grid": paper_grid or None,
            "gpus_per_trial": gpus_per_trial,
        },
    )
    from pipelines import console
    from pipelines.job.setup import Job
    from pipelines.sweep.job import run_tune
    from pipelines.sweep.report import summary_lines

    plan, findings = run_tune(Job(inputs, out, chosen, limit, workers, address))
    folder = out.rstrip("/")
    lines = [*summary_lines(plan, findings), f"{folder}/report.html: the front, and each setting's effect."]
    if plan.sweep.judge and plan.sweep.objective != FOR_COST:
        lines.append("The judge helped to choose these settings: evaluate them with another.")
    console.summary(lines, ["genes", "augment", *inputs, "--config", f"{folder}/best.yaml", "--out", "RUN"])
