import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from genes_core.intervals import bootstrap, mean, paired_difference, share


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_a_share_has_wilsons_interval(hits):
    estimate, expected = share(hits), stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("rows", [2, 3, 10, 200, 100_000])
def test_means_and_their_differences_have_students_interval(rows):
    ours, theirs = np.random.default_rng(0).normal(size=(2, rows))
    found = paired_difference(ours, theirs)
    assert found == mean(ours - theirs)
    expected = stats.ttest_rel(ours, theirs).confidence_interval()
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=1e-4)


def test_three_wins_and_no_losses_are_no_sure_gain():
    theirs = np.arange(100) < 80
    assert paired_difference(np.arange(100) < 83, theirs).low < 0
    assert paired_difference(np.arange(100) < 90, theirs).low > 0


def test_the_bootstrap_of_a_mean_agrees_with_theory():
    values = np.random.default_rng(0).normal(size=400)
    assert vars(bootstrap(lambda rows: values[rows].mean(), 400)) == pytest.approx(
        vars(mean(values)), abs=0.015
    )
    assert bootstrap(lambda rows: np.nan, 400) is None
