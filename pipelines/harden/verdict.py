"""Which model is handed over. Validation rows and their neighbours decide, and test sets never do."""

import math
from dataclasses import dataclass

from genes_core.intervals import Estimate
from genes_core.settings import Calibration
from pipelines.harden.choice import is_affordable


@dataclass(frozen=True)
class Verdict:
    helped: bool
    reason: str


def decide(
    auc_gain: Estimate,
    f1_gain: Estimate,
    neighbour_gain: Estimate | None,
    verifier: Calibration,
    any_loss: bool = False,
) -> Verdict:
    """`any_loss`: the user has named the verifier's share, and so accepts what that costs."""
    change = f"AUC changes by {100 * auc_gain.value:+.1f} points and macro-F1 by {100 * f1_gain.value:+.1f}"
    if not (any_loss or is_affordable(auc_gain.value, f1_gain.value)):
        return Verdict(False, f"on the validation rows, {change}")
    if auc_gain.low > 0:
        return Verdict(True, "it ranks the validation rows better")
    if not _beats_chance(verifier):
        return Verdict(False, "the verifier cannot tell your labels apart (prompt.definitions can help)")
    if not neighbour_gain or neighbour_gain.low <= 0:
        return Verdict(False, "it is no better on the validation rows or on their neighbours")
    return Verdict(True, f"it is right on more neighbours of the validation rows. On the rows, {change}")


def _beats_chance(verifier: Calibration) -> bool:
    """By two standard errors of a blind guess's AUC, and half of one for the choice among wordings."""
    return (verifier.auc or 0) > 0.5 + 2.5 / math.sqrt(3 * max(verifier.rows, 1))
