"""A classifier flags a text when the positive label's margin is over a threshold."""

import math

import numpy as np


def margins(log_probs: np.ndarray, positive: int) -> np.ndarray:
    """How far the positive label is ahead of the best other one, in log-odds."""
    return log_probs[:, positive] - np.delete(log_probs, positive, axis=1).max(axis=1)


def threshold_for(rate: float, scores: np.ndarray, is_positive: np.ndarray) -> float:
    """Flags as many positive rows as it can, and at most `rate` of the others.

    It lies midway between two scores, so that rounding on other hardware changes no verdict.
    """
    others = np.sort(scores[~is_positive])[::-1]
    highest_passed = others[min(math.floor(rate * len(others) + 1e-9), len(others) - 1)]
    caught = scores[is_positive & (scores > highest_passed)]
    if not len(caught):
        return float(scores.max() + 1)
    return float((scores[scores < caught.min()].max() + caught.min()) / 2)


def shifted(log_probs: np.ndarray, positive: int, threshold: float) -> np.ndarray:
    """What the model gives once the threshold is taken off the positive label's bias."""
    logits = log_probs - threshold * (np.arange(log_probs.shape[1]) == positive)
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
