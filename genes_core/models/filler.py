"""Fills blanks with words, using the masked language model that BERTScore has loaded anyway."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor

from genes_core.models.encoder import Encoder
from genes_core.models.last_layer import only_at
from genes_core.models.word_classes import word_classes
from genes_core.text.words import closed, condensed, editable_words

CONTEXT_TOKENS = 12  # kept on each side of a blank
MOST_LIKENESS = 5.0  # beyond this lie only the word's own forms
OTHER_CLASS = 0.2  # the weight of a class that the old word does not have
MAX_BLANKS = 3  # so that a template always fits the model


@dataclass(frozen=True)
class Template:
    pieces: Sequence[str]  # the text around the blanks
    capitals: Sequence[bool]  # for each blank, whether its word may have a capital
    primer: str = ""  # goes before the text


class Filler:
    def __init__(self, encoder: Encoder, is_english: bool = True) -> None:
        self._encoder, self.is_english = encoder, is_english
        vocabulary = encoder.tokenizer.get_vocab()
        start = "▁" if encoder.is_multilingual else "Ġ"  # the space that starts a word
        common_first = sorted(vocabulary, key=vocabulary.__getitem__)
        pieces = [piece[1:] for piece in common_first if piece[0] == start and piece[1:].islower()]
        pieces = [w for w in pieces if w.isalpha() and (w[1:] or w == "a")]
        self.words = [w for w in pieces if (editable_words(w) if encoder.is_multilingual else w.isascii())]
        self.strings = [f" {word}" for word in self.words]
        self.numbers = {word: number for number, word in enumerate(self.words)}
        lower = [vocabulary[start + word] for word in self.words]
        upper = [vocabulary.get(start + w.title(), token) for w, token in zip(self.words, lower, strict=True)]
        self._lower, self._upper = torch.tensor([lower, upper], device=encoder.model.device)
        vectors = encoder.model.get_input_embeddings().weight[self._lower].float()
        self._shares = cache(lambda own: [] if self.classes is None else self.classes[:, own].sum(1).tolist())
        self._centre = vectors.mean(0)
        self._directions = torch.nn.functional.normalize(vectors - self._centre)

    @cached_property
    def classes(self) -> Tensor | None:
        """[words, classes]; None for another language than English."""
        if not self.is_english:
            return None
        return word_classes(lambda frames: self.fits([Template(f.split("_"), [False]) for f in frames]))

    def share(self, words: Sequence[str], classes: Sequence[int], unknown: float) -> np.ndarray:
        """How far each word belongs to any of these classes."""
        table = self._shares(tuple(classes))
        return np.array([table[self.numbers[w]] if table and w in self.numbers else unknown for w in words])

    @torch.inference_mode()
    def agreement(self, fits: Tensor, olds: Sequence[str]) -> Tensor:
        """[blanks, words]: the chance that a word is of the class that its blank and the old word ask for."""
        if (classes := self.classes) is None:
            return torch.ones_like(fits)
        wanted = fits.exp() @ classes
        numbers = torch.tensor([self.numbers.get(old.lower(), -1) for old in olds], device=fits.device)
        like_old = wanted * (classes[numbers] * (numbers >= 0)[:, None] + OTHER_CLASS)
        return (like_old / like_old.sum(1, keepdim=True).clamp_min(1e-20)) @ classes.T

    @torch.inference_mode()
    def likeness(self, words: Sequence[str]) -> Tensor:
        """[words, own words]: in standard deviations. Opposites are alike, and so are words of one form."""
        table = self._encoder.model.get_input_embeddings().weight
        tokens = self._encoder.tokens([word.lower() for word in words])
        vectors = torch.stack([table[own].float().mean(0) if own else self._centre for own in tokens])
        alike = torch.nn.functional.normalize(vectors - self._centre) @ self._directions.T
        return (alike / alike.std(1, keepdim=True).clamp_min(1e-6)).clamp_(max=MOST_LIKENESS)

    @torch.inference_mode()
    def fits(self, templates: Sequence[Template]) -> Tensor:
        """[blanks, words]: the log-probability of each word in each blank of each template."""
        encoder, mask = self._encoder, self._encoder.tokenizer.mask_token_id
        # The tokenizer puts a space before any text, so each piece is lent a first word.
        lent = [
            f"a{condensed(piece).rstrip(' ')}"
            for t in templates
            for piece in (f" {t.primer}", f" {t.pieces[0]}", *t.pieces[1:-1], closed(t.pieces[-1]))
        ]
        pieces = (tokens[1:] for tokens in encoder.tokens(lent))
        tokens = [
            encoder.marked(next(pieces) + _near_blanks([next(pieces) for _ in template.pieces], mask))
            for template in templates
        ]

        def run(batch: list[int]) -> Sequence[Tensor]:
            blanks = [
                (row, at)
                for row, index in enumerate(batch)
                for at, t in enumerate(tokens[index])
                if t == mask
            ]
            with only_at(encoder.model, lambda hidden: hidden[tuple(zip(*blanks, strict=True))][None]):
                (hidden,) = encoder.hidden(encoder.model.roberta, [tokens[index] for index in batch])
            return hidden.split([len(templates[i].capitals) for i in batch])

        # The output layer is a third of the model, so it sees the blanks alone.
        at_blanks = torch.cat(encoder.batcher.map(run, [len(row) for row in tokens]))
        log_probs = encoder.model.lm_head(at_blanks).float().log_softmax(-1)
        fits = log_probs.index_select(1, self._lower)
        capitals = [n for n, capital in enumerate(c for t in templates for c in t.capitals) if capital]
        fits[capitals] = torch.maximum(fits[capitals], log_probs[capitals].index_select(1, self._upper))
        return fits


def _near_blanks(pieces: list[list[int]], mask: int) -> list[int]:
    first, *middle, last = pieces
    tokens = [*first[-CONTEXT_TOKENS:], mask]
    for piece in middle:
        tokens += [*piece[:CONTEXT_TOKENS], *piece[CONTEXT_TOKENS:][-CONTEXT_TOKENS:], mask]
    return tokens + last[:CONTEXT_TOKENS]
