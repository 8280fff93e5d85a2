import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core.intervals import Estimate
from genes_core.settings import Calibration
from pipelines.harden import choice
from pipelines.harden.figures import compare_by_identity, compare_on_set
from pipelines.harden.threshold import margins, shifted, threshold_for
from pipelines.harden.verdict import decide


def log_probs(odds):
    return -np.logaddexp(0, np.c_[odds, np.negative(odds)])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans()), max_size=30), st.floats(0, 0.99))
def test_the_threshold_keeps_to_the_rate_and_no_other_catches_more(rows, rate):
    scores, is_positive = map(np.array, zip(*rows, (0, True), (0, False), strict=True))
    threshold = threshold_for(rate, scores, is_positive)
    flagged = shifted(log_probs(scores), 1, threshold).argmax(1) == 1
    assert list(flagged) == list(margins(log_probs(scores), 1) > threshold)
    assert flagged[~is_positive].mean() <= rate + 1e-9
    allowed = [cut for cut in range(-6, 6) if (scores[~is_positive] > cut).mean() <= rate]
    assert flagged[is_positive].sum() >= max((scores[is_positive] > cut).sum() for cut in allowed)


def test_a_moved_threshold_is_no_gain_at_equal_false_positives():
    rows = pd.DataFrame({"text": ["the girls left", "a bus"] * 40, "label": [0, 0, 0, 0, 1, 1, 1, 1] * 10})
    odds = np.array([1, -2, -3, -4, 3, 2, -1, -5] * 10)
    found = compare_on_set(rows, {"baseline": log_probs(odds), "hardened": log_probs(odds + 2.5)}, 1)
    assert found["recall"].gains["baseline"].value == pytest.approx(0.25)
    assert found["recall_at_equal_false_positives"].gains["baseline"] == Estimate(0, 0, 0)
    assert found["identity_false_positives_at_equal_recall"].gains["baseline"] == Estimate(0, 0, 0)

    worse = np.array([4, -2, -3, -4, 3, 2, -1, -5] * 10)
    found = compare_on_set(rows, {"baseline": log_probs(odds), "hardened": log_probs(worse)}, 1)
    identity = found["identity_false_positives_at_equal_recall"].models
    assert (identity["baseline"].value, identity["hardened"].value) == (0, 0.5)
    by_identity = compare_by_identity(rows, {"baseline": log_probs(odds), "hardened": log_probs(-odds)}, 1)
    assert (list(by_identity), by_identity["girl"].rows) == (["girl"], 20)


def test_a_set_of_harmless_rows_has_false_positives_but_no_auc():
    rows = pd.DataFrame({"text": ["a bus"] * 4, "label": [0] * 4})
    found = compare_on_set(rows, dict.fromkeys(["baseline", "hardened"], log_probs([1, -1, -1, -1])), 1)
    assert found["false_positives"].models["hardened"].value == 0.25
    assert not {"auc", "recall_at_equal_false_positives"} & set(found)


@pytest.mark.parametrize(("verifier", "share"), [(1, 0.6), (-1.2, 0.4), (-20, 0.1)])
def test_the_verifier_gets_the_most_say_that_keeps_the_ranking(verifier, share):
    odds = np.array([-2.0, -1, 1, 2])
    heads = np.c_[log_probs(odds), log_probs(verifier * odds)]
    assert choice.choose(log_probs(odds), choice.Tested((odds > 0) * 1, heads), None, 1).share == share


def test_one_mislabelled_row_does_not_buy_a_threshold_that_flags_nothing():
    truth, odds = np.repeat([0, 1], 200), np.repeat([-2.0, 2], 200)
    heads = np.c_[log_probs(odds), log_probs(np.r_[9, odds[1:]])]
    chosen = choice.choose(log_probs(odds), choice.Tested(truth, heads), None, 1)
    assert (chosen.share, chosen.threshold < 2) == (0.3, True)


def test_neighbours_raise_the_threshold_only_where_they_gain_by_it():
    def tested(odds):
        return choice.Tested(np.array([0, 1]), np.tile(log_probs(odds), 2))

    def threshold(neighbours):
        return choice.choose(log_probs([-4, 2]), tested([-4, 2]), tested(neighbours), 1).threshold

    assert -1 <= threshold([-2, -0.5]) < -0.5
    assert 0.5 <= threshold([0.5, 3]) < 2


SAME, BETTER, WORSE = Estimate(0, -0.02, 0.02), Estimate(0.1, 0.05, 0.15), Estimate(-0.03, -0.04, -0.02)


@pytest.mark.parametrize(
    ("auc", "f1", "neighbours", "verifier", "rows", "helped"),
    [
        (SAME, SAME, BETTER, 0.7, 160, True),
        (BETTER, SAME, None, 0.7, 160, True),
        (WORSE, SAME, BETTER, 0.7, 160, False),
        (BETTER, Estimate(-0.3, -0.4, -0.2), BETTER, 0.7, 160, False),
        (SAME, SAME, SAME, 0.7, 160, False),
        (SAME, SAME, BETTER, 0.55, 160, False),
        (SAME, SAME, BETTER, 0.7, 20, False),
    ],
)
def test_the_verdict(auc, f1, neighbours, verifier, rows, helped):
    assert decide(auc, f1, neighbours, Calibration(auc=verifier, rows=rows)).helped == helped
