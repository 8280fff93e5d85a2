"""What the validation rows decide: the verifier's share of the hardened model, and each model's threshold."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from genes_core.training.heads import blend
from pipelines.audit.metrics import macro_f1
from pipelines.harden.threshold import margins, shifted, threshold_for

# Past the last of these, a model gains little more elsewhere, and soon loses the user's labels.
SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
AUC_LOSS, F1_LOSS = 0.02, 0.01
RAISES = np.linspace(0, 2, 21)  # of a threshold, in log-odds, over the lowest that the rate allows


@dataclass(frozen=True)
class Tested:
    """Texts' classes, and the two heads' outputs on them."""

    truth: np.ndarray
    heads: np.ndarray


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
    rows: Tested,
    neighbours: Tested | None,
    positive: int,
    rate: float | None = None,
    share: float | None = None,
) -> Choice:
    """Of the choices that the rows can afford, the best on their neighbours, which stand for other text."""
    is_positive = rows.truth == positive

    def lowest_threshold(outputs: np.ndarray) -> float:
        return threshold_for(allowed, margins(outputs, positive), is_positive)

    def figures(log_probs: np.ndarray) -> np.ndarray:
        auc = roc_auc_score(is_positive, log_probs[:, positive])
        return np.array([auc, macro_f1(rows.truth, log_probs.argmax(1))])

    def predicted(tested: Tested, choice: Choice) -> np.ndarray:
        return shifted(blend(tested.heads, choice.share), positive, choice.threshold)

    def merit(choice: Choice) -> tuple[float, ...]:
        f1 = macro_f1(neighbours.truth, predicted(neighbours, choice).argmax(1)) if neighbours else 0
        return f1, choice.share, -abs(choice.threshold)

    allowed = float(np.mean(margins(baseline, positive)[~is_positive] > 0)) if rate is None else rate
    first = 0.0 if rate is None else lowest_threshold(baseline)
    choices = [
        Choice(one, allowed, first, lowest_threshold(blend(rows.heads, one)) + float(more))
        for one in (SHARES if share is None else [share])
        for more in (RAISES if rate is None else [0])
    ]
    before = figures(shifted(baseline, positive, first))
    affordable = [one for one in choices if is_affordable(*figures(predicted(rows, one)) - before)]
    return max(affordable, key=merit, default=choices[0])
