"""Whether the counterfactuals help, and which mix to use. Only validation scores choose a mix."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from genes_core.intervals import joint
from pipelines.audit.arms import BASELINES, Arm

Scores = Mapping[str, np.ndarray]  # each arm's draws of macro-F1


def decide(arms: Sequence[Arm], macro_f1: np.ndarray) -> dict[str, Any]:
    """The verdict on each set of counterfactuals and on all, from validation macro-F1 [arms, draws].

    A set helps if one of its mixes beats both baselines. Failing that, it hurts if adding all of it, with
    class weights or without, loses to the better baseline.
    """
    scores = {arm.name: draws for arm, draws in zip(arms, macro_f1, strict=True)}
    mixes = [arm for arm in arms if arm.counterfactuals and not arm.edit_type]
    found = _against_baselines([arm.name for arm in mixes], scores)

    def best(candidates: Sequence[Arm]) -> str:
        return max(
            (arm.name for arm in candidates), key=lambda n: (found[n]["result"] == "helps", scores[n][0])
        )

    def judge(candidates: Sequence[Arm]) -> dict[str, Any]:
        winner = best(candidates)
        helps = found[winner]["result"] == "helps"
        tested = winner if helps else best([a for a in candidates if a.mode == "added" and not a.parent])
        shown = found[tested]
        return shown | {"use": winner if helps else shown["baseline"], "best_mix": winner, "tested": tested}

    sets = {
        arm.counterfactuals: [m for m in mixes if m.counterfactuals == arm.counterfactuals] for arm in mixes
    }
    return judge(mixes) | {"sets": {name: judge(own) for name, own in sets.items()}}


def confirm(verdict: Mapping[str, Any], arms: Sequence[str], macro_f1: np.ndarray) -> dict[str, Any]:
    """The verdict of test sets on the mix that validation named, and on each set's."""
    scores = dict(zip(arms, macro_f1, strict=True))
    found = _against_baselines([one["tested"] for one in (verdict, *verdict["sets"].values())], scores)
    sets = {name: found[one["tested"]] for name, one in verdict["sets"].items()}
    return found[verdict["tested"]] | {"sets": sets}


def _against_baselines(mixes: Sequence[str], scores: Scores) -> dict[str, dict[str, Any]]:
    baseline = max(BASELINES, key=lambda name: scores[name][0])
    differences = {(mix, name): scores[mix] - scores[name] for mix in mixes for name in BASELINES}
    changes = dict(zip(differences, joint(np.array(list(differences.values()))), strict=True))
    found = {}
    for mix in mixes:
        change, helps = changes[mix, baseline], all(changes[mix, name].low > 0 for name in BASELINES)
        result = "helps" if helps else "hurts" if change.high < 0 else "no evidence"
        found[mix] = {"result": result, "baseline": baseline, "evidence": {"arm": mix, **vars(change)}}
    return found
