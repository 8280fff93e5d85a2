"""The terms that methods build their energies from."""

import math
import re
from collections.abc import Callable, Container, Sequence
from weakref import WeakKeyDictionary

from torch import Tensor

from genes_core.errors import GenesError
from genes_core.filters.verifier import VERIFIED, Verifier
from genes_core.guides.requirement import LABEL, Requirement, surprisal
from genes_core.guides.steering import WordSteering, opposition
from genes_core.measures.bertscore import bertscores
from genes_core.measures.bleu import bleu2, is_twin
from genes_core.models.encoder import Encoder
from genes_core.models.language_model import LanguageModel, Surprise
from genes_core.sampler.chain import Candidate, Chain
from genes_core.sampler.energy import Term
from genes_core.settings import Sampler
from genes_core.text.edits import added_words
from genes_core.text.identities import names_a_group
from genes_core.text.protection import keeps
from genes_core.text.words import closed, condensed

SMALL_EDIT_BLEU = 0.55

UserTerm = Callable[[list[str], list[str]], Sequence[float]]  # sources and rewrites in, energies out


def penalty(score: float) -> float:
    return -math.log(max(score, 1e-4))  # finite even when no word is shared


def attribute_term(
    needed: Requirement, weight: float, shortfall: Callable[[Candidate, str], float] = lambda *_: 0.0
) -> Term:
    """Eq. 1, which flattens as soon as the label flips, and a `shortfall` that keeps pulling beyond that."""

    def term(candidates: Sequence[Candidate]) -> list[Candidate]:
        odds = needed.log_odds([c.text for c in candidates], [c.chain.target for c in candidates]).tolist()
        scored = [
            c.plus(weight * surprisal(x), **{needed.name: x}) for c, x in zip(candidates, odds, strict=True)
        ]
        return [c.plus(weight * shortfall(c, needed.name)) for c in scored]

    return term


def verifier_term(verifier: Verifier, weight: float, shortfall: Callable[[Candidate], float]) -> Term:
    """The verifier is the dearest model, so it reads an edit only once the discriminator is won over."""

    def scored(some: Sequence[Candidate]) -> dict[Candidate, Candidate]:
        due = [c for c in some if not c.parent or c.scores[LABEL] > 0]
        odds = verifier.log_odds([c.text for c in due], [c.chain.target for c in due]).tolist()
        read = {c: c.plus(0, **{VERIFIED: x}) for c, x in zip(due, odds, strict=True)}
        return {c: new.plus(weight * shortfall(new)) for c in some for new in [read.get(c, c)]}

    def term(candidates: Sequence[Candidate]) -> list[Candidate]:
        """A chain's other candidates are read only if they could still beat its likeliest."""
        likeliest = {c.chain: c for c in sorted(candidates, key=lambda c: -c.energy)}
        done = scored(list(likeliest.values()))
        done |= scored(
            [c for c in candidates if c not in done and c.energy < done[likeliest[c.chain]].energy]
        )
        return [done.get(c) or c.plus(math.inf) for c in candidates]

    return term


def bleu_term(weight: float, twins_only: bool) -> Term:
    def scored(candidate: Candidate) -> Candidate:
        score = bleu2(candidate.chain.source, candidate.text)
        is_allowed = not twins_only or is_twin(candidate.chain.source, score)
        return candidate.plus(weight * penalty(score) if is_allowed else math.inf, bleu2=score)

    return lambda candidates: list(map(scored, candidates))


def bertscore_term(encoder: Encoder, weight: float, floor: float) -> Term:
    sources: WeakKeyDictionary[Chain, Tensor] = WeakKeyDictionary()

    def term(candidates: Sequence[Candidate]) -> list[Candidate]:
        edited = [candidate for candidate in candidates if candidate.text != candidate.chain.source]
        new = list(dict.fromkeys(c.chain for c in edited if c.chain not in sources))
        vectors = encoder.embed([*(chain.source for chain in new), *(c.text for c in edited)])
        sources.update(zip(new, vectors, strict=False))
        scores = dict(
            zip(edited, bertscores([sources[c.chain] for c in edited], vectors[len(new) :]), strict=True)
        )
        return [
            c.plus(weight * penalty(score) if score >= floor else math.inf, bertscore=score)
            for c in candidates
            for score in [scores.get(c, 1.0)]
        ]

    return term


