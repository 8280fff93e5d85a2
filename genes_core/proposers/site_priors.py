"""How promising each site of a text is, before any word is tried there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from genes_core.guides.steering import WordSteering, opposition
from genes_core.models.filler import Filler
from genes_core.models.word_classes import GRAMMATICAL, MODIFIABLE
from genes_core.proposers.aim import Aim
from genes_core.proposers.sites import Site, sites
from genes_core.sampler.chain import Candidate
from genes_core.settings import Sampler
from genes_core.text.negation import is_negator
from genes_core.text.protection import touches
from genes_core.text.words import editable_words, lower_words

GRAMMATICAL_RELIEF = 0.8  # of its blame: a word that only holds the sentence together seldom has a substitute


@dataclass(frozen=True)
class SitePriors:
    filler: Filler
    steering: WordSteering
    sampler: Sampler
    aim: Aim

    def __call__(self, bases: Sequence[Candidate]) -> list[list[tuple[Site, float]]]:
        """Each text's sites, with their log-weights."""
        even = [np.ones(len(editable_words(base.text))) for base in bases]
        blames = self._blame(bases) if self.sampler.tilt else even
        return [list(self._weighed(base, blame)) for base, blame in zip(bases, blames, strict=True)]

    def _blame(self, bases: Sequence[Candidate]) -> Iterator[np.ndarray]:
        for base, blame in zip(bases, self.steering.blame(bases), strict=True):
            against = np.clip(
                -self.steering.leanings(base.text, base.chain.target), 0, self.sampler.most_leaning
            )
            weights = blame * np.exp(self.sampler.leaning_blame * against)
            yield weights / weights.sum()

    def _weighed(self, base: Candidate, blame: np.ndarray) -> Iterator[tuple[Site, float]]:
        sampler, steered = self.sampler, self.sampler.tilt > 0
        spans, words = editable_words(base.text), lower_words(base.text)
        opposed = np.flatnonzero(opposition(self.steering, base, sampler.plain_leaning) * steered).tolist()
        fixed = (self.steering.fixed_words(base) & steered) | touches(self.aim.protected, base.text, spans)
        grammatical = self.filler.share(words, GRAMMATICAL, 0) * ~np.array([*map(is_negator, words)])
        blame = blame * (1 - GRAMMATICAL_RELIEF * grammatical)
        modifiable = self.filler.share(words, MODIFIABLE, 0.5) + 0.05
        adding = sampler.adding_prior * self.aim.only_adds(base.chain.target)
        for site in sites(base.text, spans, blame, opposed, fixed, sampler.blame_power, modifiable):
            if site.move != "append" or "append" not in base.moves:
                prior = getattr(sampler, f"{site.move}_prior", 0)
                yield site, site.log_blame + prior + adding * (site.move in ("insert", "append"))
