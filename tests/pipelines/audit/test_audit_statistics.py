import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from genes_core import intervals
from pipelines.audit import metrics
from pipelines.audit.arms import PLAIN, WEIGHTED, Arm
from pipelines.audit.verdict import decide


@settings(derandomize=True, max_examples=25, deadline=None)
@given(seed=st.integers(0, 10**6), classes=st.integers(2, 4))
def test_weighted_metrics_match_scikit_learn_with_ties(seed, classes):
    rng = np.random.default_rng(seed)
    truth, identity = np.arange(40) % classes, np.arange(40) < 20
    scores, weights = rng.integers(5, size=(40, classes)) / 5, rng.integers(1, 4, size=40)
    predicted = scores.argmax(axis=1)

    found = metrics.measure(truth, scores, weights[:, None].astype(np.float32), 1, identity)[:, 0]

    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        truth, predicted, sample_weight=weights, zero_division=0, average=None
    )
    auc = reference.roc_auc_score(truth == 1, scores[:, 1], sample_weight=weights)
    alarms = [
        np.average(predicted[of] == 1, weights=weights[of]) for of in (truth != 1, (truth != 1) & identity)
    ]
    assert found == pytest.approx([f1.mean(), f1[1], recall[1], precision[1], auc, *alarms])
    assert metrics.macro_f1(truth, predicted) == pytest.approx(
        reference.f1_score(truth, predicted, average="macro")
    )


def draws_for(truth, predictions):
    probabilities = np.eye(2)[np.array(predictions)][:, None]
    identity = np.zeros(len(truth), bool)
    return metrics.bootstrap(truth, probabilities, 1, identity, np.ones((1, 1001)), np.random.default_rng(0))


def test_bootstrap_is_paired_and_as_wide_as_theory_says(monkeypatch):
    monkeypatch.setattr(intervals, "MAX_CELLS", 100_000)  # several blocks
    truth = np.arange(800) % 2
    predicted = np.where(np.arange(800) < 640, truth, 1 - truth)
    draws = draws_for(truth, [predicted, predicted])
    recall = intervals.from_draws(draws[0, metrics.METRICS.index("recall")])

    assert recall.value == pytest.approx(0.8)
    assert recall.high - recall.low == pytest.approx(2 * 1.96 * (0.8 * 0.2 / 400) ** 0.5, rel=0.12)
    assert intervals.from_draws(draws[0, 0] - draws[1, 0]) == intervals.Estimate(0, 0, 0)


def test_a_set_without_positives_has_false_positives_and_no_auc():
    draws = draws_for(np.zeros(10, int), [[1, 1] + [0] * 8])[0]
    found = dict(zip(metrics.METRICS, map(intervals.from_draws, draws), strict=True))
    assert found["false_positives"].value == pytest.approx(0.2)
    assert [name for name, value in found.items() if value] == ["macro_f1", "false_positives"]


def test_mcnemar_is_the_exact_binomial_test():
    right = np.array([[True] * 12 + [False] * 3 + [True] * 5])
    baseline = np.array([[False] * 12 + [True] * 8])
    assert metrics.mcnemar(right, baseline) == {
        "p": pytest.approx(binomtest(3, 15).pvalue),
        "gained": 12,
        "lost": 3,
    }
    assert metrics.mcnemar(right, right)["p"] == 1


def verdict_on(plain, weighted, mixes, seed=0):
    arms = [Arm(PLAIN), Arm(WEIGHTED, weighted=True)]
    arms += [Arm(f"mix {i}", "added", "twins", parent="mix 0" if i else "") for i in range(len(mixes))]
    noise = np.random.default_rng(seed).normal(0, 0.01, (len(arms), 1001))
    noise[:, 0] = 0
    return decide(arms, np.array([plain, weighted, *mixes])[:, None] + noise)


@pytest.mark.parametrize(
    ("plain", "weighted", "mixes", "result", "use"),
    [
        (0.70, 0.70, [0.75, 0.80], "helps", "mix 1"),
        (0.62, 0.73, [0.72], "no evidence", WEIGHTED),  # it only does what class weights do
        (0.62, 0.73, [0.67], "hurts", WEIGHTED),
        (0.80, 0.79, [0.81], "no evidence", PLAIN),
        (0.80, 0.79, [0.70, 0.80], "hurts", PLAIN),
    ],
)
def test_verdict(plain, weighted, mixes, result, use):
    verdict = verdict_on(plain, weighted, mixes)
    assert (verdict["result"], verdict["use"]) == (result, use)


def test_the_best_of_many_useless_mixes_rarely_wins():
    observed = np.random.default_rng(1).normal(0.8, 0.01, (100, 21))
    results = [verdict_on(row[0], row[0], row[1:], seed)["result"] for seed, row in enumerate(observed)]
    assert results.count("helps") <= 6
