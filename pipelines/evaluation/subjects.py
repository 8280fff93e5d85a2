"""What is evaluated: the rows that a run or a table attempted, and the settings to measure them by."""

from collections import Counter
from dataclasses import dataclass, replace

from genes_core.errors import GenesError
from genes_core.records import Row
from genes_core.settings import Settings
from pipelines import console
from pipelines.cluster.shipping import discriminators
from pipelines.config import Config, parse
from pipelines.run.folder import DISCRIMINATOR, RunFolder
from pipelines.store.location import Location
from pipelines.tables.pairs import read_pairs, run_manifest
from pipelines.tables.survey import stratified_sample

NO_TEXT = ("refused", "malformed", "failed")


@dataclass(frozen=True)
class Attempt:
    source_text: str
    text: str  # the source, where no text came of the attempt
    label: str
    status: str

    @property
    def has_text(self) -> bool:
        return self.status not in NO_TEXT


@dataclass(frozen=True)
class Subject:
    name: str
    attempts: list[Attempt]
    skipped: int  # rows with nothing to work on, which were not attempted
    settings: Settings
    guides: list[str]  # the classifiers that are known to have had a part in making or choosing the pairs


def load_subject(path: str, config: Config, limit: int | None) -> Subject:
    pairs = read_pairs(path, kept_only=False, columns=config.columns).to_pylist()
    attempts = [_attempt(pair) for pair in pairs if pair.get("status") != "skipped"]
    if not attempts:
        raise GenesError(f"{path} has no pairs to evaluate.")
    own = _run_settings(path) if run_manifest(path) is not None else None
    settings = _overridden(own, config.settings) if own else config.settings
    guides = [name for one in (own, settings) if one for name in discriminators(one)]
    sample = _sample(attempts, limit, config.settings.seed) if limit else attempts
    return Subject(path, sample, len(pairs) - len(attempts), settings, guides)


def _attempt(pair: dict[str, str]) -> Attempt:
    status = pair.get("status", "kept") if pair["text"].strip() else "malformed"
    text = pair["source_text"] if status in NO_TEXT else pair["text"]
    return Attempt(pair["source_text"], text, pair["label"], status)


def _run_settings(path: str) -> Settings:
    manifest = RunFolder.at(path).manifest()
    if manifest["state"] != "finished":
        console.note(f"Warning: {path} is not finished. These figures are for its rows so far.")
    settings = parse(Settings, manifest["settings"])

    def found(name: str) -> str:
        """A model that the run trained is in the run's folder, wherever that has been moved."""
        _, inside, rest = name.rpartition(f"/{DISCRIMINATOR}")
        here = Location.of(path) / f"{DISCRIMINATOR}{rest}"
        return str(here) if inside and (here / "config.json").exists() else name

    attributes = tuple(replace(one, discriminator=found(one.discriminator)) for one in settings.attributes)
    return replace(settings, discriminator=found(settings.discriminator), attributes=attributes)


def _overridden(own: Settings, given: Settings) -> Settings:
    """A run's settings, under those of the measures' that the options or the config set."""
    if given.discriminator:  # the run's map is to the labels of its own discriminator
        own = replace(own, discriminator=given.discriminator, label_map=given.label_map)
    if given.attributes:
        own = replace(own, attributes=given.attributes, to=given.to)
    if given.preset != "auto" or given.models != Settings().models:
        own = replace(own, preset=own.preset if given.preset == "auto" else given.preset, models=given.models)
    return replace(own, label_map=own.label_map | given.label_map)


def _sample(attempts: list[Attempt], size: int, seed: int) -> list[Attempt]:
    rows = [Row(str(position), "", attempt.label) for position, attempt in enumerate(attempts)]
    chosen = stratified_sample(rows, Counter(row.label for row in rows), size, seed)
    return [attempts[int(row.id)] for row in chosen]
