"""Keeps the chains of a block from all reaching for the same words.

Counts never leave the block, so a block gives the same result whenever and wherever it runs.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

from genes_core.sampler.chain import Candidate, Chain, State
from genes_core.text.edits import added_words

CHAINS_PER_FREE_USE = 32  # with more rows, or more sentences in them, a word may recur in proportion


class Variety:
    def __init__(self, weight: float) -> None:
        self._weight = weight
        self._counts: Counter[str] = Counter()
        self._standing: dict[Chain, tuple[Candidate, set[str]]] = {}  # with the words that it has added
        self._siblings: dict[tuple[str, str], set[Chain]] = defaultdict(set)

    def observe(self, states: Sequence[State]) -> None:
        for state in states:
            self._hold(state.current)

    def cost(self, word: str, chain: Chain, further_uses: float = 0.0) -> float:
        uses = self._counts.get(word, 0) - (word in self._standing[chain][1]) + further_uses
        return self._weight * (uses / max(1.0, len(self._standing) / CHAINS_PER_FREE_USE)) ** 2

    def term(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Chains choose in turn, and each sees what those before it are about to take."""
        ahead, scored = Variety(self._weight), []
        ahead._counts, ahead._standing, ahead._siblings = (
            self._counts.copy(),
            {**self._standing},
            self._siblings,
        )
        for chain, rivals in groupby(candidates, lambda candidate: candidate.chain):
            own = [
                candidate.plus(ahead._penalty(candidate)) if candidate.moves else candidate
                for candidate in rivals
            ]
            choice = min(own, key=lambda candidate: candidate.energy)
            if choice.moves and choice.energy < self._standing[chain][0].energy:
                ahead._hold(choice)
            scored += own
        return scored

    def _hold(self, candidate: Candidate) -> None:
        chain = candidate.chain
        if chain in self._standing:
            self._counts.subtract(self._standing[chain][1])
        self._standing[chain] = candidate, set(added_words(chain.source, candidate.text))
        self._counts.update(self._standing[chain][1])
        self._siblings[chain.owner, chain.source].add(chain)

    def _penalty(self, candidate: Candidate) -> float:
        chain = candidate.chain
        others = self._siblings[chain.owner, chain.source] - {chain}
        if any(self._standing[other][0].text == candidate.text for other in others):
            return math.inf
        return sum(self.cost(word, chain) for word in sorted(set(added_words(chain.source, candidate.text))))
