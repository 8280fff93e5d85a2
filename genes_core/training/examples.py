"""What a classifier learns from, and how that is split and batched with each group kept whole."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from genes_core.errors import GenesError

MIN_ROWS_PER_LABEL = 10
BATCHES_SORTED_TOGETHER = 20

Group = list[int]  # the rows of a source and its pairs, the source first


@dataclass(frozen=True)
class Examples:
    classes: tuple[str, ...]
    texts: list[str]
    targets: np.ndarray  # [rows, heads * classes] probabilities, or zeros where a head has no label for a row
    weights: np.ndarray  # [rows] in the loss
    keys: list[Hashable]  # rows with one key are a group, and the first of them is its source

    @classmethod
    def of(
        cls,
        texts: Iterable[str],
        targets: Sequence[int] | np.ndarray,
        classes: Sequence[str],
        *,
        weights: Sequence[float] | np.ndarray | None = None,
        groups: Iterable[Hashable] | None = None,
    ) -> "Examples":
        """`targets` holds each row's class index, or each row's probability of every class."""
        texts, given = list(texts), np.asarray(targets)
        return cls(
            tuple(classes),
            texts,
            np.eye(len(classes))[given.astype(int)] if given.ndim == 1 else given,
            np.ones(len(texts)) if weights is None else np.asarray(weights),
            list(range(len(texts)) if groups is None else groups),
        )

    def __len__(self) -> int:
        return len(self.texts)

    def soften(self, confidences: Sequence[float | None]) -> None:
        """What a row's own label does not get is shared among the other labels."""
        own = np.array([1.0 if value is None else value for value in confidences])[:, None]
        self.targets[:] = np.where(self.targets, own, (1 - own) / (len(self.classes) - 1))

    def take(self, rows: list[int]) -> "Examples":
        texts, keys = [self.texts[row] for row in rows], [self.keys[row] for row in rows]
        return Examples(self.classes, texts, self.targets[rows], self.weights[rows], keys)

    @property
    def heads(self) -> int:
        return self.targets.shape[1] // len(self.classes)

    @property
    def class_ids(self) -> np.ndarray:
        return self.targets.argmax(1)

    def groups(self) -> list[Group]:
        by_key: dict[Hashable, Group] = {}
        for row, key in enumerate(self.keys):
            by_key.setdefault(key, []).append(row)
        return list(by_key.values())

    def sources(self) -> "Examples":
        return self.take([group[0] for group in self.groups()])


def split(
    examples: Examples, held_out: float, seed: int, max_sources: int | None = None
) -> tuple[Examples, Examples]:
    """Groups to train on and groups to test on: stratified by source, and with no text on both sides."""
    groups, sources = examples.groups(), examples.sources()
    order = np.random.default_rng(seed).permutation(len(groups))
    share = min(1.0, (max_sources or len(groups)) / len(groups))
    chosen: list[Group] = []
    held_out_texts: set[str] = set()
    for class_id in np.unique(sources.class_ids):
        ours = order[sources.class_ids[order] == class_id]
        ours = ours[: max(MIN_ROWS_PER_LABEL, round(share * len(ours)))]
        # A test of a handful of rows could not tell skill from luck.
        count = max(round(held_out * len(ours)), min(20, len(ours) // 2))
        held_out_texts.update(sources.texts[number] for number in ours[:count])
        chosen += [groups[number] for number in ours]
    texts = examples.texts
    test = examples.take([row for group in chosen if texts[group[0]] in held_out_texts for row in group])
    seen = set(test.texts)
    train = examples.take(
        [row for group in chosen if texts[group[0]] not in seen for row in group if texts[row] not in seen]
    )
    if set(train.class_ids) < set(sources.class_ids):
        raise GenesError("A label has too few different texts to train on. Add rows that are not repeats.")
    return train, test


def shuffled_batches(
    groups: Sequence[Group], lengths: Sequence[int], size: int, rng: np.random.Generator
) -> list[list[Group]]:
    """One epoch. Each batch holds texts of similar lengths, so that little is padding."""
    batches: list[list[Group]] = []
    shuffled = [groups[number] for number in rng.permutation(len(groups)).tolist()]
    for pool in packed(shuffled, size * BATCHES_SORTED_TOGETHER):
        batches += packed(sorted(pool, key=lambda group: max(lengths[row] for row in group)), size)
    return [batches[number] for number in rng.permutation(len(batches))]


def packed(groups: Iterable[Group], size: int) -> Iterator[list[Group]]:
    """Whole groups, in order, in lots that end once they hold `size` rows."""
    lot: list[Group] = []
    rows = 0
    for group in groups:
        lot.append(group)
        rows += len(group)
        if rows >= size:
            yield lot
            lot, rows = [], 0
    if lot:
        yield lot
