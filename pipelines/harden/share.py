"""How much say the verifier's head gets beside the head that learnt the user's labels."""

import numpy as np
from sklearn.metrics import roc_auc_score

from genes_core.training.heads import blend
from pipelines.harden.threshold import margins

# Past the last of these, a model gains little more elsewhere, and soon loses the user's labels.
SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
ALLOWED_LOSS = 0.01  # of AUC


def choose_share(heads: np.ndarray, baseline: np.ndarray, is_positive: np.ndarray, positive: int) -> float:
    """From outputs on the validation rows: the largest share that they allow, or else the smallest."""

    def auc(outputs: np.ndarray) -> float:
        return roc_auc_score(is_positive, margins(outputs, positive))

    least = auc(baseline) - ALLOWED_LOSS
    return max((share for share in SHARES if auc(blend(heads, share)) >= least), default=SHARES[0])
