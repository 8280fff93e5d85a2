"""`genes hosted`: a baseline on the user's endpoint, from a labelled table to a table of pairs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import PurePosixPath
from typing import Literal, cast, get_args

import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.hosted import baselines
from genes_core.hosted.baselines import HostedPair
from genes_core.hosted.client import Client
from genes_core.labels import Labels, label_key
from genes_core.records import MAX_TEXT_CHARACTERS, Row
from genes_core.settings import Settings
from pipelines import console
from pipelines.store.location import Location
from pipelines.tables import OutputFormat, write_table
from pipelines.tables.survey import Survey, stratified_sample

TOXICRAFT_SEEDS = 100  # as in the paper

SCHEMA = pa.schema((one.name, pa.int64() if one.type is int else pa.string()) for one in fields(HostedPair))


@dataclass(frozen=True)
class Baseline:
    name: Literal["few-shot", "toxicraft"]
    settings: Settings
    limit: int | None = None  # sources to edit, or seed examples
    count: int | None = None  # texts for ToxiCraft to write
    traits: Sequence[str] = ()


def output_format(out: Location) -> OutputFormat:
    format = PurePosixPath(out.path).suffix.lower().lstrip(".")
    if format not in get_args(OutputFormat):
        raise GenesError("--out must end in .parquet, .jsonl or .xlsx.")
    if out.exists():
        raise GenesError(f"{out} exists. Delete it, or choose another name.")
    return cast(OutputFormat, format)


def run_baseline(client: Client, baseline: Baseline, survey: Survey, out: Location) -> Counter[str]:
    """Writes one row for each attempt, and counts their statuses."""
    format = output_format(out)
    # Opened first, so that a path that cannot be written costs no requests.
    with out.writing() as file:
        total, pairs = (_few_shot if baseline.name == "few-shot" else _toxicraft)(client, baseline, survey)
        done: list[HostedPair] = []
        try:
            with console.progress("Asking", total) as bar:
                for pair in pairs:
                    done.append(pair)
                    bar.update()
        except KeyboardInterrupt:
            if not done:
                raise
        write_table([pa.Table.from_pylist([asdict(pair) for pair in done], SCHEMA)], SCHEMA, file, format)
    if len(done) < total:
        console.note(f"Stopped. The first {len(done):,} rows are in {out}.")
        raise KeyboardInterrupt
    return Counter(pair.status for pair in done)


def _few_shot(client: Client, baseline: Baseline, survey: Survey) -> tuple[int, Iterator[HostedPair]]:
    settings, classes = baseline.settings, survey.labels
    if len(classes) == 1:
        if not settings.to or label_key(settings.to) == label_key(classes[0]):
            raise GenesError("The input has one label. Name another with --to.")
        classes.append(settings.to)
    _check_label(settings.to, classes)
    labels = Labels(classes, settings.to, {}, classes)
    rows = _sample(
        survey, [label for label in survey.labels if labels.is_source(label)], baseline.limit, settings
    )
    if settings.prompt.shots and not settings.prompt.examples:
        console.note("There are no examples to show the model: name a table of pairs with --examples.")
    sources = [(row, labels.name(labels.target(row.label))) for row in rows]
    return len(sources) * settings.variants, baselines.few_shot(client, sources, settings)


def _toxicraft(client: Client, baseline: Baseline, survey: Survey) -> tuple[int, Iterator[HostedPair]]:
    settings = baseline.settings
    if not settings.to:
        raise GenesError(
            "toxicraft writes texts of one label, from the rows that have it. Name it with --to."
        )
    _check_label(settings.to, survey.labels)
    wanted = [label for label in survey.labels if label_key(label) == label_key(settings.to)]
    seeds = _sample(survey, wanted, baseline.limit or TOXICRAFT_SEEDS, settings)
    traits = baseline.traits or _find_traits(client, seeds, settings)
    count = baseline.count or len(seeds) * settings.variants
    return count, baselines.toxicraft(client, seeds, traits, count, settings)


def _find_traits(client: Client, seeds: Sequence[Row], settings: Settings) -> list[str]:
    traits: set[str] = set()
    outcomes: Counter[str] = Counter()
    with console.progress("Finding traits", len(seeds)) as bar:
        for reply in baselines.seed_traits(client, seeds, settings):
            traits.update(map(str.lower, reply.answer.traits) if reply.answer else ())
            outcomes[reply.outcome] += 1
            bar.update()
    if not traits:
        raise GenesError(f"The model named no traits ({counted(outcomes)}). Give your own with --trait.")
    console.note(f"Found {len(traits):,} traits in the seed examples ({counted(outcomes)}).")
    return sorted(traits)


def counted(outcomes: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in outcomes.most_common())


def _check_label(to: str, labels: Sequence[str]) -> None:
    if to and label_key(to) not in map(label_key, labels):
        known = ", ".join(label if len(label) <= 30 else "(a long label)" for label in labels[:20])
        raise GenesError(f"No row has the label {to!r}. The labels are: {known}.")


def _sample(survey: Survey, labels: Sequence[str], limit: int | None, settings: Settings) -> list[Row]:
    counts = {label: survey.label_counts[label] for label in labels}
    sample = list(stratified_sample(survey.rows(), counts, limit or survey.size, settings.seed))
    rows = [row for row in sample if row.text.strip() and len(row.text) <= MAX_TEXT_CHARACTERS]
    if not rows:
        raise GenesError("None of the rows has a text that can be sent.")
    if skipped := len(sample) - len(rows) + survey.label_counts[""]:
        console.note(f"Leaving out {skipped:,} row(s) with no label, no text or too long a text.")
    return rows
