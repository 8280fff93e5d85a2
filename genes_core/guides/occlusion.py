"""Saliency for a guide that has no gradients: it reads words alone, and texts with a word left out."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from genes_core.guides.guide import REMEMBERED_WORDS, Guide, Lexicon, log_odds, typical_words
from genes_core.text.words import editable_words, lower_words

PROBED_STRINGS = 16_000  # a vocabulary lists its common words first


class OcclusionSaliency:
    def __init__(self, guide: Guide, strings: Sequence[str], device: torch.device) -> None:
        self._guide, self._strings, self._device = guide, strings, device
        self._lexicons = cache(self._from_probes)

    def lexicon(self, target: int) -> Lexicon:
        return self._lexicons(target)

    def blame(self, texts: Sequence[str], targets: Sequence[int]) -> list[np.ndarray]:
        blames = []
        for text, target in zip(texts, targets, strict=True):
            without = [text[:start] + text[end:] for start, end in editable_words(text)]
            whole, *rest = log_odds(self._guide, [text, *without], target)
            gains = np.maximum(0, np.subtract(rest, whole))
            # One strong word can hide another from the guide, so leanings count too.
            against = 1 - np.tanh([self.lexicon(target).leaning(word) for word in lower_words(text)])
            blame = (gains + gains.mean() + 1e-6) * against + 1e-12
            blames.append(blame / blame.sum())
        return blames

    def local_leanings(self, texts: Sequence[str], targets: Sequence[int]) -> Tensor:
        return torch.stack([self.lexicon(target).leanings for target in targets])

    def _from_probes(self, target: int) -> Lexicon:
        words = [string.strip() for string in self._strings[:PROBED_STRINGS]]
        odds = log_odds(self._guide, [f"{word}." for word in words], target)
        neutral = float(np.median(odds))
        # A bag of words ignores most words, and they would make the rest look extreme.
        spread = float(np.std(odds[odds != neutral])) if (odds != neutral).any() else 1.0
        spread = spread or float(np.abs(odds - neutral).max())
        known = dict(zip(words, ((odds - neutral) / spread).tolist(), strict=True))
        leanings = torch.tensor([known.get(s.strip(), 0.0) for s in self._strings], device=self._device)

        @lru_cache(REMEMBERED_WORDS)
        def leaning(word: str) -> float:
            return known.get(word) or float(log_odds(self._guide, [f"{word}."], target)[0] - neutral) / spread

        typical = cache(lambda: typical_words(self._guide, self._strings, leanings, target))
        return Lexicon(leanings, leaning, typical, neutral)
