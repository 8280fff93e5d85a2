from itertools import chain

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core.training import Examples, split
from genes_core.training.examples import shuffled_batches

quick = settings(max_examples=40, derandomize=True, deadline=None)
pairs_of_each_source = st.lists(st.integers(0, 5), min_size=40, max_size=70)


def grouped(pairs):
    """Sources first. Each one's first pair has the text of the next source."""
    rows = [(f"text {n}", n % 2, n) for n in range(len(pairs))]
    for n, count in enumerate(pairs):
        rows += [(f"edit {n} {k}" if k else f"text {n + 1}", 1 - n % 2, n) for k in range(count)]
    texts, class_ids, groups = zip(*rows, strict=True)
    return Examples.of(texts, class_ids, "ab", groups=groups)


@quick
@given(pairs_of_each_source, st.integers(0, 9))
def test_no_group_and_no_text_is_on_both_sides(pairs, seed):
    train, test = split(grouped(pairs), 0.1, seed)
    assert not set(train.keys) & set(test.keys)
    assert not set(train.texts) & set(test.texts)
    for side in (train, test):
        assert side.sources().texts == [f"text {key}" for key in side.sources().keys]


@quick
@given(pairs_of_each_source, st.integers(1, 20))
def test_an_epoch_has_every_group_once_and_whole(pairs, size):
    examples = grouped(pairs)
    lengths = [len(text) for text in examples.texts]
    batches = shuffled_batches(examples.groups(), lengths, size, np.random.default_rng(0))
    assert sorted(chain(*batches)) == sorted(examples.groups())
    assert all(sum(map(len, batch[:-1])) < size for batch in batches)
