"""Saliency from a classifier's gradients, carried over to a proposer's vocabulary."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from genes_core.guides.guide import REMEMBERED_WORDS, Lexicon, typical_words
from genes_core.models.classifier import Classifier, Gradient
from genes_core.text.words import editable_words

PROBES, WORDS_PER_PROBE, COMMON_WORDS = 96, 3, 12_000


class GradientSaliency:
    def __init__(self, classifier: Classifier, strings: Sequence[str], table: Tensor | None = None) -> None:
        """`table` is the classifier's `embed_strings`, where another has made it already."""
        self._classifier, self._strings = classifier, strings
        self._table = classifier.embed_strings(strings) if table is None else table  # [strings, width]
        words = [string for string in strings if string[:1] == " " and string[1:].isalpha()][:COMMON_WORDS]
        spread = words[:: max(1, len(words) // (PROBES * WORDS_PER_PROBE))]
        self._probes = ["".join(spread[first::PROBES][:WORDS_PER_PROBE]) for first in range(PROBES)]
        self._usual = cache(self._from_probes)
        self._probed = cache(lambda target: classifier.gradients(self._probes, [target] * PROBES))

    def lexicon(self, target: int) -> Lexicon:
        return self._usual(target)[0]

    def blame(self, texts: Sequence[str], targets: Sequence[int]) -> list[np.ndarray]:
        return list(map(self._blame, texts, targets, self._classifier.gradients(texts, targets)))

    def local_leanings(self, texts: Sequence[str], targets: Sequence[int]) -> Tensor:
        gradients = self._classifier.gradients(texts, targets)
        return self._leanings(torch.stack([gradient.slopes.sum(0) for gradient in gradients]))

    def _leanings(self, slopes: Tensor) -> Tensor:
        """[slopes, strings]: the first-order gain in log-odds from each string, standardised."""
        gains = slopes @ self._table.T
        return (gains - gains.mean(1, keepdim=True)) / gains.std(1, keepdim=True).clamp_min(1e-20)

    def _from_probes(self, target: int) -> tuple[Lexicon, np.ndarray]:
        """The lexicon, and the leaning of each of the classifier's own tokens.

        Both come from the mean gradient over short neutral texts: on a text that is firmly of another
        class, the gradient says little about which words would change that.
        """
        classifier = self._classifier
        sign = -1 if (len(classifier.classes), target) == (2, 0) else 1  # two classes mirror each other
        gradients = self._probed(target if sign > 0 else 1)
        slopes = sign * torch.stack([gradient.slopes[1:-1].sum(0) for gradient in gradients])
        slope = torch.nn.functional.normalize(slopes).mean(0)
        spread, centre = torch.std_mean(self._table @ slope)
        of_tokens = ((classifier.embeddings.float() @ slope - centre) / spread.clamp_min(1e-20)).cpu().numpy()
        leanings = self._leanings(slope[None])[0]

        @lru_cache(REMEMBERED_WORDS)
        def leaning(word: str) -> float:
            tokens = classifier.tokenizer.encode(f" {word}", add_special_tokens=False)
            return float(of_tokens[tokens].sum()) / max(1, len(tokens))

        typical = cache(lambda: typical_words(classifier, self._strings, leanings, target))
        neutral = sign * float(np.median([gradient.log_odds for gradient in gradients]))
        return Lexicon(leanings, leaning, typical, neutral), of_tokens

    def _blame(self, text: str, target: int, gradient: Gradient) -> np.ndarray:
        """High where the gradient is large and the word leans the wrong way."""
        starts, ends = np.array(editable_words(text)).T[:, :, None]
        inside = (gradient.spans[:, 0] < ends) & (gradient.spans[:, 1] > starts)  # [words, tokens]
        against = (1 - np.tanh(0.75 * self._usual(target)[1][gradient.tokens])) / 2
        blame = (inside * gradient.sizes * against).max(1).astype(float) + 1e-12
        return blame / blame.sum()
