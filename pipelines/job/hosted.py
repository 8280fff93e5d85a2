"""`genes hosted`: a baseline's `Generator` in this process, from a labelled table to one table of pairs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched, cycle, islice
from pathlib import PurePosixPath
from typing import cast, get_args

from genes_core.errors import GenesError
from genes_core.filters.verifier import load_verifier
from genes_core.generator import Generator
from genes_core.hosted.client import Client, EndpointDown
from genes_core.hub import find_classifier
from genes_core.labels import label_key
from genes_core.models.store import ModelStore
from genes_core.proposers.chat import find_traits
from genes_core.records import MAX_TEXT_CHARACTERS, Pair, Row
from genes_core.settings import Settings
from pipelines import console
from pipelines.cluster.pool import with_preset
from pipelines.cluster.shipping import ShippedSettings
from pipelines.job.calibration import calibrated
from pipelines.job.plan import Sources
from pipelines.run.candidates import as_table
from pipelines.store.location import Location
from pipelines.tables import OutputFormat, write_table
from pipelines.tables.columns import list_names
from pipelines.tables.survey import Survey

TOXICRAFT_SEEDS = 100  # as in the paper
ROWS_A_STEP = 32
COLUMNS = ["id", "variant", "source_text", "source_label", "text", "label", "status", "reason", "method"]
_VERIFIER = "the verifier"


def run_baseline(
    client: Client, settings: Settings, survey: Survey, out: Location, limit: int | None, count: int | None
) -> Counter[str]:
    """Writes one row for each attempt, and counts their statuses."""
    format = PurePosixPath(out.path).suffix.lower().lstrip(".")
    if format not in get_args(OutputFormat):
        raise GenesError("--out must end in .parquet, .jsonl or .xlsx.")
    if out.exists():
        raise GenesError(f"{out} exists. Delete it, or choose another name.")
    settings = ShippedSettings(None, with_preset(survey.named(settings))).unpack()
    is_toxicraft = settings.method == "toxicraft"
    classes = _classes(settings, survey)
    sources = Sources(survey, settings, classes, limit or (TOXICRAFT_SEEDS if is_toxicraft else None))
    rows = _sendable(sources)
    attempts = [(row, variant) for row in rows for variant in range(settings.variants)]
    if is_toxicraft:
        attempts = [
            (row, n // len(rows)) for n, row in enumerate(islice(cycle(rows), count or len(attempts)))
        ]
    elif settings.prompt.shots and not settings.prompt.examples:
        console.note("There are no examples to show the model: name a table of pairs with --examples.")

    done: list[Pair] = []
    seen: set[tuple[str, str]] = set()
    stop: BaseException | None = None
    # Opened first, so that a path that cannot be written costs no requests.
    with out.writing() as file:
        settings = calibrated(None, survey, sources.settings, classes, compare=False)
        if is_toxicraft:
            settings = _with_traits(client, settings, rows)
        generator = _generator(client, settings, classes)
        try:
            with console.progress("Asking", len(attempts)) as bar:
                for some in batched(attempts, ROWS_A_STEP):
                    done += _generate(generator, some, seen)
                    bar.update(len(some))
        except (KeyboardInterrupt, EndpointDown) as error:
            if not done:
                raise
            stop = error
        table = as_table(done).select([*COLUMNS, "p_verified"])
        write_table([table], table.schema, file, cast(OutputFormat, format))
    if stop:
        console.note(f"Stopped. The first {len(done):,} rows are in {out}.")
        raise stop
    return Counter(pair.status for pair in done)


def _classes(settings: Settings, survey: Survey) -> Sequence[str]:
    if settings.discriminator:
        return find_classifier(settings.discriminator).classes
    labels, is_known = survey.labels, label_key(settings.to) in map(label_key, survey.labels)
    if len(labels) == 1 and settings.to:
        return [*labels, f"not {settings.to}" if is_known else settings.to]
    if len(labels) == 1:
        raise GenesError("The input has one label. Name another with --to.")
    if settings.to and not is_known:
        raise GenesError(f"No row has the label {settings.to!r}. The labels are: {list_names(labels)}.")
    return labels


def _sendable(sources: Sources) -> list[Row]:
    rows = [row for row in sources.chosen() if row.label and 0 < len(row.text.strip()) <= MAX_TEXT_CHARACTERS]
    if not rows:
        raise GenesError("None of the rows has a text that can be sent.")
    if skipped := sources.size - len(rows):
        console.note(f"Leaving out {skipped:,} row(s) with no label, no text or too long a text.")
    return rows


def _with_traits(client: Client, settings: Settings, seeds: Sequence[Row]) -> Settings:
    """Found once, where a job finds them for each block."""
    prompt = settings.prompt
    if traits := prompt.traits or find_traits(client, prompt, settings.to, [seed.text for seed in seeds]):
        return replace(settings, prompt=replace(prompt, traits=traits))
    raise GenesError("The model named no traits. Give your own with --trait.")


def _generator(client: Client, settings: Settings, classes: Sequence[str]) -> Generator:
    """Nothing here needs a gradient, so the verifier can stand in for a discriminator."""
    settings, given = replace(settings, variants=1), {settings.models.proposer: client}
    store = ModelStore(settings.models.precision, given)
    if not settings.discriminator:
        if not (verifier := load_verifier(settings, store, classes)):
            raise GenesError(
                "Nothing can check the labels. Set prompt.definitions or discriminator in a config."
            )
        store.give(_VERIFIER, verifier)
    return Generator(replace(settings, discriminator=settings.discriminator or _VERIFIER), store=store)


def _generate(
    generator: Generator, attempts: Sequence[tuple[Row, int]], seen: set[tuple[str, str]]
) -> list[Pair]:
    """Each attempt is a row of its own, since --count need not give every seed as many."""
    pairs = generator.generate([replace(row, id=f"{row.id}/{variant}") for row, variant in attempts])
    results = []
    for pair, (row, variant) in zip(pairs, attempts, strict=True):
        if pair.status == "kept" and (row.id, pair.text) in seen:
            pair = replace(pair, status="duplicate", reason="the same as an earlier variant")
        seen.add((row.id, pair.text))
        results.append(replace(pair, id=row.id, variant=variant))
    return results
