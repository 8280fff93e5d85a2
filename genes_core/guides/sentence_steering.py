"""Steering for the sentences of long texts: edit the words that judge, and leave the story alone.

A twin that loses `family` or `film` with its label teaches a classifier that those words carry the label.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from genes_core.guides.requirement import LABEL
from genes_core.guides.steering import Steering, opposition
from genes_core.sampler.chain import Candidate
from genes_core.settings import Sampler
from genes_core.text.negation import is_negator, scope
from genes_core.text.words import editable_words, is_name


class SentenceSteering:
    def __init__(self, plain: Steering, sampler: Sampler) -> None:
        self._plain, self._sampler = plain, sampler
        self.lexicon, self.costs = plain.lexicon, plain.costs
        self.leanings = cache(self._leanings)

    def blame(self, states: Sequence[Candidate]) -> list[np.ndarray]:
        """The words' votes. The guide is asked only where they are not enough."""
        votes = {state: self.votes_against(state) for state in states}
        unsure = [state for state in states if self.is_plainly_old(state) or not votes[state].any()]
        asked = dict(zip(unsure, self._plain.blame(unsure), strict=True))
        blames = [votes[s] + self._sampler.vote_blame * (votes[s] > 0) + asked.get(s, 1e-6) for s in states]
        return [blame / blame.sum() for blame in blames]

    def fixed_words(self, state: Candidate) -> np.ndarray:
        sampler, asked = self._sampler, (state.text, state.chain.target)
        if not self.is_plainly_old(state):
            return self.leanings(*asked) > -sampler.voting_leaning
        # An insult stays one with a capital, or after a negation.
        is_mild = self._plain.leanings(*asked) > -sampler.strong_leaning
        return is_mild & (self.leanings(*asked) > -sampler.slight_leaning)

    def votes_against(self, state: Candidate) -> np.ndarray:
        return opposition(self, state, self._sampler.voting_leaning)

    def balance(self, text: str, target: int) -> float:
        """The words' votes for the target, which a few strong words cannot win."""
        leanings = self.leanings(text, target)
        return float(np.sign(leanings) @ np.clip(np.abs(leanings) - self._sampler.voting_leaning, 0, 1))

    def is_plainly_old(self, state: Candidate) -> bool:
        """Never after a negation: the discriminator makes little of one, and would pile words on it."""
        bound = self.lexicon(state.chain.target).neutral - self._sampler.plain_log_odds
        return "negate" not in state.moves and state.scores[LABEL] < bound

    def needs_edit(self, text: str, target: int, odds: float) -> bool:
        """A label that neutral text has, such as `normal`, is spoilt by any sentence of another label.

        One that neutral text lacks, such as `rude`, is opposed only by more than neutral words.
        """
        sampler, neutral, least = (
            self._sampler,
            self.lexicon(target).neutral,
            self.leanings(text, target).min(),
        )
        if (neutral > 0 and odds < 0) or least < -sampler.strong_leaning:
            return True
        return bool(odds < neutral - sampler.slight_log_odds and least < -sampler.voting_leaning)

    def _leanings(self, text: str, target: int) -> np.ndarray:
        """Names have none. Where negation bears on the label, it takes over and reverses those it covers."""
        leanings, spans = self._plain.leanings(text, target), editable_words(text)
        leanings[[is_name(text, span) for span in spans]] = 0
        plain = self._sampler.plain_leaning
        if abs(self.lexicon(target).leaning("not")) <= plain:
            return leanings
        for number, span in enumerate(spans):
            if is_negator(text[slice(*span)]) and (
                covered := [n for n in scope(text, spans, number) if abs(leanings[n]) > plain]
            ):
                leanings[number], leanings[covered] = -leanings[covered].sum(), 0
        return leanings
