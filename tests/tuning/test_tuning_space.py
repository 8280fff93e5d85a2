from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core import GenesError, Sampler
from genes_core.methods import METHODS
from tuning.space import default_space, least_effort, paper_grid, parse_space
from tuning.suggest import suggest

STARTS = [
    Sampler(),
    Sampler(iterations=1, alpha=1, floor=1, gamma=1, temperature=0.05, proposals=256, patience=1),
]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sampled_from(list(METHODS)), st.sampled_from(STARTS), st.integers(0, 2**32))
def test_the_default_space_surrounds_its_start_and_is_valid_to_its_ends(method, start, seed):
    space = default_space(METHODS[method].searched, start)
    drawn = suggest(space, start, [], seed)
    for name, values in space.items():
        assert values.low <= getattr(start, name) <= values.high
        assert values.low <= getattr(drawn, name) <= values.high
        assert type(getattr(drawn, name)) is type(getattr(Sampler(), name))
        replace(start, **{name: values.low})
        replace(start, **{name: values.high})


def test_only_what_the_method_reads_is_searched():
    assert {"beta1", "beta2", "floor", "gamma", "iterations", "alpha", "temperature"} == set(
        default_space(METHODS["genes"].searched, Sampler())
    )
    assert "gamma" not in default_space(METHODS["block-mm"].searched, Sampler())
    assert "tilt" in default_space(METHODS["genes-span"].searched, Sampler())
    assert "tilt" not in default_space(METHODS["genes-span"].searched, Sampler(tilt=0))


def test_the_default_space_lets_bleu_outweigh_the_label():
    space = default_space(METHODS["genes"].searched, Sampler())
    assert space["beta2"].high * (1 - space["alpha"].low) >= 4 * space["beta1"].high


def test_a_users_space_varies_nothing_else():
    space = parse_space({"proposals": {"low": 2, "high": 3}, "beta1": [1, 2], "rewrites": [False]})
    drawn = {suggest(space, Sampler(), [], seed) for seed in range(20)}
    assert drawn == {Sampler(proposals=n, beta1=b, rewrites=False) for n in (2, 3) for b in (1.0, 2.0)}


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"beta_1": [1]}, "Did you mean tune.space.beta1"),
        ({"floor": {"low": 0.8, "high": 1.2}}, "floor must be from 0 to 1"),
        ({"iterations": [2.5]}, "valid integer"),
        ({"beta1": {"low": 0, "high": 2, "log": True}}, "over 0 on a log scale"),
        ({"beta1": {"low": 3, "high": 2}}, "low under high"),
        ({"beta1": 3}, "a list of values"),
        ({"beta1": []}, "a list of values"),
        ({"rewrites": {"low": 0, "high": 1}}, "not a number"),
    ],
)
def test_a_bad_space_is_refused(space, message):
    with pytest.raises(GenesError, match=message):
        parse_space(space)


def test_the_grid_holds_the_papers_table_3():
    grid = {
        (one.beta1, one.beta2, one.floor) for one in paper_grid("genes", Sampler()) if one.iterations == 40
    }
    assert grid == {(10, 5, 0.85), (10, 5, 0.875), (10, 10, 0.875)}


def test_the_least_effort_lowers_the_counts_alone():
    least = least_effort(default_space(METHODS["genes-span"].effort, Sampler()), Sampler())
    assert least == Sampler(proposals=2, patience=1, finalists=2, verified_finalists=1)
