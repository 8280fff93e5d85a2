import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from genes_core import Attribute, GenesError, Training
from genes_core.hub import find_classifier
from genes_core.measures.bleu import bleu2
from genes_core.measures.classification import class_f1, require_better_than_chance
from genes_core.measures.evaluation import Evaluator, Pair, summarize
from genes_core.measures.scores import top5_share
from genes_core.training import epochs_and_rate, train_classifier
from tests.support.tiny import MODELS, SST2, tiny_settings

quick = settings(max_examples=50, derandomize=True, deadline=None)


def test_bleu2_by_hand():
    assert bleu2("the soup was cold", "the soup was hot") == pytest.approx((3 / 4 * 2 / 3) ** 0.5)


@quick
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1))
def test_f1_matches_scikit_learn(rows):
    truth, predicted = np.array(rows).T
    expected = f1_score(truth, predicted, labels=range(3), average=None, zero_division=0)
    assert class_f1(truth, predicted, 3) == pytest.approx(expected)


def test_top5_share_counts_a_rewrite_once():
    assert top5_share([*[["a", "b"], ["c", "d", "e"]] * 2, ["f", "f", "f"], ["g"], [], ["h"]]).value == 0.5


def test_each_measure_counts_the_rows_it_should():
    source = "The food at this place was very bad."
    pairs = [
        Pair(source, "The food at this place was very good.", "positive"),
        Pair(source, "I love it, thank you so much for everything.", "positive"),  # dissimilar
        Pair(source, "The food at this place wonderful was very superb of.", "positive"),  # disfluent
        Pair("What a lovely day.", "What a lovely day.", "positive"),  # unedited, so never flipped
        Pair(source, "", "positive"),
    ]
    never = Attribute(name="opposite", value="negative", discriminator=SST2)
    evaluator = Evaluator(tiny_settings(to="positive", attributes=(never,)), SST2, MODELS.fluency)
    figures = {name: estimate.value * 5 for name, estimate in summarize(evaluator.score(pairs)).items()}
    expected = {
        "flip_rate": 3,
        "flip_rate_opposite": 0,
        "flipped_and_similar": 2,
        "flipped_and_fluent": 2,
        "usable": 1,
        "no_edit": 2,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_always_guessing_the_common_label_is_chance():
    truth = np.array([0] * 90 + [1] * 10)
    require_better_than_chance(truth, truth, "")
    with pytest.raises(GenesError, match="no better than chance"):
        require_better_than_chance(truth, np.zeros_like(truth), "")


def train(texts, labels, out, epochs):
    training = Training(epochs=epochs, batch_size=8)
    return train_classifier(texts, labels, out, base=MODELS.base, training=training, preset="cpu", seed=0)


def test_training_learns_a_rare_label(tmp_path):
    texts = [f"Day {day} was {'awful' if day % 6 == 0 else 'lovely'}" for day in range(120)]
    report = train(texts, ["Bad" if "awful" in text else "good" for text in texts], tmp_path, 2)
    assert report.macro_f1 > 0.9 and report.rows + report.held_out_rows == 120
    assert find_classifier(str(tmp_path)).classes == ("Bad", "good")


def test_training_on_noise_stops_and_saves_nothing(tmp_path):
    labels = np.random.default_rng(0).choice(["a", "b"], 48).tolist()
    with pytest.raises(GenesError, match="no better than chance"):
        train([f"Day {day}" for day in range(48)], labels, tmp_path / "model", 1)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("labels", "message"), [(["a"] * 30, "two labels"), (["a"] * 28 + ["b"] * 2, "'b' has 2")]
)
def test_training_names_what_is_lacking(labels, message, tmp_path):
    with pytest.raises(GenesError, match=message):
        train([f"Day {day}" for day in range(30)], labels, tmp_path, 1)


def test_a_cpu_trains_on_long_texts_for_fewer_epochs():
    def epochs(rows, tokens, training=None, preset="cpu", level=0):
        return epochs_and_rate(training or Training(), preset, level, [tokens] * rows)[0]

    assert [epochs(400, 15), epochs(1500, 15), epochs(1500, 200), epochs(50_000, 15)] == [5, 2, 1, 1]
    assert epochs(1500, 200, Training(epochs=3)) == 3
    assert [epochs(1500, 200, preset="gpu", level=level) for level in range(4)] == [3, 10, 15, 15]
