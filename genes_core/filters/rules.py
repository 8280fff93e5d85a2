"""Why a chain's result is not kept. The first filter that objects gives the status."""

from collections.abc import Callable

from genes_core.guides.requirement import LABEL, probability
from genes_core.measures.bleu import SIMILAR, is_twin
from genes_core.records import Status
from genes_core.sampler.chain import Candidate
from genes_core.settings import Settings

Objection = tuple[Status, str]
Filter = Callable[[Candidate], Objection | None]


def is_edited(outcome: Candidate) -> Objection | None:
    return (
        ("unedited", "no edit was accepted") if outcome.text.split() == outcome.chain.source.split() else None
    )


def is_flipped(settings: Settings) -> Filter:
    def objection(outcome: Candidate) -> Objection | None:
        source, odds = outcome.origin.scores[LABEL], outcome.scores[LABEL]
        if odds <= 0:
            return "not_flipped", "the discriminator does not give the target label"
        if source > 0 and odds < source + settings.sampler.least_gain:
            return "not_flipped", "the discriminator gives the source the target label too"
        if probability(odds) < settings.min_confidence:
            return "low_confidence", f"the target's probability is under {settings.min_confidence}"
        return None

    return objection


def is_similar(floor: float) -> Filter:
    def objection(outcome: Candidate) -> Objection | None:
        if not is_twin(outcome.chain.source, outcome.scores["bleu2"]):
            return "dissimilar", f"BLEU-2 is not over {SIMILAR}"
        return ("dissimilar", "BERTScore is under the floor") if outcome.scores["bertscore"] < floor else None

    return objection
