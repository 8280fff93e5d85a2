"""`genes train`"""

from dataclasses import replace
from typing import Annotated

from typer import Context, Option

from genes_core.errors import GenesError
from pipelines.commands import options


def train(
    context: Context,
    inputs: options.Inputs,
    out: Annotated[str, Option("--out", metavar="MODEL", help="A new folder, local or on s3://.")],
    config: options.ConfigFile = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    to: Annotated[
        str | None, Option("--to", metavar="LABEL", help="The label that attributes describe.")
    ] = None,
    preset: options.Preset = None,
    seed: options.Seed = None,
    address: options.Address = None,
) -> None:
    """Train discriminators from a labelled table.

    One learns the label, and one more each attribute in the config. The synthetic rows of an augmented set
    keep their soft labels, and stay on their source's side of the split.
    """
    chosen = options.configure(**options.shared(context))
    from genes_core.hub import find_model
    from pipelines import console
    from pipelines.cluster.model_cache import local_model
    from pipelines.cluster.pool import with_preset
    from pipelines.cluster.shared_folders import check_lasting, check_shared
    from pipelines.commands.summaries import training_lines
    from pipelines.config import dump_config
    from pipelines.ray_session import existing_session
    from pipelines.store.location import Location
    from pipelines.store.lock import hold
    from pipelines.tables.survey import Survey
    from pipelines.train.trainer import Trainer

    folder = Location.of(out)
    check_lasting(folder)
    survey = Survey(inputs, chosen.flipping)
    with hold(folder), existing_session(address) as session:
        trainer = Trainer(survey, survey.named(with_preset(chosen.settings, session)), folder)
        if not trainer.specs:
            raise GenesError("The config already names every discriminator: there is nothing to train.")
        trainer.check_unused()
        find_model(local_model(trainer.specs[0].base))
        if session:
            check_shared(session, folder)
        reports = trainer.train(session)
        lines, using = [*survey.notes, *training_lines(reports), f"Saved in {out}."], ["--discriminator", out]
        if chosen.settings.attributes:
            trained = trainer.trained_settings
            settings = replace(
                chosen.settings, discriminator=trained.discriminator, attributes=trained.attributes
            )
            (folder / "genes.yaml").write_text(dump_config(replace(chosen, settings=settings)))
            using = ["--config", f"{out.rstrip('/')}/genes.yaml"]
        else:
            using += options.as_words(
                config=config, text_column=text_column, label_column=label_column, id_column=id_column, to=to
            )
            if len(trainer.classes) > 2 and not chosen.settings.to:
                using += ["--to", "LABEL"]
    console.summary(lines, ["genes", "augment", *inputs, *using, "--out", "runs/first"])
