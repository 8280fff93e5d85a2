"""Local edits: the guide picks the places, and a masked language model, tilted to the target, the words."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from genes_core.guides.requirement import LABEL
from genes_core.guides.steering import WordSteering, opposition
from genes_core.models.filler import Filler
from genes_core.models.word_classes import GRAMMATICAL, MODIFIABLE
from genes_core.proposers.sites import Site, sites
from genes_core.proposers.variety import Variety
from genes_core.sampler.chain import Candidate, Chain, State
from genes_core.settings import Sampler
from genes_core.text.edits import added_words
from genes_core.text.identities import GROUP_WORDS
from genes_core.text.negation import is_negator
from genes_core.text.protection import touches
from genes_core.text.slips import slips
from genes_core.text.words import PROTECTED, editable_words, lower_words

SHORTLIST = 32
UNFIT = 100.0  # a cost that rules a word out
OWN_LANGUAGE_FIT = 7.0
SITES_AT_ONCE = 512  # each blank holds a score for the whole vocabulary


@dataclass(frozen=True)
class Edit:
    base: Candidate
    site: Site
    priority: float  # decides which edits are scored first
    cost: float = 0.0


class WordProposer:
    """Each call fills a few more sites, and proposes the most promising fills that are not yet tried."""

    def __init__(
        self,
        filler: Filler,
        steering: WordSteering,
        variety: Variety,
        sampler: Sampler,
        neutral: Container[int] = (),
        adds: Container[int] = (),
        protected: Sequence[re.Pattern[str]] = (),
    ) -> None:
        """A `neutral` class is the absence of the others, so no word need speak for it.

        Towards a class in `adds`, no word of the source need be to blame.
        """
        self._neutral, self._adds, self._protected = neutral, adds, protected
        self._numbers = {word: number for number, word in enumerate(filler.words)}
        self._filler, self._steering, self._variety, self._sampler = filler, steering, variety, sampler
        self._sites: dict[Candidate, list[Edit]] = {}  # not yet filled, the best last
        self._filled: dict[Candidate, list[Edit]] = defaultdict(list)  # not yet proposed
        self._tried: set[tuple[Chain, str]] = set()

    def __call__(self, states: Sequence[State]) -> list[list[Candidate]]:
        sampler = self._sampler
        rooms = {base: math.ceil(sampler.proposals / len(own)) for own in map(_bases, states) for base in own}
        self._rank_sites([base for base in rooms if base not in self._sites])
        opened = [edit for base, room in rooms.items() for edit in self._next_sites(base, room)]
        deletions = [
            replace(edit, priority=edit.priority + sampler.deletion_priority, cost=sampler.deletion_cost)
            for edit in opened
            if not edit.site.old
        ]
        for edit in deletions + self._steered([edit for edit in opened if edit.site.old]):
            self._filled[edit.base].append(edit)
        proposals: dict[Chain, list[Candidate]] = {state.chain: [] for state in states}
        for edit in self._completed(
            [e for base, room in rooms.items() for e in self._next_edits(base, room)]
        ):
            base, (text,) = edit.base, edit.site.pieces
            is_new = text != base.chain.source and (base.chain, text) not in self._tried
            if (
                is_new
                and slips(text) <= slips(base.text)
                and editable_words(text)
                and PROTECTED.findall(text) == PROTECTED.findall(base.text)
            ):
                self._tried.add((base.chain, text))
                proposals[base.chain].append(base.then(text, edit.site.move, edit.cost))
        return list(proposals.values())

    def _rank_sites(self, bases: Sequence[Candidate]) -> None:
        sampler, steered = self._sampler, self._sampler.tilt > 0
        words = [editable_words(base.text) for base in bases]
        blames = self._steering.blame(bases) if steered else [np.ones(len(spans)) for spans in words]
        for base, spans, blame in zip(bases, words, blames, strict=True):
            opposed = np.flatnonzero(
                opposition(self._steering, base, sampler.plain_leaning) * steered
            ).tolist()
            fixed = (self._steering.fixed_words(base) & steered) | touches(self._protected, base.text, spans)
            lower, target = lower_words(base.text), base.chain.target
            if steered:
                against = np.clip(-self._steering.leanings(base.text, target), 0, sampler.most_leaning)
                blame = blame * np.exp(sampler.leaning_blame * against)
                blame = blame / blame.sum()
            # A word that only holds the sentence together seldom has a substitute.
            blame = blame * (
                1 - 0.8 * self._filler.share(lower, GRAMMATICAL, 0) * ~np.array([*map(is_negator, lower)])
            )
            modifiable = self._filler.share(lower, MODIFIABLE, 0.5) + 0.05
            boost = sampler.adding_prior * (target in self._adds)
            edits = [
                Edit(
                    base,
                    site,
                    site.log_blame
                    + getattr(sampler, f"{site.move}_prior", 0)
                    + boost * (site.move in ("insert", "append")),
                )
                for site in sites(base.text, spans, blame, opposed, fixed, sampler.blame_power, modifiable)
                if not (site.move == "append" and site.move in base.moves)
            ]
            keys = [edit.priority for edit in edits] + self._noise(base.chain, len(edits))
            self._sites[base] = [edits[index] for index in np.argsort(keys)]

    def _next_sites(self, base: Candidate, room: float) -> Iterator[Edit]:
        while room > 0 and self._sites[base]:
            yield (edit := self._sites[base].pop())
            room -= self._sampler.proposals_per_site if edit.site.old else 0  # a deletion needs no filler

    def _next_edits(self, base: Candidate, room: int) -> list[Edit]:
        waiting = sorted(self._filled[base], key=lambda edit: -edit.priority)
        self._filled[base] = waiting[room:]
        return waiting[:room]

    def _steered(self, edits: Sequence[Edit]) -> list[Edit]:
        """A few fills of each site."""
        sampler, tried, filled = self._sampler, Counter[str](), []
        shortlists = (blank for some in _chunks(edits) for blank in self._shortlists(some))
        for edit in edits:
            site, chain = edit.site, edit.base.chain
            ranks = range(sampler.fills_per_site)
            fills = [replace(edit, priority=edit.priority - sampler.rank_cost * rank) for rank in ranks]
            used = {word.lower() for word in site.old} | set(added_words(chain.source, edit.base.text))
            used |= set() if sampler.new_identities else GROUP_WORDS
            steered = len(site.old) - (site.unsteered is not None)
            for blank, shortlist in reversed([(blank, next(shortlists)) for blank in range(len(site.old))]):
                if blank != site.unsteered:
                    drawn = [fill for fill in self._drawn(chain, tried, *shortlist) if fill[0] not in used]
                    fills = [
                        self._fill(e, blank, word, fit, key / steered)
                        for e, (word, fit, key) in zip(fills, drawn, strict=False)
                    ]
                    used.update(word for word, *_ in drawn[:2])
                    tried.update(word for word, *_ in drawn[:2])
            filled += (
                fills if site.unsteered is None else fills[: 1 + (site.move == "append")]
            )  # its other word costs a further pass
        return filled

    def _fill(self, edit: Edit, blank: int, word: str, fit: float, priority: float = 0.0) -> Edit:
        cost = edit.cost + max(0.0, -fit - self._sampler.easy_fit)
        return Edit(edit.base, edit.site.filled(blank, word), edit.priority + priority, cost)

    def _shortlists(self, edits: Sequence[Edit]) -> Iterator[tuple[np.ndarray, ...]]:
        """For each blank: the best words after tilting, their scores, and their fits."""
        sampler, filler = self._sampler, self._filler
        primers = [self._primer(edit.base.chain) for edit in edits]
        openings = [", ".join(words).capitalize() + ". " if words else "" for words in primers]
        fits = filler.fits([edit.site.template(text) for edit, text in zip(edits, openings, strict=True)])
        bases = [edit.base for edit in edits for _ in edit.site.old]
        olds = [old if len(old) > 1 else "" for edit in edits for old in edit.site.old]
        agreement = filler.agreement(fits, olds)
        if not filler.is_english:  # a word of another language fits badly, however like the old one it is
            agreement = agreement * (fits > -OWN_LANGUAGE_FIT)
        fits = fits + sampler.likeness * filler.likeness(olds) + agreement.clamp_min(1e-6).log()
        most = [
            sampler.neutral_leaning if b.chain.target in self._neutral else sampler.most_leaning
            for b in bases
        ]
        gains = torch.minimum(-self._steering.costs(bases), fits.new_tensor(most)[:, None])
        unfit = (fits < -sampler.least_fit) | (agreement < sampler.least_agreement)
        # The filler would copy a primer's own words into any blank.
        blanks = (words for edit, words in zip(edits, primers, strict=True) for _ in edit.site.old)
        if copies := [
            (n, self._numbers[w]) for n, words in enumerate(blanks) for w in words if w in self._numbers
        ]:
            unfit[tuple(zip(*copies, strict=True))] = True
        tilted = fits + sampler.tilt * gains - UNFIT * unfit
        scores, tokens = tilted.topk(min(SHORTLIST, tilted.shape[1]))
        return zip(*(part.cpu().numpy() for part in (tokens, scores, fits.gather(1, tokens))), strict=True)

    def _drawn(
        self, chain: Chain, tried: Counter[str], tokens: np.ndarray, scores: np.ndarray, fits: np.ndarray
    ) -> list[tuple[str, float, float]]:
        """A shortlist's words, fits and keys, in the order of a draw without replacement."""
        words = [self._filler.words[token] for token in tokens]
        overuse = [self._variety.cost(w, chain, self._sampler.proposed_use * tried[w]) for w in words]
        keys = scores - overuse + self._noise(chain, len(words))
        return [
            (words[index], float(fits[index]), float(keys[index]))
            for index in np.argsort(-keys)
            if keys[index] > -UNFIT / 2
        ]

    def _completed(self, edits: Sequence[Edit]) -> list[Edit]:
        """Gives each two-word fill its other word."""
        done = [edit for edit in edits if not edit.site.old]
        for halves in _chunks([edit for edit in edits if edit.site.old]):
            fits, tokens = torch.max(self._filler.fits([edit.site.template("") for edit in halves]), dim=1)
            best = zip(halves, tokens.tolist(), fits.tolist(), strict=True)
            done += [self._fill(edit, 0, self._filler.words[token], fit) for edit, token, fit in best]
        return done

    def _noise(self, chain: Chain, count: int) -> np.ndarray:
        """Sorting by score plus this draws without replacement."""
        return self._sampler.fill_noise * self._sampler.temperature * chain.rng.gumbel(size=count)

    def _primer(self, chain: Chain) -> list[str]:
        """Words of the target label, put before the text so that the filler expects that label."""
        if (
            not (self._sampler.tilt and self._sampler.primer_words and self._filler.is_english)
            or chain.target in self._neutral
        ):
            return []
        typical = self._steering.lexicon(chain.target).typical()
        return chain.rng.choice(
            typical, min(len(typical), self._sampler.primer_words), replace=False
        ).tolist()


def _chunks(edits: Sequence[Edit]) -> Iterator[Sequence[Edit]]:
    return (edits[first : first + SITES_AT_ONCE] for first in range(0, len(edits), SITES_AT_ONCE))


def _bases(state: State) -> list[Candidate]:
    """A state that has flipped but will not do is as often the wrong edit as an unfinished one."""
    current = state.current
    return (
        [current, current.parent]
        if current.parent and (current.scores[LABEL] > 0 or state.stalls)
        else [current]
    )
