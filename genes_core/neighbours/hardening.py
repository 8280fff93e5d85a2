"""Trains a classifier on labelled rows and on pairs with soft labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genes_core.labels import class_index
from genes_core.models.classifier import Classifier
from genes_core.records import Pair, Row
from genes_core.settings import Settings
from genes_core.training import Examples, fit
from genes_core.training.loop import CPU_MAX_EPOCHS, Progress

CPU_ROWS_SEEN = 16_000


def fit_with_neighbours(
    rows: Sequence[Row],
    pairs: Sequence[Pair],
    classes: Sequence[str],
    base: str,
    settings: Settings,
    progress: Progress | None = None,
) -> Classifier:
    """With no pairs, this is the class-weighted baseline."""
    training = settings.training
    if pairs:
        size = len(rows) + len(pairs)
        # The preset would cut the epochs as neighbours are added. They are short, so more fit in a batch.
        epochs = min(CPU_MAX_EPOCHS, max(1, CPU_ROWS_SEEN / size)) if settings.preset == "cpu" else None
        training = replace(training, epochs=training.epochs or epochs, batch_size=2 * training.batch_size)
    return fit(
        examples_of(rows, pairs, classes),
        base=base,
        training=training,
        preset=settings.preset,
        seed=settings.seed,
        balance=False,
        progress=progress,
    )


def examples_of(rows: Sequence[Row], pairs: Sequence[Pair], classes: Sequence[str]) -> Examples:
    """Class weights are for the rows alone: on a soft label, they would undo the verifier's calibration."""
    both: list[Row | Pair] = [*rows, *pairs]
    class_ids = np.array([class_index(one.label, classes) for one in both])
    own = class_ids[: len(rows)]
    weights = np.r_[len(rows) / len(classes) / np.bincount(own)[own], np.ones(len(pairs))]
    examples = Examples.of(
        [one.text for one in both],
        class_ids,
        classes,
        weights=weights,
        # A batch is as wide as its longest text, so a short neighbour goes with its siblings alone.
        groups=[*(row.id for row in rows), *(_group(pair) for pair in pairs)],
    )
    examples.soften([*(None for _ in rows), *(pair.p_verified for pair in pairs)])
    return examples


def _group(pair: Pair) -> object:
    return pair.id if 2 * len(pair.text) > len(pair.source_text) else (pair.id, "short")
