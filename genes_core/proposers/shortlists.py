"""The words that could fill a blank: they fit it, and they lean to the target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from genes_core.guides.steering import WordSteering
from genes_core.models.filler import Filler
from genes_core.proposers.aim import Aim
from genes_core.proposers.sites import Site
from genes_core.sampler.chain import Candidate, Chain
from genes_core.settings import Sampler

SHORTLIST = 32
OWN_LANGUAGE_FIT = 7.0  # nats: a word of another language fits worse, however like the old one it is

Shortlist = tuple[np.ndarray, ...]  # the words' numbers, their tilted scores, and their fits


@dataclass(frozen=True)
class Shortlists:
    filler: Filler
    steering: WordSteering
    sampler: Sampler
    aim: Aim

    def __call__(self, bases: Sequence[Candidate], sites: Sequence[Site]) -> Iterator[Shortlist]:
        """One for each blank of each site. A word that is ruled out has a score of minus infinity."""
        sampler, filler = self.sampler, self.filler
        primers = [self._primer(base.chain) for base in bases]
        openings = [", ".join(words).capitalize() + ". " if words else "" for words in primers]
        fits = filler.fits([site.template(text) for site, text in zip(sites, openings, strict=True)])
        owners = [number for number, site in enumerate(sites) for _ in site.old]
        olds = [old if len(old) > 1 else "" for site in sites for old in site.old]
        agreement = filler.agreement(fits, olds)
        if not filler.is_english:
            agreement = agreement * (fits > -OWN_LANGUAGE_FIT)
        fits = fits + sampler.likeness * filler.likeness(olds) + agreement.clamp_min(1e-6).log()
        unfit = (fits < -sampler.least_fit) | (agreement < sampler.least_agreement)
        # The filler would copy a primer's own words into any blank.
        primed = [
            (at, filler.numbers[w]) for at, n in enumerate(owners) for w in primers[n] if w in filler.numbers
        ]
        if primed:
            unfit[tuple(zip(*primed, strict=True))] = True
        most = fits.new_tensor([self._most_leaning(bases[number].chain) for number in owners])
        gains = torch.minimum(-self.steering.costs([bases[number] for number in owners]), most[:, None])
        tilted = (fits + sampler.tilt * gains).masked_fill(unfit, -torch.inf)
        scores, tokens = tilted.topk(min(SHORTLIST, tilted.shape[1]))
        return zip(*(part.cpu().numpy() for part in (tokens, scores, fits.gather(1, tokens))), strict=True)

    def _most_leaning(self, chain: Chain) -> float:
        return self.sampler.neutral_leaning if chain.target in self.aim.absent else self.sampler.most_leaning

    def _primer(self, chain: Chain) -> list[str]:
        """Words of the target label, put before the text so that the filler expects that label."""
        count = self.sampler.primer_words
        if not (self.sampler.tilt and count and self.filler.is_english) or chain.target in self.aim.absent:
            return []
        typical = self.steering.lexicon(chain.target).typical()
        return chain.rng.choice(typical, min(len(typical), count), replace=False).tolist()
