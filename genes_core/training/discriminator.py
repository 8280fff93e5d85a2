"""Trains a discriminator from labelled texts, tests it and saves it."""

import time
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

from genes_core.errors import GenesError
from genes_core.labels import label_key
from genes_core.measures.classification import class_f1, require_better_than_chance
from genes_core.models.loading import mixed_precision
from genes_core.settings import Preset, Training
from genes_core.training.examples import MIN_ROWS_PER_LABEL, Examples, split
from genes_core.training.loop import Progress, fit
from genes_core.word_counts import WordCounts

MAX_LABELS = 100


@dataclass(frozen=True)
class TrainingReport:
    classes: tuple[str, ...]
    rows: int
    held_out_rows: int
    macro_f1: float
    f1: dict[str, float]
    seconds: float


def train_classifier(
    texts: Sequence[str],
    labels: Sequence[str],
    out: Path,
    *,
    base: str,
    training: Training,
    preset: Preset,
    seed: int,
    level: int = 0,
    groups: Sequence[Hashable] | None = None,
    confidences: Sequence[float | None] | None = None,
    progress: Progress | None = None,
) -> TrainingReport:
    """Rows of one group are a source, first, and its pairs. A confidence is the probability of a row's label.

    Only sources are tested on and have their words counted: the labels of pairs are a model's.
    """
    started = time.perf_counter()
    rows = [row for row, pair in enumerate(zip(texts, labels, strict=True)) if all(map(str.strip, pair))]
    classes = _classes([labels[row] for row in rows])
    index = {label_key(name): number for number, name in enumerate(classes)}
    examples = Examples.of(
        texts, [index.get(label_key(label), 0) for label in labels], classes, groups=groups
    )
    if confidences:
        examples.soften(confidences)
    train, held_out = split(examples.take(rows), training.held_out, seed, training.max_rows)
    classifier = fit(
        train, base=base, training=training, preset=preset, seed=seed, level=level, progress=progress
    )
    test, originals = held_out.sources(), train.sources()
    with mixed_precision():
        predicted = classifier.log_probs(test.texts).argmax(1)
    require_better_than_chance(test.class_ids, predicted, "Check the label column, or give it more rows.")
    classifier.model.save_pretrained(out)
    classifier.tokenizer.save_pretrained(out)
    WordCounts.of(originals.texts, originals.class_ids.tolist(), len(classes)).save(out)
    f1 = class_f1(test.class_ids, predicted, len(classes))
    return TrainingReport(
        classes=tuple(classes),
        rows=len(train),
        held_out_rows=len(test),
        macro_f1=float(f1.mean()),
        f1=dict(zip(classes, f1.tolist(), strict=True)),
        seconds=time.perf_counter() - started,
    )


def _classes(labels: Sequence[str]) -> list[str]:
    counts = Counter(map(label_key, labels))
    spelling = {label_key(label): label.strip() for label in reversed(labels)}
    if len(counts) < 2:
        raise GenesError("Training needs rows of at least two labels. Add some, or give a --discriminator.")
    if len(counts) > MAX_LABELS or max(map(len, counts)) > 100:
        raise GenesError(f"The label column holds {len(counts)} values that look like no labels. Check it.")
    key, fewest = counts.most_common()[-1]
    if fewest < MIN_ROWS_PER_LABEL:
        named = f"{spelling[key]!r}" if len(key) <= 30 else "one"
        raise GenesError(
            f"Training needs {MIN_ROWS_PER_LABEL} rows of each label, and {named} has {fewest}. "
            "Add rows, or give a --discriminator."
        )
    return [spelling[key] for key in sorted(counts)]