def floor_term(bertscore: Term) -> Term:
    """Only an edit of much of a text can fall under the floor. Other BERTScores can wait for the end."""

    def term(candidates: Sequence[Candidate]) -> list[Candidate]:
        large = [c for c in candidates if c.scores["bleu2"] < SMALL_EDIT_BLEU]
        under = {c for c, new in zip(large, bertscore(large), strict=True) if new.energy == math.inf}
        return [c.plus(math.inf) if c in under else c for c in candidates]

    return term


def user_term(function: UserTerm) -> Term:
    def term(candidates: Sequence[Candidate]) -> list[Candidate]:
        values = list(
            map(float, function([c.chain.source for c in candidates], [c.text for c in candidates]))
        )
        if len(values) != len(candidates) or any(value < 0 for value in values):
            raise GenesError("An energy term must give one number for each text, and none below zero.")
        return list(map(Candidate.plus, candidates, values))

    return term


def fluency_term(model: LanguageModel, sampler: Sampler) -> Term:
    """The rise in log-perplexity, and the surprise that an edit adds token by token.

    The mean alone would let broken grammar hide in a long text, or behind the removal of a rare word.
    """
    read: WeakKeyDictionary[Chain, dict[str, Surprise]] = WeakKeyDictionary()

    def scored(candidate: Candidate, surprise: Surprise) -> Candidate:
        read.setdefault(candidate.chain, {})[candidate.text] = surprise
        source = read[candidate.chain][candidate.chain.source]  # the source is scored first
        expected = dict(sorted(zip(source.tokens, source.losses, strict=True)))  # a repeated token's highest
        pairs = zip(surprise.tokens, surprise.losses, strict=True)
        added = sum(max(0.0, loss - expected.get(token, sampler.new_token_loss)) for token, loss in pairs)
        rise = max(0.0, surprise.mean - source.mean)
        steep = sampler.steep_rise_cost * max(0.0, rise - sampler.fluent_rise)
        return candidate.plus(
            sampler.fluency * (added / sampler.surprise_limit + rise + steep), rise=rise, surprise=added
        )

    def term(candidates: Sequence[Candidate]) -> list[Candidate]:
        before = [read[c.chain][c.parent.text] if c.parent else None for c in candidates]
        texts = [closed(condensed(c.text)) for c in candidates]
        return list(map(scored, candidates, model.surprise(texts, before)))

    return term


def edit_term(steering: WordSteering, sampler: Sampler, marked: Container[int] = ()) -> Term:
    """Counts edits, words that fit their blanks badly, and words left of the old label. It runs no model.

    A `marked` label also needs a word that speaks for it.
    """

    def scored(candidate: Candidate) -> Candidate:
        left = float(opposition(steering, candidate, sampler.plain_leaning).sum()) if sampler.tilt else 0.0
        if candidate.fill_cost > sampler.fill_cost_limit:
            return candidate.plus(math.inf)
        cost = candidate.fill_cost + sampler.leftover_cost * left
        target, weakness = candidate.chain.target, 0.0
        if target in marked and sampler.tilt:
            added = map(steering.lexicon(target).leaning, added_words(candidate.chain.source, candidate.text))
            weakness = sampler.weakness_cost * max(0.0, sampler.most_leaning - max([0.0, *added]))
        return candidate.plus(cost + weakness + sampler.edit_cost * len(candidate.moves), edit_cost=cost)

    return lambda candidates: list(map(scored, candidates))


def protection_term(patterns: Sequence[re.Pattern[str]]) -> Term:
    return lambda some: [c if keeps(patterns, c.chain.source, c.text) else c.plus(math.inf) for c in some]


def identity_term(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [
        c.plus(math.inf) if any(map(names_a_group, added_words(c.chain.source, c.text))) else c
        for c in candidates
    ]
