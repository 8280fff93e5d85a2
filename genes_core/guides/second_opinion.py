"""Steering that listens to the verifier too, which knows more words than a small discriminator."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

import torch

from genes_core.guides.guide import REMEMBERED_WORDS, Guide, Lexicon, typical_words


def blended(
    first: Lexicon,
    checks: Mapping[int, Lexicon],
    share: float,
    guide: Guide,
    strings: Sequence[str],
    target: int,
) -> Lexicon:
    """`checks` holds the verifier's lexicon of each class that it checks, and `share` is their weight."""
    parts = [(first, 1 - share)]
    parts += [(each, (share if n == target else -share) / len(checks)) for n, each in checks.items()]
    leanings = torch.stack([lexicon.leanings * weight for lexicon, weight in parts]).sum(0)
    spread = float(leanings.std().clamp_min(1e-20))

    @lru_cache(REMEMBERED_WORDS)
    def leaning(word: str) -> float:
        return sum(lexicon.leaning(word) * weight for lexicon, weight in parts) / spread

    typical = cache(lambda: typical_words(guide, strings, leanings, target))
    return Lexicon(leanings / spread, leaning, typical, first.neutral)
