"""A trial's score: a share of rows with a little to break its ties, or confirmed twins for their cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from genes_core.measures.scores import PairScore

Objective = Literal["flipped_and_similar", "flipped_and_fluent", "flip_rate", "usable", "confirmed_for_cost"]
FOR_COST: Objective = "confirmed_for_cost"

FLUENCY_WEIGHT, VARIETY_WEIGHT, COST_WEIGHT = 0.05, 0.03, 0.02
HALVING_COST = 40  # the candidates of one of the paper's chains
WORK_UNIT = 1e9  # multiplications


@dataclass(frozen=True)
class RowOutcome:
    success: bool
    fluent: bool  # this and `varied` need a flip, or leaving a text alone would earn both
    varied: bool
    cost: float  # candidates, or units of work for FOR_COST: unlike seconds, the same on every run
    judged: bool = False  # a success that the judge confirms

    @property
    def tie_break(self) -> float:
        cheap = HALVING_COST / (HALVING_COST + self.cost)
        return FLUENCY_WEIGHT * self.fluent + VARIETY_WEIGHT * self.varied + COST_WEIGHT * cheap


def measure(
    scores: Sequence[PairScore], kept: Sequence[bool], costs: Sequence[float], objective: Objective
) -> tuple[tuple[RowOutcome, ...], dict[str, float]]:
    """Each row's outcome, and the trial's figures. A judge's flips count, except for FOR_COST."""
    from genes_core.measures.scores import summarize, top5_words

    overused = top5_words(score.added for score in scores)

    def outcome(score: PairScore, success: bool, cost: float) -> RowOutcome:
        if objective != FOR_COST:
            score = score if score.judged is None else replace(score, levels={"judge": score.judged})
            success = bool(getattr(score, "flipped" if objective == "flip_rate" else objective))
        varied = bool(score.flipped) and overused.isdisjoint(score.added)
        return RowOutcome(success, score.flipped_and_fluent, varied, cost, success and bool(score.judged))

    outcomes = tuple(outcome(*row) for row in zip(scores, kept, costs, strict=True))
    share, cost = fmean(row.success for row in outcomes), fmean(costs)
    if objective == FOR_COST:
        score = 1000 * share / cost if share else 0.0
    else:
        score = fmean(row.success + row.tie_break for row in outcomes)
    figures = {"score": score, "objective": share, "cost": cost}
    return outcomes, figures | {name: estimate.value for name, estimate in summarize(scores).items()}
