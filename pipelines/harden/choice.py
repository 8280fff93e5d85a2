"""What the validation rows decide: the verifier's share of the hardened model, and each model's threshold."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from genes_core.training.heads import blend
from pipelines.audit.metrics import macro_f1
from pipelines.harden.threshold import margins, shifted, threshold_for

# Past the last of these, a model gains little more elsewhere, and soon loses the user's labels.
SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
AUC_LOSS = 0.01
F1_LOSS = 0.02  # on a few hundred rows, macro-F1 moves by this much by chance


@dataclass(frozen=True)
class Choice:
    share: float
    false_positive_rate: float
    baseline_threshold: float
    threshold: float


def is_affordable(auc_gain: float, f1_gain: float) -> bool:
    return auc_gain >= -AUC_LOSS and f1_gain >= -F1_LOSS


def choose(
    baseline: np.ndarray,
    heads: np.ndarray,
    truth: np.ndarray,
    positive: int,
    rate: float | None = None,
    share: float | None = None,
) -> Choice:
    """From both models' outputs. Unless it is given, the share is the largest that the rows can afford."""
    is_positive = truth == positive

    def threshold(outputs: np.ndarray) -> float:
        needed = threshold_for(allowed, margins(outputs, positive), is_positive)
        # Spare false positives are not spent: a low threshold costs far more on other text than here.
        return max(0.0, needed) if rate is None else needed

    def figures(outputs: np.ndarray, threshold: float) -> np.ndarray:
        log_probs = shifted(outputs, positive, threshold)
        auc = roc_auc_score(is_positive, log_probs[:, positive])
        return np.array([auc, macro_f1(truth, log_probs.argmax(1))])

    allowed = float(np.mean(margins(baseline, positive)[~is_positive] > 0)) if rate is None else rate
    first = 0.0 if rate is None else threshold(baseline)
    choices = [
        Choice(one, allowed, first, threshold(blend(heads, one)))
        for one in (SHARES if share is None else [share])
    ]
    before = figures(baseline, first)
    affordable = [c for c in choices if is_affordable(*figures(blend(heads, c.share), c.threshold) - before)]
    return affordable[-1] if affordable else choices[0]
