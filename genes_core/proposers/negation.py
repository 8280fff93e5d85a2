"""A sentence gains or loses a negation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from genes_core.guides.sentence_steering import SentenceSteering
from genes_core.guides.steering import opposition
from genes_core.sampler.chain import Candidate, State
from genes_core.settings import Sampler
from genes_core.text.negation import affirmations, negations, scope
from genes_core.text.words import editable_words


@dataclass(frozen=True)
class NegationProposer:
    """It has only a chain's first turn."""

    steering: SentenceSteering
    sampler: Sampler

    def __call__(self, states: Sequence[State]) -> list[list[Candidate]]:
        return [[] if state.iterations else self._edits(state.current) for state in states]

    def _edits(self, state: Candidate) -> list[Candidate]:
        text, words, plain = state.text, editable_words(state.text), self.sampler.plain_leaning
        votes = self.steering.votes_against(state)
        texts = [new for number, new in affirmations(text, words) if votes[number]]
        if (
            opposition(self.steering, state, plain).any()
            and self.steering.lexicon(state.chain.target).leaning("not") > plain
            and state.chain.rng.random() < self.sampler.negation_share
        ):
            worst = int(np.argmax(votes))
            texts += [new for number, new in negations(text, words) if worst in scope(text, words, number)]
        return [state.then(new, "negate") for new in texts]
