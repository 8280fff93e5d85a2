"""What is evaluated: the rows that a run or a table attempted, and the settings to measure them by."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from genes_core.errors import GenesError
from genes_core.model_names import runs_code
from genes_core.records import FLIP, Pair, Row
from genes_core.settings import Settings
from genes_core.settings.parsing import parse_stored
from pipelines import console
from pipelines.cluster.shipping import discriminators, with_absolute_folders, with_model_names
from pipelines.config import Config
from pipelines.evaluate.pairs import load_pairs
from pipelines.run.folder import RunFolder
from pipelines.store.folder import DISCRIMINATOR
from pipelines.store.location import Location
from pipelines.tables.survey import stratified_sample

NO_TEXT = ("refused", "malformed", "failed", "rejected")


@dataclass(frozen=True)
class PairSet:
    name: str
    attempts: list[Pair]  # where no text came of one, its text is its source
    skipped: int  # rows with nothing to work on, which were not attempted
    settings: Settings
    guides: list[str]  # the classifiers that are known to have had a part in making or choosing the pairs
    revisions: list[str]  # of the models that the run used
    verifier: str = ""  # of a run that had one


def load_pair_set(path: str, config: Config, limit: int | None) -> PairSet:
    pairs = load_pairs(path, kept_only=False, columns=config.columns)
    pairs = [pair for pair in pairs if pair.kind == FLIP] or pairs  # neighbours aim at no other label
    attempts = [_attempt(pair) for pair in pairs if pair.status != "skipped"]
    if not attempts:
        raise GenesError(f"{path} has no pairs to evaluate.")
    own = _run_settings(path) if RunFolder.at(path).has_manifest() else None
    settings = _overridden(own, config.settings) if own else config.settings
    named = discriminators(config.settings)  # a run may be anyone's, so its word alone loads no code
    if unasked := [name for name in discriminators(settings) if runs_code(name) and name not in named]:
        console.note(f"{path} was guided by {unasked[0]}, which runs code. It is loaded only if you name it.")
        settings = replace(settings, discriminator=config.settings.discriminator, attributes=())
    guides = [name for one in (own, settings) if one for name in discriminators(one)]
    guides = [name for name in guides if name in named or not runs_code(name)]
    sample = _sample(attempts, limit, config.settings.seed) if limit else attempts
    verifier = own.models.verifier if own and own.calibration and own.calibration.checks else ""
    revisions = list(RunFolder.at(path).manifest().models.values()) if own else []
    return PairSet(path, sample, len(pairs) - len(attempts), settings, guides, revisions, verifier)


def _attempt(pair: Pair) -> Pair:
    status: Any = pair.status if pair.text.strip() else "malformed"
    return replace(pair, status=status, text=pair.source_text) if status in NO_TEXT else pair


def _run_settings(path: str) -> Settings:
    settings = parse_stored(Settings, RunFolder.at(path).manifest().settings, path)

    def found(name: str) -> str:
        """A model that the run trained is in the run's folder, wherever that has been moved."""
        _, inside, rest = name.rpartition(f"/{DISCRIMINATOR}")
        here = Location.of(path) / f"{DISCRIMINATOR}{rest}"
        return str(here) if inside and (here / "config.json").exists() else name

    return with_model_names(settings, {name: found(name) for name in discriminators(settings)})


def _overridden(own: Settings, given: Settings) -> Settings:
    """A run's settings, under those of the measures' that the options or the config set."""
    if given.discriminator:  # the run's map is to the labels of its own discriminator
        is_own = with_absolute_folders(given).discriminator == own.discriminator
        own = replace(own, discriminator=given.discriminator, label_map=own.label_map if is_own else {})
    if given.attributes:
        own = replace(own, attributes=given.attributes, to=given.to)
    if given.preset != "auto" or given.models != Settings().models:
        own = replace(own, preset=own.preset if given.preset == "auto" else given.preset, models=given.models)
    return replace(own, label_map=own.label_map | given.label_map)


def _sample(attempts: list[Pair], size: int, seed: int) -> list[Pair]:
    rows = [Row(str(position), "", attempt.label) for position, attempt in enumerate(attempts)]
    chosen = stratified_sample(rows, Counter(row.label for row in rows), size, seed)
    return [attempts[int(row.id)] for row in chosen]
