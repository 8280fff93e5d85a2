"""How the words of long texts lean, from tests on the discriminator and from its training data.

A discriminator that learnt from long texts needs only a few of their words, so its gradient misses the rest.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch

from genes_core.guides.guide import Lexicon, log_odds
from genes_core.guides.steering import Steering
from genes_core.settings import Sampler
from genes_core.text.identities import names_a_group
from genes_core.text.negation import is_negator
from genes_core.word_counts import WordCounts

MOST_WORDS = 4000  # of a block, the commonest first
TELLING_WORDS = 400  # of the training data's, which are tested for each target
TYPICAL_WORDS = 24
LEAST_SPREAD = 0.7  # in log-odds: a few neutral words must not make small differences look large

# Alone, these read as the label of chatty text. They state nothing, whatever the task.
_FUNCTION_WORDS = """
    a an the this that that's these those it it's its there there's here i i'm i've i'll i'd me my myself we
    we're us our you you're you'll you've your yourself he he's him his himself she she's her herself they
    they're them their who is are was were be been am has have had will get got go going come comes came
    and or for on of to in at with from up now then all each both very much more really
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())


class Vocabulary:
    """For one target. A worker keeps it, so that no word is tested twice."""

    def __init__(self, steering: Steering, strings: Sequence[str], counts: WordCounts, target: int) -> None:
        self._guide, self._usual, self._counts = steering.guide, steering.lexicon(target), counts
        self._target, self._words = target, [string.strip() for string in strings]
        self._telling = sorted(counts.texts, key=lambda word: -counts.evidence(word, target))[:TELLING_WORDS]
        self._log_rates = {word: math.log1p(counts.rate(word, target)) for word in counts.texts}
        # A word can only show a pull away from the label that its sentence would have without it. So each
        # is read alone, and after a mild word of either label.
        other = steering.lexicon((target + 1) % len(self._guide.classes))
        self._openings = ("It is", self._mildest(other), self._mildest(self._usual))
        self._tests: dict[str, np.ndarray] = {}

    def lexicon(self, words: Sequence[str], sampler: Sampler) -> Lexicon:
        """In standard deviations of `words`, most of which are taken to be neutral.

        New words are held to what the target's own texts use: no other word can teach a classifier much.
        """
        usual, words = self._usual, words[:MOST_WORDS]
        tested = list(dict.fromkeys([*words, "not", *self._telling]))
        odds = self._test(tested)  # [words, openings]
        ordinary = odds[: len(words)]
        tests = ((odds - np.median(ordinary, 0)) / np.maximum(ordinary.std(0), LEAST_SPREAD)).sum(1)
        known = {
            word: (word.replace("\u2019", "'") not in FUNCTION_WORDS)
            * (
                sampler.gradient_share * usual.leaning(word)
                + sampler.test_share * test
                + sampler.evidence_share * self._counts.evidence(word, self._target)
            )
            for word, test in zip(tested, tests.tolist(), strict=True)
        }

        def most(word: str) -> float:
            return sampler.unused_leaning + sampler.leaning_per_log_rate * self._log_rates.get(word, 0)

        leanings = usual.leanings.new_tensor(list(map(known.get, self._words, usual.leanings.tolist())))
        if self._log_rates:
            leanings = torch.minimum(leanings, leanings.new_tensor(list(map(most, self._words))))
        usable = [word for word in self._telling if not names_a_group(word) and not is_negator(word)]
        typical = sorted(usable, key=lambda word: -min(known[word], most(word)))[:TYPICAL_WORDS]
        return Lexicon(
            leanings,
            lambda word: known[word] if word in known else usual.leaning(word),
            (lambda: typical) if len(typical) == TYPICAL_WORDS else usual.typical,
            usual.neutral,
        )

    def _test(self, words: Sequence[str]) -> np.ndarray:
        new = [word for word in words if word not in self._tests]
        odds = [log_odds(self._guide, [f"{o} {word}." for word in new], self._target) for o in self._openings]
        self._tests.update(zip(new, np.transpose(odds), strict=True))
        return np.array([self._tests[word] for word in words])

    def _mildest(self, lexicon: Lexicon) -> str:
        openings = [f"It is {word} and" for word in lexicon.typical()]
        return openings[
            np.abs(log_odds(self._guide, [f"{o} so on." for o in openings], self._target)).argmin()
        ]
