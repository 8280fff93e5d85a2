import numpy as np
import pytest
import transformers
from torch import OutOfMemoryError

from genes_core import GenesError, Training
from genes_core.training import Examples, epochs_and_rate, fit
from genes_core.training.heads import blend, merge_heads
from tests.support.small_bert import write_small_bert

TEXTS = ["soup is awful", "soup is lovely"]


@pytest.fixture(scope="module")
def learn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    base = write_small_bert(folder, hidden_dropout_prob=0, attention_probs_dropout_prob=0)

    def learn(targets, weights=None, groups=None, epochs=40, **options):
        """The probability of the second class for each of TEXTS."""
        examples = Examples.of(TEXTS * (len(targets) // 2), targets, "ab", weights=weights, groups=groups)
        training = Training(epochs=epochs, learning_rate=0.005)
        classifier = fit(examples, base=base, training=training, preset="cpu", seed=0, **options)
        return np.exp(classifier.log_probs(TEXTS))[:, 1]

    return learn


def test_soft_targets_are_learnt(learn):
    assert learn([[0.8, 0.2], [0.3, 0.7]] * 16, balance=False) == pytest.approx([0.2, 0.7], abs=0.03)


def test_rows_and_classes_have_their_weights(learn):
    targets, weights = [0, 0, 1, 1] * 4, [1, 1, 3, 3] * 4
    assert learn(targets, weights, balance=False) == pytest.approx([0.75, 0.75], abs=0.03)
    assert learn(targets, weights, balance=True) == pytest.approx([0.5, 0.5], abs=0.03)


def test_two_heads_learn_labels_that_disagree_and_merge_into_their_blend(tmp_path):
    base = write_small_bert(tmp_path, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    examples = Examples.of(TEXTS * 16, np.eye(4)[[0, 1, 3, 2] * 8], "ab")
    training = Training(epochs=40, learning_rate=0.005)
    both = fit(examples, base=base, training=training, preset="cpu", seed=0, balance=False)
    outputs = both.log_probs(TEXTS)
    assert [blend(outputs, share).argmax(1).tolist() for share in (0, 1)] == [[0, 1], [1, 0]]
    merge_heads(both.model, 0.3)
    assert both.model.config.id2label == {0: "a", 1: "b"}
    assert np.diff(both.log_probs(TEXTS)) == pytest.approx(np.diff(blend(outputs, 0.3)), abs=1e-4)


def test_a_soft_label_does_not_teach_the_classes_that_it_says_nothing_of(tmp_path):
    base = write_small_bert(tmp_path, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    examples = Examples.of(TEXTS[:1] * 32, [0] * 24 + [1] * 8, "abc")
    examples.soften([0.5] * 24 + [None] * 8)
    training = Training(epochs=40, learning_rate=0.005)
    classifier = fit(examples, base=base, training=training, preset="cpu", seed=0, balance=False)
    assert np.exp(classifier.log_probs(TEXTS[:1]))[0] == pytest.approx([0.375, 0.625, 0], abs=0.05)


def test_a_base_that_knows_the_labels_in_another_order_keeps_what_it_knows(tmp_path):
    def learn(base, targets, classes, **training):
        examples = Examples.of(TEXTS * 16, targets * 16, classes)
        return fit(examples, base=base, training=Training(**training), preset="cpu", seed=0)

    first = learn(write_small_bert(tmp_path), [0, 1], "ba", epochs=20, learning_rate=0.005)
    first.model.save_pretrained(tmp_path)
    second = learn(str(tmp_path), [1, 0], "ab", epochs=1, learning_rate=0)
    assert second.log_probs(TEXTS).argmax(1).tolist() == [1, 0]


def test_out_of_memory_a_batch_goes_in_pieces_and_teaches_the_same(learn, monkeypatch):
    targets, forward = [[0.8, 0.2], [0.3, 0.7]] * 16, transformers.BertForSequenceClassification.forward
    whole, room = learn(targets, epochs=20), 5

    def cramped(model, input_ids, **inputs):
        if len(input_ids) > room:
            raise OutOfMemoryError
        return forward(model, input_ids, **inputs)

    monkeypatch.setattr(transformers.BertForSequenceClassification, "forward", cramped)
    assert learn(targets, epochs=20) == pytest.approx(whole, abs=0.02)
    room = 0
    with pytest.raises(GenesError, match="too little memory"):
        learn(targets)


def test_the_gpu_preset_takes_enough_steps_on_a_small_set():
    epochs, _ = epochs_and_rate(Training(), "gpu", 0, [20] * 160)
    assert epochs * 160 / Training().batch_size == 200
