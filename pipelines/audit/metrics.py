"""Classification metrics under a paired bootstrap, as array operations over all resamples at once.

Along a `draws` axis, position 0 is the data as it is and the rest are resamples.
"""

from typing import Any

import numpy as np
from scipy.stats import binom

from genes_core.intervals import draw_weights
from genes_core.measures.classification import class_f1

FALSE_POSITIVES = ("false_positives", "identity_false_positives")
METRICS = ("macro_f1", "positive_f1", "recall", "precision", "auc", *FALSE_POSITIVES)
MACRO_F1 = METRICS.index("macro_f1")


def measure(
    truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, positive: int, identity: np.ndarray
) -> np.ndarray:
    """[METRICS, draws] of one model, given the rows' weights [rows, draws]. NaN is undefined."""
    classes = probabilities.shape[1]
    predicted = probabilities.argmax(axis=1)
    is_true, is_predicted = truth == np.arange(classes)[:, None], predicted == np.arange(classes)[:, None]
    harmless, flagged = truth != positive, predicted == positive

    def count(masks: Any) -> np.ndarray:
        return (np.asarray(masks, dtype=np.float32) @ weights).astype(np.float64)

    hits, actual, guessed = np.split(count([*(is_true & is_predicted), *is_true, *is_predicted]), 3)
    alarms = count([harmless & flagged, harmless, harmless & flagged & identity, harmless & identity])
    f1 = 2 * hits / np.maximum(actual + guessed, 1)
    present = is_true.any(axis=1)
    if_positives = 1.0 if present[positive] else np.nan
    with np.errstate(invalid="ignore"):
        recall = hits[positive] / actual[positive]
        precision = hits[positive] / np.maximum(guessed[positive], 1)
        auc, rates = _auc(probabilities[:, positive], ~harmless, weights), alarms[::2] / alarms[1::2]
    macro = f1[present].mean(axis=0)
    return np.stack([macro, f1[positive] * if_positives, recall, precision * if_positives, auc, *rates])


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Over the labels that occur in `truth`."""
    return float(class_f1(truth, predicted, max(truth.max(), predicted.max()) + 1)[np.unique(truth)].mean())


def bootstrap(
    truth: np.ndarray,
    probabilities: np.ndarray,
    positive: int,
    identity: np.ndarray,
    seed_weights: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """[arms, METRICS, draws] from probabilities [arms, seeds, rows, classes].

    Every arm meets the same resampled rows and the same resampled seeds, so differences are paired.
    """
    blocks = [
        np.array([[measure(truth, fit, weights, positive, identity) for fit in arm] for arm in probabilities])
        for weights in draw_weights(len(truth), seed_weights.shape[1] - 1, rng)
    ]
    return np.einsum("asmd,sd->amd", np.concatenate(blocks, axis=-1), seed_weights) / len(seed_weights)


def mcnemar(right: np.ndarray, baseline_right: np.ndarray) -> dict[str, float]:
    """The exact test on [seeds, rows] of correctness: the median p, and mean counts of rows that differ."""
    gained, lost = (right & ~baseline_right).sum(axis=1), (~right & baseline_right).sum(axis=1)
    p = np.minimum(1, 2 * binom.cdf(np.minimum(gained, lost), gained + lost, 0.5))
    return {"p": float(np.median(p)), "gained": float(gained.mean()), "lost": float(lost.mean())}


def _auc(scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted share of (positive, negative) pairs in the right order; a tie is half."""
    negatives = np.flatnonzero(~is_positive)
    negatives = negatives[np.argsort(scores[negatives])]
    below = np.zeros((len(negatives) + 1, weights.shape[1]), np.float32)
    np.cumsum(weights[negatives], axis=0, out=below[1:])
    beaten = below[np.searchsorted(scores[negatives], scores[is_positive], "left")]
    beaten += below[np.searchsorted(scores[negatives], scores[is_positive], "right")]
    positives = weights[is_positive]
    wins = (positives * beaten).sum(axis=0, dtype=np.float64) / 2
    return wins / (positives.sum(axis=0, dtype=np.float64) * below[-1])
