"""A second opinion on a text's label, from a model that did not learn from the user's rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from genes_core.guides.requirement import log_odds_of
from genes_core.labels import class_index
from genes_core.models.store import ModelStore
from genes_core.settings import Calibration, Check, Settings
from genes_core.text.words import condensed

VERIFIED = "verified"  # the name of its log-odds among a candidate's scores
REMEMBERED_TEXTS = 2**15
PLAINLY = 0.85
UNMEASURED_TYPICAL = 1.7  # so that a twin needs a probability of 0.7


class Verifier:
    def __init__(self, reader: Any, calibration: Calibration, classes: Sequence[str]) -> None:
        self.reader, self.calibration, self.classes = reader, calibration, tuple(classes)
        self.checks = {class_index(check.label, classes): check for check in calibration.checks}
        self._known: dict[tuple[int, str], float] = {}

    @property
    def absent(self) -> list[int]:
        """The classes without a check, such as `normal`: each is the absence of the others."""
        return [number for number in range(len(self.classes)) if number not in self.checks]

    def for_new_texts(self) -> "Verifier":
        """For texts that may have none of the labels, such as one sentence of a review.

        Rows that all have a label cannot show where none begins, so no check is laxer than the model's own.
        """
        if self.absent:
            return self
        checks = (c if c.weights else replace(c, bias=min(c.bias, 0)) for c in self.calibration.checks)
        return Verifier(self.reader, replace(self.calibration, checks=tuple(checks)), self.classes)

    def log_probs(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, classes]. Where no class stands for absence, a neutral or mixed text is left undecided."""
        odds = {number: self.has(texts, number) for number in self.checks}
        none = -sum(np.logaddexp(0, each) for each in odds.values())
        if not self.absent:
            alone = np.exp(np.stack([odds[n] + none for n in range(len(self.classes))], axis=1))
            return np.log(alone + np.maximum(1 - alone.sum(1, keepdims=True), 1e-12) / len(self.classes))
        scores = np.stack(
            [-np.logaddexp(0, -odds[n]) if n in odds else none for n in range(len(self.classes))], axis=1
        )
        return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)

    def log_odds(self, texts: Sequence[str], targets: Sequence[int]) -> np.ndarray:
        """That each text has its target label and no other. Mixed and neutral texts fall short."""
        odds = np.full(len(texts), np.inf)
        for is_own, number in product((True, False), self.checks):
            # A text that lacks its target need not be asked about the other labels.
            rows = np.flatnonzero((np.equal(targets, number) == is_own) & (odds > 0))
            found = self.has([texts[row] for row in rows.tolist()], number)
            odds[rows] = np.minimum(odds[rows], found if is_own else -found)
        return odds

    def enough(self, target: int, confidence: float) -> float:
        """The log-odds that confirm a label. No twin need be clearer than half of the label's real rows."""
        return min(log_odds_of(max(confidence, 0.5)), self.typical(target))

    def typical(self, target: int) -> float:
        """The log-odds of the label's median row."""
        return max(0.0, self.calibration.typical[target]) if self.calibration.typical else UNMEASURED_TYPICAL

    def needed(self, target: int, source: float, settings: Settings) -> float:
        """The log-odds that confirm a twin. They must rise, or the verifier has seen nothing in the edit."""
        sampler, typical = settings.sampler, self.typical(target)
        return max(sampler.verified_share * typical, source + sampler.verified_gain * max(typical, 0.5))

    def is_plainly_other(self, texts: Sequence[str], target: int) -> np.ndarray:
        """Whether each text has another checked label as plainly as that label's real rows do."""
        found = np.zeros(len(texts), bool)
        for number in self.checks:
            if number != target:
                found |= self.has(texts, number) > self.enough(number, PLAINLY)
        return found

    def has(self, texts: Sequence[str], number: int) -> np.ndarray:
        """The log-odds of one checked label."""
        if new := [text for text in dict.fromkeys(texts) if (number, text) not in self._known]:
            self.remember(new, number, answers(self.reader, self.checks[number], new))
        odds = np.array([self._known[number, text] for text in texts])
        if len(self._known) > REMEMBERED_TEXTS:
            self.forget()
        return odds

    def remember(self, texts: Sequence[str], number: int, odds: Sequence[float] | np.ndarray) -> None:
        self._known.update(zip(((number, text) for text in texts), map(float, odds), strict=True))

    def forget(self) -> None:
        """A score's last bits depend on its batch, so a block that must repeat exactly starts afresh."""
        self._known.clear()


def answers(reader: Any, check: Check, texts: Sequence[str]) -> np.ndarray:
    trained = (check.weights,) if check.weights else ()
    return (
        check.slope * np.asarray(reader.scores([*map(condensed, texts)], check.statement, *trained))
        + check.bias
    )


def load_verifier(settings: Settings, store: ModelStore, classes: Sequence[str]) -> Verifier | None:
    """None where it is turned off, or has neither names nor rows to go by."""
    from genes_core.filters.calibration import calibrate

    calibration = settings.calibration or calibrate(settings, store, [], [], classes)
    if not (settings.verifies and calibration.checks):
        return None
    return Verifier(store.reader(settings.resolved().models.verifier), calibration, classes)
