"""Local edits: the guide picks the places, and a masked language model, tilted to the target, the words."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch

from genes_core.guides.requirement import LABEL
from genes_core.guides.steering import WordSteering
from genes_core.models.filler import Filler
from genes_core.proposers.aim import Aim
from genes_core.proposers.shortlists import Shortlists
from genes_core.proposers.site_priors import SitePriors
from genes_core.proposers.sites import Site
from genes_core.proposers.variety import Variety
from genes_core.sampler.chain import Candidate, Chain, State
from genes_core.settings import Sampler
from genes_core.text.edits import added_words
from genes_core.text.identities import GROUP_WORDS
from genes_core.text.slips import slips
from genes_core.text.words import PROTECTED, editable_words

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
        aim: Aim | None = None,
    ) -> None:
        self._filler, self._variety, self._sampler = filler, variety, sampler
        self._priors = SitePriors(filler, steering, sampler, aim or Aim())
        self._shortlists = Shortlists(filler, steering, sampler, aim or Aim())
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
            if (base.chain, text) not in self._tried and _is_allowed(base, text):
                self._tried.add((base.chain, text))
                proposals[base.chain].append(base.then(text, edit.site.move, edit.cost))
        return list(proposals.values())

    def _rank_sites(self, bases: Sequence[Candidate]) -> None:
        for base, weighed in zip(bases, self._priors(bases), strict=True):
            keys = [prior for _, prior in weighed] + self._noise(base.chain, len(weighed))
            self._sites[base] = [Edit(base, *weighed[index]) for index in np.argsort(keys)]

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
        shortlists = (
            blank
            for some in _chunks(edits)
            for blank in self._shortlists([e.base for e in some], [e.site for e in some])
        )
        for edit in edits:
            site, chain = edit.site, edit.base.chain
            ranks = range(sampler.fills_per_site)
            fills = [Edit(edit.base, site, edit.priority - sampler.rank_cost * n, edit.cost) for n in ranks]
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
            if site.unsteered is not None:  # its other word costs a further pass
                fills = fills[: 2 if site.move == "append" else 1]
            filled += fills
        return filled

    def _fill(self, edit: Edit, blank: int, word: str, fit: float, priority: float = 0.0) -> Edit:
        cost = edit.cost + max(0.0, -fit - self._sampler.easy_fit)
        return Edit(edit.base, edit.site.filled(blank, word), edit.priority + priority, cost)

    def _drawn(
        self, chain: Chain, tried: Counter[str], tokens: np.ndarray, scores: np.ndarray, fits: np.ndarray
    ) -> list[tuple[str, float, float]]:
        """A shortlist's words, fits and keys, in the order of a draw without replacement."""
        allowed = np.flatnonzero(scores > -np.inf)
        words = [self._filler.words[token] for token in tokens[allowed].tolist()]
        overuse = [self._variety.cost(w, chain, self._sampler.proposed_use * tried.get(w, 0)) for w in words]
        keys = scores[allowed] - overuse + self._noise(chain, len(tokens))[allowed]
        return sorted(zip(words, fits[allowed].tolist(), keys.tolist(), strict=True), key=lambda one: -one[2])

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


def _is_allowed(base: Candidate, text: str) -> bool:
    old_slips, protected = _to_keep(base.text)
    is_sound = bool(editable_words(text)) and slips(text) <= old_slips
    return text != base.chain.source and is_sound and PROTECTED.findall(text) == protected


@lru_cache(2)  # the edits of one text come together
def _to_keep(text: str) -> tuple[int, list[str]]:
    return slips(text), PROTECTED.findall(text)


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
