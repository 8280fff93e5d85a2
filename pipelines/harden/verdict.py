"""Which model is handed over. Validation rows and their neighbours decide, and test sets never do."""

from dataclasses import dataclass

from genes_core.intervals import Estimate

LEAST_VERIFIER_AUC = 0.58  # chance can give this much on the rows that measure it
SURE_LOSS, LIKELY_LOSS = 0.005, 0.03  # of AUC: the most that the interval, and the figure itself, may show


@dataclass(frozen=True)
class Verdict:
    helped: bool
    reason: str


def decide(auc_gain: Estimate, neighbour_gain: Estimate | None, verifier_auc: float | None) -> Verdict:
    if auc_gain.low > 0:
        return Verdict(True, "it ranks the validation rows better")
    if auc_gain.high < -SURE_LOSS or auc_gain.value < -LIKELY_LOSS:
        return Verdict(False, f"it cost {-100 * auc_gain.value:.1f} points of AUC on the validation rows")
    if (verifier_auc or 0) < LEAST_VERIFIER_AUC:
        return Verdict(False, "the verifier cannot tell your labels apart, so set prompt.definitions")
    if not neighbour_gain or neighbour_gain.low <= 0:
        return Verdict(False, "it is no better on the validation rows or on their neighbours")
    return Verdict(
        True, "it is right on more neighbours of the validation rows, and holds its own on the rows"
    )
