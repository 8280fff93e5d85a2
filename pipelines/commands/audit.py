"""`genes audit`"""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Annotated, Any

from typer import Argument, Context, Option

from genes_core.errors import GenesError
from pipelines.audit.settings import AuditSettings, Construct, TestFile
from pipelines.commands import options


def _many(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=f"{help} Repeatable.")


Many = list[str] | None
Tests = Annotated[Many, _many("NAME=FILE", "A labelled test set.")]
TestColumns = Annotated[Many, _many("NAME:ROLE=COLUMN", "A set's text, label or group column.")]
TestLabels = Annotated[Many, _many("NAME:THEIRS=OURS", "Respells a label; no OURS drops it.")]
Positive = Annotated[str, Option(metavar="LABEL", help="The label to detect. [default: guessed]")]


def audit(
    context: Context,
    train: Annotated[list[str], _many("INPUT", "The table that the pairs were made from.")],
    counterfactuals: Annotated[list[str], _many("[NAME=]RUN_OR_PAIRS", "A run folder, or a table of pairs.")],
    test: Annotated[list[str], _many("NAME=FILE", "A labelled test set.")],
    out: Annotated[str, Option("--out", metavar="DIR", help="For audit.json and report.html.")],
    more_tests: Annotated[Many, Argument(metavar="[NAME=FILE]...", help="More test sets.")] = None,
    validation: Annotated[str, Option(metavar="FILE", help="Chooses the mix. [default: held-out rows]")] = "",
    test_column: TestColumns = None,
    test_label: TestLabels = None,
    positive: Positive = "",
    classifier: Annotated[str, Option(metavar="MODEL", help="tfidf, an encoder or your pipeline.")] = "tfidf",
    c: Annotated[float | None, Option("--c", metavar="C", help="A fixed C, for no grid search.")] = None,
    seeds: Annotated[int, Option(min=1, max=100, metavar="N", help="Fits of each arm.")] = 3,
    share: Annotated[list[float] | None, _many("0.1", "A share of pairs to try (tfidf: 0.1, 0.25).")] = None,
    by_type: Annotated[bool | None, Option(help="Train on each type of edit. [default: for tfidf]")] = None,
    explained_rows: Annotated[int, Option(min=1, metavar="N", help="Behind an encoder's top words.")] = 100,
    construct: Annotated[Construct, Option(help="The lexicon of core words.")] = "affect",
    lexicon: Annotated[Many, _many("NAME=FILE", "Your own word list, such as affect or synonyms.")] = None,
    mauve: Annotated[str, Option(metavar="MODEL", help="Also give MAUVE under this language model.")] = "",
    config: options.ConfigFile = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    preset: options.Preset = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    address: options.Address = None,
) -> None:
    """Shows whether counterfactuals make a better classifier, and why."""
    pairs = _named([_with_name(one) for one in counterfactuals], "--counterfactuals")
    tests, validation_file = test_files([*test, *(more_tests or [])], validation, test_column, test_label)
    lexica = _named(lexicon or [], "--lexicon")

    from pipelines import console
    from pipelines.audit.inputs import Files
    from pipelines.audit.job import run_audit
    from pipelines.audit.report import summary_lines
    from pipelines.store.location import Location

    chosen = options.configure(**options.shared(context))
    settings = AuditSettings(
        classifier=classifier,
        c=c,
        seeds=seeds,
        seed=chosen.settings.seed,
        positive=positive,
        construct=construct,
        shares=tuple(share) if share else None,
        by_type=by_type,
        explained_rows=explained_rows,
        lexica=lexica,
        mauve=mauve,
        preset=chosen.settings.preset,
        training=chosen.settings.training,
    )
    folder = Location.of(out)
    found = run_audit(
        Files(train, pairs, tests, validation_file, chosen.flipping), folder, settings, address, workers
    )
    console.summary([*summary_lines(found), f"Report: {folder / 'report.html'}"])


def test_files(
    test: Many, validation: str, test_column: Many, test_label: Many
) -> tuple[dict[str, TestFile], TestFile | None]:
    """The test sets by name, and the validation set."""
    paths = _named(test or [], "--test")
    if "validation" in paths:
        raise GenesError("A test set cannot be called validation. To make choices on it, use --validation.")
    paths |= {"validation": validation} if validation else {}
    columns = _settings_by_set(test_column or [], paths, "--test-column", "NAME:ROLE=COLUMN")
    labels = _settings_by_set(test_label or [], paths, "--test-label", "NAME:THEIRS=OURS")
    files = {name: _test_file(path, columns[name], labels[name]) for name, path in paths.items()}
    validation_file = files.pop("validation", None)
    return files, validation_file


def _with_name(value: str) -> str:
    """A bare path is named after its file or folder. An `=` after a slash is part of the path."""
    name, equals, _ = value.partition("=")
    return value if equals and "/" not in name else f"{PurePath(value).stem or 'run'}={value}"


def _named(values: Sequence[str], option: str) -> dict[str, str]:
    named: dict[str, str] = {}
    for value in values:
        name, _, path = value.partition("=")
        if not (name and path):
            raise GenesError(f"{option} takes NAME=FILE, not {value!r}.")
        if name in named:
            raise GenesError(f"{option} has two called {name!r}. Name them apart with NAME=FILE.")
        named[name] = path
    return named


def _settings_by_set(
    values: Sequence[str], sets: dict[str, str], option: str, form: str
) -> dict[str, list[tuple[str, str]]]:
    found: dict[str, list[tuple[str, str]]] = {name: [] for name in sets}
    for value in values:
        name, _, setting = value.partition(":")
        key, equals, meaning = setting.partition("=")
        if not (name in sets and key and equals):
            raise GenesError(f"{option} takes {form}, where NAME is one of {', '.join(sets)}, not {value!r}.")
        found[name].append((key, meaning))
    return found


def _test_file(path: str, columns: list[tuple[str, str]], labels: list[tuple[str, str]]) -> TestFile:
    if unknown := [role for role, _ in columns if role not in ("text", "label", "group")]:
        raise GenesError(f"The role in --test-column must be text, label or group, not {unknown[0]!r}.")
    groups, named = tuple(column for role, column in columns if role == "group"), dict(columns)
    return TestFile(path, named.get("text", ""), named.get("label", ""), groups, dict(labels))
