"""What a rewrite must be, as the discriminators see it: the label, and any further attributes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from genes_core.errors import GenesError
from genes_core.guides.guide import Guide, log_odds
from genes_core.labels import class_index
from genes_core.settings import Settings

LABEL = "label"


@dataclass(frozen=True)
class Requirement:
    """Met when any one of its discriminators gives its class. None stands for the row's own target."""

    name: str
    options: tuple[tuple[Guide, int | None], ...]

    def log_odds(self, texts: Sequence[str], targets: Sequence[int]) -> np.ndarray:
        log_none = np.zeros(len(texts))  # the options are taken as independent
        log_any = np.full(len(texts), -np.inf)
        for guide, fixed in self.options:
            odds = log_odds(guide, texts, targets if fixed is None else fixed)
            log_any = np.logaddexp(log_any, log_none - np.logaddexp(0, -odds))
            log_none -= np.logaddexp(0, odds)
        return log_any - log_none


def requirements(settings: Settings, load: Callable[[str], Guide]) -> list[Requirement]:
    """The label first, then each attribute or group in the order of the settings."""
    groups: dict[str, list[tuple[Guide, int | None]]] = {}
    for attribute in settings.attributes:
        if not attribute.discriminator:
            raise GenesError(f"The attribute {attribute.name} has no discriminator. `genes train` makes one.")
        if LABEL in (attribute.name, attribute.group):
            raise GenesError(f"An attribute or group cannot be called {LABEL!r}: give it another name.")
        classifier = load(attribute.discriminator)
        option = classifier, class_index(attribute.value, classifier.classes)
        groups.setdefault(attribute.group or attribute.name, []).append(option)
    label = Requirement(LABEL, ((load(settings.discriminator), None),))
    return [label, *(Requirement(name, tuple(options)) for name, options in groups.items())]


def wanted_log_odds(source: float, margin: float, least_gain: float) -> float:
    """A twin should be nearly as clearly of its label as the source was of its own.

    Discriminators differ in how sure they ever get, so no fixed probability would suit them all.
    """
    return max(-margin * source, least_gain + max(0.0, source))


def surprisal(odds: float) -> float:
    """Eq. 1: minus the log of the probability."""
    return float(np.logaddexp(0, -odds))


def log_odds_of(chance: float) -> float:
    return math.log(chance / max(1 - chance, 1e-9))


def probability(odds: float) -> float:
    return math.exp(-surprisal(odds))
