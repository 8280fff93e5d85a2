"""The `genes` command."""

import sys
from collections.abc import Sequence

import typer

from genes_core.errors import ClassifierError, GenesError
from pipelines.commands import (
    audit,
    augment,
    evaluate,
    export,
    harden,
    hosted,
    probe,
    review,
    status,
    train,
    try_,
    tune,
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


@app.callback()
def genes() -> None:
    """Counterfactual data augmentation for text classifiers."""


app.command("try")(try_.try_)
app.command()(probe.probe)
app.command()(harden.harden)
app.command()(augment.augment)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(audit.audit)
app.command()(tune.tune)
app.command()(hosted.hosted)
app.command()(status.status)
app.command()(export.export)
app.command()(review.review)


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs a command and exits: 0 for success, 1 for a failure, 2 for bad arguments, 130 for Ctrl-C."""
    try:
        app(args=arguments, prog_name="genes")
    except (GenesError, ClassifierError, OSError) as error:
        print("Error:", *str(error).split(), file=sys.stderr)
        sys.exit(1)
