"""The chain loop on a state space small enough to enumerate, with hand-made proposals and energies."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core.sampler.acceptance import descend, metropolis, rank
from genes_core.sampler.chain import Chain, Kernel, run_chains
from genes_core.sampler.energy import Energy

STATES = "abcde"
FIRST_TERM = dict(zip(STATES, [1.0, 0.2, 2.5, 0.0, 0.1], strict=True))
SECOND_TERM = dict(zip(STATES, [0.0, 1.1, 0.3, 0.6, math.inf], strict=True))  # `e` is under the floor
PROPOSAL = np.array(
    [
        [0.05, 0.60, 0.15, 0.10, 0.10],
        [0.10, 0.10, 0.60, 0.10, 0.10],
        [0.50, 0.05, 0.05, 0.20, 0.20],
        [0.10, 0.10, 0.50, 0.20, 0.10],
        [0.20, 0.20, 0.20, 0.20, 0.20],
    ]
)


def log_proposal(start, end):
    return math.log(PROPOSAL[STATES.index(start), STATES.index(end)])


def exact_reverse(candidates):
    return [log_proposal(candidate.text, candidate.parent.text) for candidate in candidates]


def lazy_energy(calls=None):
    def second(candidates):
        if calls is not None:
            calls.extend(candidates)
        return [candidate.plus(SECOND_TERM[candidate.text]) for candidate in candidates]

    return Energy([lambda candidates: [c.plus(FIRST_TERM[c.text]) for c in candidates], second])


def full_energy(candidates, limits):
    return [
        candidate.plus(FIRST_TERM[candidate.text] + SECOND_TERM[candidate.text]) for candidate in candidates
    ]


def run(score, accept, chains, iterations, seed=0, at_once=4):
    def draw(state):
        start = state.current.text
        size = min(at_once, iterations - state.iterations)
        ends = [
            STATES[end] for end in state.chain.rng.choice(len(STATES), size, p=PROPOSAL[STATES.index(start)])
        ]
        return [
            None if end == start else state.current.then(end, end, log_forward=log_proposal(start, end))
            for end in ends
        ]

    running = [Chain("a", 0, np.random.default_rng([seed, number])) for number in range(chains)]
    kernel = Kernel(lambda some: list(map(draw, some)), score, accept, lambda c: c.iterations >= iterations)
    return run_chains(running, kernel)


def distance_from_target(chains):
    weights = np.exp([-FIRST_TERM[state] - SECOND_TERM[state] for state in STATES])
    seen = Counter(state.current.text for state in chains)
    return np.abs(np.array([seen[state] for state in STATES]) / len(chains) - weights / weights.sum()).max()


def test_frequencies_match_the_truncated_target():
    chains = run(lazy_energy(), metropolis(exact_reverse), chains=4000, iterations=40)
    assert distance_from_target(chains) < 0.02
    assert not any("e" in state.current.moves for state in chains)
    assert {state.iterations for state in chains} == {40}


def test_frequencies_go_wrong_without_the_reverse_probability():
    as_if_symmetric = metropolis(lambda candidates: [candidate.log_forward for candidate in candidates])
    assert distance_from_target(run(lazy_energy(), as_if_symmetric, chains=2000, iterations=40)) > 0.06


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    st.integers(0, 10_000), st.integers(1, 8), st.sampled_from([metropolis(exact_reverse), rank, descend(1)])
)
def test_lazy_rejection_decides_as_full_scoring_does(seed, at_once, accept):
    lazy, full = (run(score, accept, 10, 20, seed, at_once) for score in (lazy_energy(), full_energy))
    assert [state.current.moves for state in lazy] == [state.current.moves for state in full]
    assert [state.best and state.best.text for state in lazy] == [
        state.best and state.best.text for state in full
    ]


def test_metropolis_accepts_at_the_rate_of_equation_3():
    chains = run(lazy_energy(), metropolis(exact_reverse), chains=20_000, iterations=1)
    expected = 0.60 * min(1, math.exp(1.0 - 1.3) * 0.10 / 0.60)
    assert np.mean([state.current.text == "b" for state in chains]) == pytest.approx(expected, abs=0.006)


def test_a_ruled_out_candidate_skips_the_later_terms():
    calls = []
    run(lazy_energy(calls), descend(1), chains=50, iterations=5)
    assert "d" in {candidate.text for candidate in calls}
    assert "c" not in {candidate.text for candidate in calls}


def test_the_result_is_the_lowest_edited_state():
    for state in run(lazy_energy(), metropolis(exact_reverse), chains=50, iterations=30):
        visited = set(state.current.moves) - {"a"}
        lowest = min(visited, key=lambda state: FIRST_TERM[state] + SECOND_TERM[state], default=None)
        assert (state.best and state.best.text) == lowest


def test_nan_is_a_rejection():
    energy = Energy([lambda candidates: [c.plus(0 if c.text == "a" else math.nan) for c in candidates]])
    assert all(state.best is None for state in run(energy, metropolis(exact_reverse), 20, 10))


def test_a_step_leaves_its_states_as_they_were():
    kernel = Kernel(
        lambda states: [[s.current.then("d", "d")] for s in states], lazy_energy(), descend(0), bool
    )
    (before,) = kernel.init([Chain("a", 0, np.random.default_rng(0))])
    (after,) = kernel.step([before])
    assert (before.current.text, before.best, before.iterations) == ("a", None, 0)
    assert (after.current.text, after.best, after.iterations) == ("d", after.current, 1)
