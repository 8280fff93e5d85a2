"""What a finished sweep shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy import stats

from genes_core.settings import Sampler
from tuning.objective import FOR_COST
from tuning.plan import Plan
from tuning.records import Trial
from tuning.verdict import Difference, Verdict, compare, decide, gain_for_cost


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    differences: dict[str, Difference]


@dataclass(frozen=True)
class Evaluations:
    """Rows rewritten and scored."""

    search: int
    without_stopping: int  # had every trial run to its end
    confirmation: int


@dataclass(frozen=True)
class Findings:
    winner: int  # the trial's number
    best: Sampler  # the winner's if it beat the defaults on unseen rows, or else the defaults
    against: dict[str, Comparison]  # "defaults" and "paper"
    evaluations: Evaluations


def conclude(plan: Plan) -> Findings:
    winner = plan.winner()
    assert winner is not None
    against = {}
    for name in ("defaults", "paper"):
        other = plan.reference(name)
        both = plan.confirmation(winner).outcomes, plan.confirmation(other).outcomes
        differences = compare(*both)
        if plan.sweep.objective == FOR_COST:
            differences["for_cost"] = gain_for_cost(*both)
        verdict = "same_trial" if other.number == winner.number else decide(differences)
        against[name] = Comparison(verdict, differences)
    searched = [trial for trial in plan.trials("search") if trial.outcomes]
    evaluations = Evaluations(
        search=sum(len(trial.outcomes) for trial in searched),
        without_stopping=len(searched) * plan.sweep.rows("search"),
        confirmation=sum(len(trial.outcomes) for trial in plan.trials("confirm")),
    )
    best = plan.reference("defaults") if against["defaults"].verdict == "not_better" else winner
    return Findings(winner.number, best.sampler, against, evaluations)


def front(trials: Sequence[Trial]) -> list[Trial]:
    """The completed trials that no other matches in the objective at a lower cost, cheapest first."""
    completed = [trial for trial in trials if trial.state == "completed"]
    best: list[Trial] = []
    for trial in sorted(completed, key=lambda one: (one.measures["cost"], -one.measures["objective"])):
        if not best or trial.measures["objective"] > best[-1].measures["objective"]:
            best.append(trial)
    return best


def varied_settings(trials: Sequence[Trial]) -> list[str]:
    return [name for name in vars(Sampler()) if len({getattr(trial.sampler, name) for trial in trials}) > 1]


def effects(trials: Sequence[Trial]) -> dict[str, float]:
    """Each varied setting's rank correlation with the score on the first block, which every trial saw."""
    scored = [trial for trial in trials if trial.curve]
    scores = [trial.curve[0] for trial in scored]
    correlations = {}
    for name in varied_settings(scored):
        values = [getattr(trial.sampler, name) for trial in scored]
        if None not in values:
            correlations[name] = float(stats.spearmanr(values, scores)[0]) if len(set(scores)) > 1 else 0.0
    return dict(sorted(correlations.items(), key=lambda item: -abs(item[1])))
