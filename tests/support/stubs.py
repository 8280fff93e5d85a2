"""A guide and a filler small enough to reason about."""

from types import MappingProxyType

import numpy as np
import torch

from genes_core.guides.occlusion import OcclusionSaliency
from genes_core.guides.requirement import LABEL, Requirement
from genes_core.guides.steering import Steering
from genes_core.sampler.chain import Candidate, Chain
from genes_core.text.edits import words

WEIGHTS = {"awful": -4, "dull": -3, "not": -3, "lovely": 4, "superb": 3.5, "women": 5}
WEIGHTS |= {word: (-0.1, 0.1)[n % 2] for n, word in enumerate(f"thing{chr(97 + i)}" for i in range(26))}


class WordListGuide:
    """The log-odds of `positive` are the sum of a text's word weights."""

    classes = ("negative", "positive")

    def __init__(self, weights=WEIGHTS):
        self.weights = weights

    def log_probs(self, texts):
        odds = np.array([sum(self.weights.get(word, 0) for word in words(text)) for text in texts], float)
        return -np.logaddexp(0, np.stack([odds, -odds], axis=1))


class EvenFiller:
    """Every word fits every blank equally well."""

    is_english, words = True, tuple(WEIGHTS)
    numbers = MappingProxyType(dict(zip(words, range(len(words)), strict=True)))
    strings = tuple(f" {word}" for word in words)

    def likeness(self, words):
        return torch.zeros(len(words), len(self.words))

    def agreement(self, fits, olds):
        return torch.ones_like(fits)

    def share(self, words, classes, unknown):
        return np.full(len(words), unknown)

    def fits(self, templates):
        return torch.full((sum(len(template.capitals) for template in templates), len(self.words)), -3.0)


def steering():
    guide = WordListGuide()
    saliency = OcclusionSaliency(guide, EvenFiller.strings, torch.device("cpu"))
    return Steering([Requirement(LABEL, ((guide, None),))], {guide: saliency})


def source(text, target=1, seed=0):
    odds = steering().requirements[0].log_odds([text], [target])[0]
    return Candidate(Chain(text, target, np.random.default_rng(seed)), text, scores={LABEL: odds})
