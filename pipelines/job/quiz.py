"""Whether a discriminator that the user named can tell the input's own labels apart."""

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
class Quiz:
    """Drawn on the driver, and given where the models are loaded."""

    texts: list[str]
    answers: list[int]  # the discriminator's class for each text's label

    def give(self, predict: Callable[[Sequence[str]], Sequence[int]]) -> None:
        require_better_than_chance(np.array(self.answers), np.array(predict(self.texts)), _ADVICE)


def draw_quiz(
    survey: Survey, labels: Labels, seed: int, most: int = MOST_ROWS, least: int = LEAST_ROWS_OF_A_CLASS
) -> Quiz | None:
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
    quiz, seen = Quiz([], []), Counter[int]()
    for row in survey.rows():
        if row.label in class_of:
            index = class_of[row.label]
            if (index, seen[index]) in drawn and row.text.strip():
                quiz.texts.append(row.text[:MAX_TEXT_CHARACTERS])
                quiz.answers.append(index)
            seen[index] += 1
    return quiz if len(_large_enough(Counter(quiz.answers), least)) >= 2 else None


def _large_enough(sizes: Counter[int], least: int) -> list[int]:
    return [index for index, size in sizes.most_common() if size >= least]
