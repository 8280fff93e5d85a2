"""Trains a classifier on labelled rows, and a second head of it on neighbours with soft labels.

A verifier never means by a label quite what the user's labellers did. One head would have to split the
difference, so each gets its own.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genes_core.labels import class_index
from genes_core.models.classifier import Classifier
from genes_core.neighbours.kinds import KINDS
from genes_core.records import Pair, Row
from genes_core.settings import Settings
from genes_core.training import Examples, fit
from genes_core.training.loop import CPU_MAX_EPOCHS, Progress

CPU_ROWS_SEEN = 14_000
UNCHANGED_MEANING = ("sentence", "typo")
PASSES = 2  # over the neighbours for each one over the rows, which the baseline has learnt already


def fit_with_neighbours(
    rows: Sequence[Row],
    pairs: Sequence[Pair] | None,
    classes: Sequence[str],
    base: str,
    settings: Settings,
    progress: Progress | None = None,
) -> Classifier:
    """With None for pairs, this is the class-weighted baseline. Otherwise `base` should be that baseline."""
    training = settings.training
    if pairs is not None:
        size = len(rows) + PASSES * len(pairs)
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


def examples_of(rows: Sequence[Row], pairs: Sequence[Pair] | None, classes: Sequence[str]) -> Examples:
    """Class weights are for the rows alone: on a soft label, they would undo the verifier's calibration."""
    class_ids = np.array([class_index(row.label, classes) for row in rows])
    weights = len(rows) / len(classes) / np.bincount(class_ids)[class_ids]
    own = Examples.of([row.text for row in rows], class_ids, classes, weights=weights)
    if pairs is None:
        return own
    soft = Examples.of([p.text for p in pairs], [class_index(p.label, classes) for p in pairs], classes)
    soft.soften([pair.p_verified for pair in pairs])
    # A twin or a failure has the user's label on its side too, so it teaches both heads.
    is_agreed = np.array([pair.kind not in KINDS for pair in pairs])[:, None]
    # Shown only negations, say, the second head would learn every word's opposite.
    needs_rows = not any(pair.kind in UNCHANGED_MEANING for pair in pairs)
    targets = [[own.targets, needs_rows * own.targets], *PASSES * [[is_agreed * soft.targets, soft.targets]]]
    return Examples.of(
        own.texts + PASSES * soft.texts,
        np.block(targets),
        classes,
        weights=np.r_[weights, np.ones(PASSES * len(pairs))],
        groups=[*(row.id for row in rows), *(_group(pair, turn) for turn in range(PASSES) for pair in pairs)],
    )


def _group(pair: Pair, turn: int) -> object:
    """A batch is as wide as its longest text, so a short neighbour goes with its siblings alone."""
    is_short = 2 * len(pair.text) <= len(pair.source_text)
    return (pair.id, is_short, turn) if is_short or turn else pair.id
