"""Which model is handed over. Validation rows and their neighbours decide, and test sets never do."""

from dataclasses import dataclass

from genes_core.intervals import Estimate
from pipelines.harden.share import ALLOWED_LOSS

LEAST_VERIFIER_AUC = 0.58  # chance can give this much on the rows that measure it


@dataclass(frozen=True)
class Verdict:
    helped: bool
    reason: str


def decide(
    auc_gain: Estimate, neighbour_gain: Estimate | None, verifier_auc: float | None, any_loss: bool = False
) -> Verdict:
    """`any_loss`: the user has named the verifier's share, and so accepts what that costs."""
    if auc_gain.low > 0:
        return Verdict(True, "it ranks the validation rows better")
    cost = f"{-100 * auc_gain.value:.1f} points of AUC"
    if auc_gain.value < -ALLOWED_LOSS and not any_loss:
        return Verdict(False, f"it cost {cost} on the validation rows")
    if (verifier_auc or 0) < LEAST_VERIFIER_AUC:
        return Verdict(False, "the verifier cannot tell your labels apart, so set prompt.definitions")
    if not neighbour_gain or neighbour_gain.low <= 0:
        return Verdict(False, "it is no better on the validation rows or on their neighbours")
    price = f"costs {cost} on the rows" if auc_gain.value < -0.0005 else "holds its own on the rows"
    return Verdict(True, f"it is right on more neighbours of the validation rows, and {price}")
