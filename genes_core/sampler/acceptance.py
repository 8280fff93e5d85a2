"""Rules that decide which proposals a chain takes. Each sets limits first, so that scoring can stop early."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from genes_core.sampler.chain import Accept, Candidate, Proposals, Score, State

Hopes = dict[
    int, tuple[Candidate, float]
]  # by turn: a scored proposal that is under its limit, and the limit


def metropolis(log_reverse: Callable[[Sequence[Candidate]], Sequence[float]]) -> Accept:
    """Eq. 3. Proposals from one state are independent, so several are drawn and tried in turn.

    `log_reverse` gives the log-probability of proposing each candidate's parent again.
    """

    def limit(state: State, candidate: Candidate | None) -> float:
        return (
            state.current.energy + state.chain.rng.exponential() - (candidate.log_forward if candidate else 0)
        )

    def accept(states: Sequence[State], proposals: Proposals, score: Score) -> list[State]:
        queues = dict(enumerate(_hopes(states, proposals, score, limit)))
        after = [replace(s, iterations=s.iterations + len(d)) for s, d in zip(states, proposals, strict=True)]
        # The way back is the dearest test, so only each chain's next hope takes it.
        while turns := {n: min(queue) for n, queue in queues.items() if queue}:
            tried = [queues[n].pop(turn) for n, turn in turns.items()]
            ways_back = log_reverse([candidate for candidate, _ in tried])
            for (n, turn), (candidate, most), way_back in zip(turns.items(), tried, ways_back, strict=True):
                if candidate.energy - way_back < most:
                    after[n] = replace(
                        states[n].move_to(candidate), iterations=states[n].iterations + turn + 1
                    )
                    del queues[n]
        return after

    return accept


def rank(states: Sequence[State], proposals: Proposals, score: Score) -> list[State]:
    """The chain stays on its source, and remembers the best sample."""
    hopes = _hopes(states, proposals, score, lambda state, _: state.best.energy if state.best else math.inf)
    return [
        replace(state.visit(_lowest(own)) if own else state, iterations=state.iterations + len(drawn))
        for state, drawn, own in zip(states, proposals, hopes, strict=True)
    ]


def descend(stall_gain: float) -> Accept:
    """The chain takes its best proposal, if that lowers the energy."""

    def after(state: State, hopes: Hopes) -> State:
        new = state.move_to(_lowest(hopes)) if hopes else state
        gained = new.current.energy < state.current.energy - stall_gain
        return replace(new, iterations=state.iterations + 1, stalls=0 if gained else state.stalls + 1)

    return lambda states, proposals, score: list(
        map(after, states, _hopes(states, proposals, score, lambda state, _: state.current.energy))
    )


def _hopes(
    states: Sequence[State],
    proposals: Proposals,
    score: Score,
    limit: Callable[[State, Candidate | None], float],
) -> list[Hopes]:
    real = [
        (number, turn, candidate, most)
        for number, (state, drawn) in enumerate(zip(states, proposals, strict=True))
        for turn, candidate in enumerate(drawn)
        for most in [limit(state, candidate)]
        if candidate
    ]
    hopes: list[Hopes] = [{} for _ in states]
    scored = score([candidate for _, _, candidate, _ in real], [most for *_, most in real])
    for (number, turn, _, most), candidate in zip(real, scored, strict=True):
        if candidate.energy < most:
            hopes[number][turn] = candidate, most
    return hopes


def _lowest(hopes: Hopes) -> Candidate:
    return min((candidate for candidate, _ in hopes.values()), key=lambda candidate: candidate.energy)
