"""Why a chain's result is not kept. The first filter that objects gives the status."""

import math
from collections.abc import Callable

from genes_core.filters.verifier import Verifier
from genes_core.guides.requirement import LABEL, probability
from genes_core.measures.bleu import SIMILAR, is_twin
from genes_core.records import Status
from genes_core.sampler.chain import Candidate
from genes_core.settings import Settings
from genes_core.text.tags import tags
from genes_core.text.words import passages

Objection = tuple[Status, str]
Filter = Callable[[Candidate], Objection | None]


def is_edited(outcome: Candidate) -> Objection | None:
    return (
        ("unedited", "no edit was accepted") if outcome.text.split() == outcome.chain.source.split() else None
    )


def is_flipped(settings: Settings, alone: bool) -> Filter:
    """`alone`: no verifier will tell whether the edit made a difference."""

    def objection(outcome: Candidate) -> Objection | None:
        source, odds = outcome.origin.scores[LABEL], outcome.scores[LABEL]
        if odds <= 0:
            return "not_flipped", "the discriminator does not give the target label"
        if alone and source > 0 and odds < source + settings.sampler.least_gain:
            return "not_flipped", "the discriminator gives the source the target label too"
        if probability(odds) < settings.min_confidence:
            return "low_confidence", f"the target's probability is under {settings.min_confidence}"
        return None

    return objection


def is_verified(verifier: Verifier, settings: Settings) -> Filter:
    def objection(outcome: Candidate) -> Objection | None:
        target = outcome.chain.target
        source, odds = verifier.log_odds([outcome.chain.source, outcome.text], [target] * 2)
        if odds < verifier.needed(target, -math.inf, settings):
            return "unverified", "the verifier does not confirm the label"
        if odds < verifier.needed(target, source, settings):
            return "unverified", "the verifier reads it much as it reads the source"
        parts = [outcome.text[start:end] for start, end in passages(outcome.text)]
        parts = [*(parts if len(parts) > 1 else ()), *tags(outcome.text).values()]
        if verifier.is_plainly_other(parts, target).any():
            return "unverified", "a part of it still has another label"
        return None

    return objection


def has_label(verifier: Verifier | None, settings: Settings) -> Filter:
    """For a new text, which has no source to gain on."""

    def objection(outcome: Candidate) -> Objection | None:
        target, confidence = outcome.chain.target, settings.min_confidence
        if probability(outcome.scores[LABEL]) < confidence:
            return "low_confidence", f"the target's probability is under {confidence}"
        if verifier and verifier.log_odds([outcome.text], [target])[0] < verifier.enough(target, confidence):
            return "unverified", "the verifier does not confirm the label"
        return None

    return objection


def is_similar(floor: float) -> Filter:
    def objection(outcome: Candidate) -> Objection | None:
        if not is_twin(outcome.chain.source, outcome.scores["bleu2"]):
            return "dissimilar", f"BLEU-2 is not over {SIMILAR}"
        return ("dissimilar", "BERTScore is under the floor") if outcome.scores["bertscore"] < floor else None

    return objection
