"""The one chain loop. A step maps states to new states, for a whole batch of chains at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Chain:
    """What one chain is asked, and its random numbers."""

    source: str
    target: int
    rng: np.random.Generator
    owner: str = ""  # chains of one owner are variants, and should differ


@dataclass(frozen=True, eq=False)
class Candidate:
    """A text that a chain stands on, or might move to."""

    chain: Chain
    text: str
    parent: "Candidate | None" = None
    moves: tuple[str, ...] = ()  # those that led here from the source
    fill_cost: float = 0.0  # how badly the words put in since the source fit their blanks
    log_forward: float = 0.0  # of proposing it from its parent
    tokens: tuple[int, ...] = ()  # as its proposer wrote them, where the way back needs that
    energy: float = 0.0  # a lower bound until every term is added; infinite once ruled out
    scores: Mapping[str, float] = field(default_factory=dict)

    @property
    def origin(self) -> "Candidate":
        return self.parent.origin if self.parent else self

    def then(
        self, text: str, move: str, fill_cost: float = 0, log_forward: float = 0, tokens: tuple[int, ...] = ()
    ) -> "Candidate":
        moves = (*self.moves, move)
        return Candidate(self.chain, text, self, moves, self.fill_cost + fill_cost, log_forward, tokens)

    def plus(self, energy: float, **scores: float) -> "Candidate":
        return replace(self, energy=self.energy + energy, scores={**self.scores, **scores})


@dataclass(frozen=True)
class State:
    current: Candidate
    best: Candidate | None = None  # the edited candidate of lowest energy
    iterations: int = 0
    stalls: int = 0  # iterations since the last real gain

    @property
    def chain(self) -> Chain:
        return self.current.chain

    @property
    def result(self) -> Candidate:
        return self.best or self.current.origin

    def visit(self, candidate: Candidate) -> "State":
        is_best = self.best is None or candidate.energy < self.best.energy
        return replace(self, best=candidate) if is_best and candidate.text != self.chain.source else self

    def move_to(self, candidate: Candidate) -> "State":
        return replace(self.visit(candidate), current=candidate)


# None stands for a proposal that was void or changed nothing. It still takes its turn.
Proposals = Sequence[Sequence[Candidate | None]]
Proposer = Callable[[Sequence[State]], Proposals]
# Gives each candidate with its energy. It may give infinity for one that reaches its limit.
Score = Callable[[Sequence[Candidate], Sequence[float]], list[Candidate]]
Accept = Callable[[Sequence[State], Proposals, Score], list[State]]


@dataclass(frozen=True)
class Kernel:
    propose: Proposer
    score: Score
    accept: Accept
    finished: Callable[[State], bool]
    hopeless: Callable[[State], bool] = lambda _: False  # of a chain that has yet to move
    waits: Callable[[State], bool] = lambda _: False  # its next move is worth making only in a full batch
    observe: Callable[[Sequence[State]], None] = lambda _: None  # sees new states, for what a block shares

    def init(self, chains: Sequence[Chain]) -> list[State]:
        origins = [Candidate(chain, chain.source) for chain in chains]
        return [State(origin) for origin in self.score(origins, [np.inf] * len(origins))]

    def step(self, states: Sequence[State]) -> list[State]:
        return self.accept(states, self.propose(states), self.score)


def run_chains(chains: Sequence[Chain], kernel: Kernel) -> list[State]:
    """Each chain's last state."""
    new = kernel.init(chains)
    states, running = {state.chain: state for state in new}, [s for s in new if not kernel.hopeless(s)]
    while running:
        kernel.observe(new)
        new = kernel.step([state for state in running if not kernel.waits(state)] or running)
        states |= {state.chain: state for state in new}
        running = [state for old in running if not kernel.finished(state := states[old.chain])]
    kernel.observe(new)
    return list(states.values())
