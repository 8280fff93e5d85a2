"""Every 95% interval that GENES gives.

Along a `draws` axis, position 0 is a statistic of the data as it is, and the rest are of resamples.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

LEVEL = 0.95
UPPER = (1 + LEVEL) / 2  # the quantile at an interval's upper end
Z = NormalDist().inv_cdf(UPPER)
MAX_CELLS = 4_000_000  # of one block of resampling weights


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


def share(hits: ArrayLike) -> Estimate:
    """The share of true values, with Wilson's interval. There must be at least one value."""
    return _wilson(int(np.count_nonzero(hits)) / np.size(hits), np.size(hits))


def clustered_share(hits: ArrayLike, tries: ArrayLike) -> Estimate:
    """From each cluster's counts. Tries that go together count as fewer, by Kish's design effect."""
    hit, tried = np.asarray(hits, float), np.asarray(tries, float)
    if not tried.sum():
        return Estimate(0.0, 0.0, 1.0)
    value = float(hit.sum() / tried.sum())
    variance = float(np.sum((hit - value * tried) ** 2) / tried.sum() ** 2)
    count = value * (1 - value) / variance if variance > 1e-12 else len(tried)
    return _wilson(value, min(count, float(tried.sum())))


def _wilson(value: float, count: float) -> Estimate:
    pull = Z**2 / count
    centre, half = value + pull / 2, Z * math.sqrt((value * (1 - value) + pull / 4) / count)
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return Estimate(value, max(0.0, min(value, low)), min(1.0, max(value, high)))


def mean(values: ArrayLike) -> Estimate:
    """With Student's interval."""
    from scipy.special import stdtrit

    sample = np.asarray(values, float)
    value, count = float(sample.mean()), len(sample)
    half = float(stdtrit(count - 1, UPPER) * sample.std(ddof=1)) / math.sqrt(count) if count > 1 else 0.0
    return Estimate(value, value - half, value + half)


def paired_difference(ours: ArrayLike, theirs: ArrayLike) -> Estimate:
    """Our mean less theirs, on the same rows.

    Booleans get Agresti and Min's interval, since a bootstrap calls three wins and no losses a sure gain.
    """
    changes = np.asarray(ours, float) - np.asarray(theirs, float)
    if np.asarray(ours).dtype != bool:
        return mean(changes)
    rows, wins, losses = len(changes) + 2, int(np.sum(changes > 0)) + 0.5, int(np.sum(changes < 0)) + 0.5
    centre, half = (wins - losses) / rows, Z * math.sqrt(wins + losses - (wins - losses) ** 2 / rows) / rows
    return Estimate(float(changes.mean()), max(centre - half, -1.0), min(centre + half, 1.0))


def bootstrap(statistic: Callable[[np.ndarray], float], size: int, resamples: int = 1000) -> Estimate | None:
    """`statistic` takes positions among `size` rows. One that scores two models there is a paired test."""
    rng = np.random.default_rng(0)
    resampled = (statistic(rng.integers(size, size=size)) for _ in range(resamples))
    return from_draws(np.array([statistic(np.arange(size)), *resampled]))


def draw_weights(size: int, resamples: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Blocks [size, some draws] of how often each row is drawn, to work out many draws at once."""
    yield np.ones((size, 1), np.float32)
    step = max(1, MAX_CELLS // size)
    for start in range(0, resamples, step):
        draws = min(step, resamples - start)
        cells = rng.integers(size, size=(size, draws)) * draws + np.arange(draws)
        yield np.bincount(cells.ravel(), minlength=size * draws).reshape(size, draws).astype(np.float32)


def from_draws(draws: np.ndarray) -> Estimate | None:
    """The percentile interval, or None where the statistic is undefined (NaN)."""
    if np.isnan(draws[0]):
        return None
    low, high = np.nanquantile(draws[1:], [(1 - LEVEL) / 2, UPPER])
    return Estimate(float(draws[0]), float(low), float(high))


def joint(draws: np.ndarray) -> list[Estimate]:
    """Intervals for [statistics, draws] that hold all at once (max-t), so the best cannot win by luck."""
    observed, spread = draws[:, 0], draws[:, 1:].std(axis=1)
    errors = np.abs(draws[:, 1:] - observed[:, None]) / np.maximum(spread, 1e-9)[:, None]
    margins = np.quantile(errors.max(axis=0), LEVEL) * spread
    return [Estimate(*row) for row in np.c_[observed, observed - margins, observed + margins].tolist()]
