"""A balanced sample of the input, to test a named discriminator on or to calibrate the verifier."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from genes_core.labels import Labels
from genes_core.measures.classification import require_better_than_chance
from genes_core.records import MAX_TEXT_CHARACTERS
from pipelines.tables.survey import Survey

MOST_ROWS = 200
LEAST_ROWS_OF_A_CLASS = 20

_ADVICE = (
    "Check --label-column and label_map, name another discriminator, "
    "or leave it out to train one from the input."
)


@dataclass(frozen=True)
class LabelledSample:
    """Drawn on the driver, and used where the models are loaded."""

    texts: list[str]
    class_ids: list[int]  # the discriminator's class for each text's label

    def check_discriminator(self, predict: Callable[[Sequence[str]], Sequence[int]]) -> None:
        require_better_than_chance(np.array(self.class_ids), np.array(predict(self.texts)), _ADVICE)


def balanced_sample(
    survey: Survey, labels: Labels, seed: int, most: int = MOST_ROWS, least: int = LEAST_ROWS_OF_A_CLASS
) -> LabelledSample | None:
    """A seeded sample with an equal share for each common class. None if there are too few rows to tell."""
    class_of = {label: labels.index(label) for label in survey.labels}
    sizes: Counter[int] = Counter()
    for label, index in class_of.items():
        sizes[index] += survey.label_counts[label]
    common = _large_enough(sizes, least)[: most // LEAST_ROWS_OF_A_CLASS]
    if len(common) < 2 or survey.is_predicted:
        return None
    generator = random.Random(seed)
    drawn = {
        (index, place)
        for index in common
        for place in generator.sample(range(sizes[index]), min(sizes[index], most // len(common)))
    }
    sample, seen = LabelledSample([], []), Counter[int]()
    for row in survey.rows():
        if row.label in class_of:
            index = class_of[row.label]
            if (index, seen[index]) in drawn and row.text.strip():
                sample.texts.append(row.text[:MAX_TEXT_CHARACTERS])
                sample.class_ids.append(index)
            seen[index] += 1
    return sample if len(_large_enough(Counter(sample.class_ids), least)) >= 2 else None


def _large_enough(sizes: Counter[int], least: int) -> list[int]:
    return [index for index, size in sizes.most_common() if size >= least]
