"""Each model's figures on each set, with intervals. All models meet the same resampled rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from genes_core.intervals import Estimate, draw_weights, from_draws, paired_difference, share
from genes_core.labels import class_index
from genes_core.records import Pair
from genes_core.text.identities import groups_named
from pipelines.audit import metrics
from pipelines.audit.study import GROUP
from pipelines.harden.threshold import margins

BASELINE, HARDENED, PRESENT = "baseline", "hardened", "present"
ALL = "all"
METRICS = (*metrics.METRICS, "recall_at_equal_false_positives", "identity_false_positives_at_equal_recall")
RESAMPLES = 1000
LEAST_ROWS_OF_AN_IDENTITY = 10

Predictions = Mapping[str, np.ndarray]  # each model's log-probabilities, [rows, classes]


@dataclass(frozen=True)
class Comparison:
    rows: int
    models: dict[str, Estimate]
    gains: dict[str, Estimate]  # of the hardened model over each other one


def compare_on_set(rows: pd.DataFrame, predictions: Predictions, positive: int) -> dict[str, Comparison]:
    """By metric, leaving out those that the set's labels leave undefined."""
    truth = rows["label"].to_numpy()
    identity = np.array([bool(groups_named(text)) for text in rows["text"]])
    blocks = defaultdict(list)
    for weights in draw_weights(len(truth), RESAMPLES, np.random.default_rng(0)):
        kinds = np.array([truth == positive, truth != positive, (truth != positive) & identity])
        flagged = (kinds & (predictions[BASELINE].argmax(1) == positive)) @ weights
        for model, log_probs in predictions.items():
            usual = metrics.measure(truth, np.exp(log_probs), weights, positive, identity)
            blocks[model].append([*usual, *_at_equal(margins(log_probs, positive), kinds, weights, flagged)])
    draws = {model: np.concatenate(own, axis=1) for model, own in blocks.items()}

    def estimates(by_model: Mapping[str, np.ndarray], metric: int) -> dict[str, Estimate]:
        return {model: found for model, own in by_model.items() if (found := from_draws(own[metric]))}

    gains = {model: draws[HARDENED] - own for model, own in draws.items() if model != HARDENED}
    return {
        name: Comparison(len(truth), models, estimates(gains, metric))
        for metric, name in enumerate(METRICS)
        if (models := estimates(draws, metric))
    }


def _at_equal(scores: np.ndarray, kinds: np.ndarray, weights: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """The best recall with no more false positives than the baseline has, and the fewest false positives on
    mentions of identities with no less recall.

    `kinds` marks positive rows, the others, and those others that name a group. `flagged` is [kinds, draws].
    """
    order = np.argsort(-scores)
    cuts = np.r_[True, np.diff(scores[order]) < 0, True]  # no threshold parts equal scores
    totals = np.cumsum(kinds[:, order, None] * weights[order], axis=1)
    hits, alarms, identity_alarms = np.pad(totals, ((0, 0), (1, 0), (0, 0)))[:, cuts]
    with np.errstate(invalid="ignore"):
        has_both = (hits[-1] / hits[-1]) * (alarms[-1] / alarms[-1])
        return has_both * [
            np.where(alarms <= flagged[1], hits, 0).max(0) / hits[-1],
            np.where(hits >= flagged[0], identity_alarms, np.inf).min(0) / identity_alarms[-1],
        ]


def compare_by_identity(rows: pd.DataFrame, predictions: Predictions, positive: int) -> dict[str, Comparison]:
    """False positives, by a set's group columns or else by the groups that its texts name."""
    columns = [column for column in rows if column.startswith(GROUP)]
    names = rows[columns].to_numpy().tolist() if columns else map(groups_named, rows["text"])
    places = defaultdict(list)
    for place, (own, label) in enumerate(zip(names, rows["label"], strict=True)):
        for name in filter(None, own if label != positive else ()):
            places[name].append(place)
    return {
        name: _shares({model: own[found].argmax(1) == positive for model, own in predictions.items()})
        for name, found in sorted(places.items())
        if len(found) >= LEAST_ROWS_OF_AN_IDENTITY
    }


def compare_by_kind(
    pairs: Sequence[Pair], predictions: Predictions, classes: Sequence[str]
) -> dict[str, Comparison]:
    """How often each model gives a neighbour the verifier's label."""
    truth = np.array([class_index(pair.label, classes) for pair in pairs])
    kinds = np.array([pair.kind for pair in pairs])
    chosen = {ALL: np.ones(len(pairs), bool)} | {str(kind): kinds == kind for kind in np.unique(kinds)}
    return {
        kind: _shares({model: (own.argmax(1) == truth)[rows] for model, own in predictions.items()})
        for kind, rows in chosen.items()
        if rows.any()
    }


def _shares(hits: Mapping[str, np.ndarray]) -> Comparison:
    return Comparison(
        len(hits[BASELINE]),
        {model: share(own) for model, own in hits.items()},
        {model: paired_difference(hits[HARDENED], own) for model, own in hits.items() if model != HARDENED},
    )
