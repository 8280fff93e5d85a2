"""The options that commands share. Each defaults to None, which leaves the config's value standing.

def command(context: Context, config: ConfigFile = None, text_column: TextColumn = None, to: To = None):
    chosen = configure(**shared(context))  # .settings, .columns, .export, .tune
"""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Context, Option

from genes_core import settings
from genes_core.methods import METHODS

if TYPE_CHECKING:
    from pipelines.config import Config

Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Tables: files, folders or globs, local or on s3://.")
]
Run = Annotated[str, Argument(metavar="RUN", help="A run folder, local or on s3://.")]
ConfigFile = Annotated[str | None, Option("--config", metavar="FILE", help="YAML settings. Options win.")]

TextColumn = Annotated[str | None, Option("--text-column", metavar="NAME", help="[default: text]")]
LabelColumn = Annotated[str | None, Option("--label-column", metavar="NAME", help="[default: label]")]
IdColumn = Annotated[
    str | None, Option("--id-column", metavar="NAME", help="[default: id if there is one, or row numbers]")
]

To = Annotated[str | None, Option("--to", metavar="LABEL", help="Only make this label. [default: both ways]")]
Discriminator = Annotated[
    str | None,
    Option(
        "--discriminator",
        metavar="MODEL",
        help="The guide: hub name, folder, .skops, .joblib or module:function.",
    ),
]
Method = Annotated[Literal[*METHODS] | None, Option("--method", help="[default: genes-span]")]  # type: ignore[valid-type]
Preset = Annotated[settings.Preset | None, Option("--preset", help="Model sizes. [default: by hardware]")]
Seed = Annotated[int | None, Option("--seed", min=0, max=2**32 - 1, metavar="N", help="[default: 0]")]
Variants = Annotated[
    int | None, Option("--variants", min=1, max=100, metavar="N", help="Rewrites of each row. [default: 1]")
]
Limit = Annotated[
    int | None, Option("--limit", min=1, metavar="N", help="Use a seeded sample, stratified by label.")
]

Workers = Annotated[
    int | None, Option("--workers", min=1, metavar="N", help="[default: what cores, memory and GPUs allow]")
]
Address = Annotated[
    str | None,
    Option("--address", metavar="HOST:PORT", help="A Ray cluster, or auto. [default: a private local Ray]"),
]

Format = Annotated[
    Literal["parquet", "jsonl", "xlsx"] | None,
    Option("--format", help="Of the augmented set. [default: parquet]"),
]
TopN = Annotated[
    int | None, Option("--top-n", min=1, metavar="N", help="Export only the N most confident rewrites.")
]
Mix = Annotated[
    float | None,
    Option("--mix", min=0, max=0.99, metavar="SHARE", help="The largest synthetic share of the set."),
]

_COLUMN_OPTIONS = {"text_column": "text", "label_column": "label", "id_column": "id"}
_SETTING_OPTIONS = ("to", "discriminator", "method", "preset", "variants", "seed")


def shared(context: Context) -> dict[str, Any]:
    """The values of a command's options above that a config can hold too, apart from those of an export."""
    names = ("config", *_COLUMN_OPTIONS, *_SETTING_OPTIONS)
    return {name: value for name, value in context.params.items() if name in names}


def configure(config: str | None = None, **options: Any) -> Config:
    """The config file under the options given: the column options, and any top-level key of a config."""
    from pipelines.config import load_config

    columns = {key: options.pop(option, None) for option, key in _COLUMN_OPTIONS.items()}
    return load_config(config, options | {"columns": columns})


def listed(value: str | None) -> list[str] | None:
    return None if value is None else [item.strip() for item in value.split(",")]


def as_words(**options: object) -> list[str]:
    """The options that were given, as they are typed: for suggesting the next command."""
    given = {
        f"--{name.replace('_', '-')}": str(value) for name, value in options.items() if value is not None
    }
    return [word for option in given.items() for word in option]
