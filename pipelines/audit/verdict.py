"""Whether the counterfactuals help, and which mix to use. Only validation scores come in here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from genes_core.intervals import joint
from pipelines.audit.arms import BASELINES, Arm


def decide(arms: Sequence[Arm], macro_f1: np.ndarray) -> dict[str, Any]:
    """The verdict on each set of counterfactuals and on all, from validation macro-F1 [arms, draws].

    A set helps if one of its mixes beats both baselines. Failing that, it hurts if adding all of it, with
    class weights or without, loses to the better baseline.
    """
    scores = {arm.name: draws for arm, draws in zip(arms, macro_f1, strict=True)}
    baseline = max(BASELINES, key=lambda name: scores[name][0])
    mixes = [arm for arm in arms if arm.counterfactuals and not arm.edit_type]
    differences = {(m.name, b): scores[m.name] - scores[b] for m in mixes for b in BASELINES}
    changes = dict(zip(differences, joint(np.array(list(differences.values()))), strict=True))

    def helps(arm: Arm) -> bool:
        return all(changes[arm.name, name].low > 0 for name in BASELINES)

    def best(candidates: Sequence[Arm]) -> Arm:
        return max(candidates, key=lambda arm: (helps(arm), scores[arm.name][0]))

    def judge(candidates: Sequence[Arm]) -> dict[str, Any]:
        winner = best(candidates)
        all_added = best([arm for arm in candidates if arm.mode == "added" and not arm.parent])
        hurts = changes[all_added.name, baseline].high < 0
        result = "helps" if helps(winner) else "hurts" if hurts else "no evidence"
        evidence = all_added if result == "hurts" else winner
        return {
            "result": result,
            "use": winner.name if result == "helps" else baseline,
            "best_mix": winner.name,
            "evidence": {"arm": evidence.name, **vars(changes[evidence.name, baseline])},
        }

    sets = dict.fromkeys(arm.counterfactuals for arm in mixes)
    return {
        **judge(mixes),
        "baseline": baseline,
        "sets": {name: judge([arm for arm in mixes if arm.counterfactuals == name]) for name in sets},
    }
