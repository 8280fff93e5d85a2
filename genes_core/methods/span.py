"""`genes-span`: steered word edits, with negations in long texts and clause rewrites for stuck chains."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from genes_core.filters.verifier import VERIFIED, Verifier
from genes_core.guides.requirement import LABEL, log_odds_of, probability, wanted_log_odds
from genes_core.guides.sentence_steering import SentenceSteering
from genes_core.guides.steering import WordSteering
from genes_core.methods.terms import attribute_term, edit_term, floor_term, identity_term, verifier_term
from genes_core.methods.toolkit import Block, Toolkit
from genes_core.models.rewriter import Decoding
from genes_core.proposers.aim import Aim
from genes_core.proposers.clause import ClauseProposer
from genes_core.proposers.negation import NegationProposer
from genes_core.proposers.prompts import clause_prompt
from genes_core.proposers.variety import Variety
from genes_core.proposers.word import WordProposer
from genes_core.sampler.acceptance import descend
from genes_core.sampler.chain import Candidate, Chain, Kernel, Proposals, Score, State
from genes_core.sampler.energy import Energy
from genes_core.settings import Sampler, Settings

MISJUDGED_SHORTFALL = 1.5  # a source that already passes for the target needs an edit all the same


def kernel(block: Block) -> Kernel:
    tools, sampler = block.tools, block.tools.sampler
    if not block.sentences:
        words = _word_kernel(tools, tools.verified_steering(), sampler, tools.verifier)
        return _with_clauses(words, block) if sampler.rewrites else words
    # Each sentence of a long text gets a shorter search, since others can make up for it.
    proposals, patience = (
        math.ceil(n * sampler.sentence_effort) for n in (sampler.proposals, sampler.patience)
    )
    words = _word_kernel(tools, block.sentences, replace(sampler, proposals=proposals, patience=patience))
    return _with_negations(words, tools, block.sentences) if sampler.tilt else words


def _word_kernel(
    tools: Toolkit, steering: WordSteering, sampler: Sampler, verifier: Verifier | None = None
) -> Kernel:
    variety, shortfall = Variety(sampler.variety), partial(_shortfall, tools.settings, bool(verifier))
    attributes = [attribute_term(needed, sampler.beta1, shortfall) for needed in tools.requirements]
    doubt = partial(_doubt, tools.settings, verifier)
    marked, absent = (list(verifier.checks), verifier.absent) if verifier else ([], [])
    terms = [
        tools.bleu(twins_only=True),
        *([] if sampler.new_identities else [identity_term]),
        edit_term(steering, sampler, marked),
        *tools.user_terms,
        *attributes,
        *tools.fluency_terms(),
        variety.term,
        floor_term(tools.bertscore(tools.floor)),
        *([verifier_term(verifier, sampler.beta1, doubt)] if verifier else []),
    ]
    keep = {term: sampler.finalists + to_come for to_come, term in enumerate(reversed(attributes))}

    def finished(state: State) -> bool:
        current, scores = state.current, state.current.scores
        if (
            state.iterations >= min(sampler.iterations, sampler.word_iterations)
            or state.stalls >= sampler.patience
            or tools.stops_early(state)
        ):
            return True
        label, *others = (shortfall(current, needed.name) for needed in tools.requirements)
        if scores.get("rise", 0) > sampler.fluent_rise or max(label, doubt(current)) > sampler.near_margin:
            return False
        if verifier:  # a further turn seldom improves a twin that it confirms
            return _is_confirmed(tools.settings, verifier, current) and (
                bool(state.stalls) or not any(others)
            )
        flaws = (
            scores.get("surprise", 0) / sampler.surprise_limit + scores["edit_cost"] / sampler.edit_cost_limit
        )
        return bool(state.stalls) or (flaws <= 1 and not any((label, *others)))

    return Kernel(
        WordProposer(tools.filler, steering, variety, sampler, Aim(marked, absent, tools.protected)),
        Energy(terms, keep | {variety.term: sampler.verified_finalists if verifier else 1}),
        descend(sampler.stall_gain),
        finished,
        # No edit can be confirmed where the verifier takes the source for a typical row of the target.
        hopeless=lambda s: bool(verifier and s.current.scores[VERIFIED] >= verifier.typical(s.chain.target)),
        observe=variety.observe,
    )


def _shortfall(settings: Settings, verified: bool, candidate: Candidate, name: str) -> float:
    """The share of its wanted log-odds that a requirement lacks. Further attributes need only hold."""
    sampler, source, reached = settings.sampler, candidate.origin.scores[name], candidate.scores[name]
    if name != LABEL:
        return max(0.0, -reached) / sampler.least_gain
    if verified:  # the verifier sees to it that the edit makes a difference
        least = log_odds_of(max(settings.min_confidence, 0.6))
        wanted = max(least * (1 + sampler.near_margin), -sampler.margin * source)
        return max(0.0, wanted - reached) / (wanted + max(-source, 0))
    if source > 0 and not candidate.moves:
        return MISJUDGED_SHORTFALL
    return max(0.0, 1 - reached / wanted_log_odds(source, sampler.margin, sampler.least_gain))


def _doubt(settings: Settings, verifier: Verifier | None, candidate: Candidate) -> float:
    """The share of the way from the source to a typical row of the target that the verifier still misses."""
    if not verifier:
        return 0.0
    sampler, target, source = settings.sampler, candidate.chain.target, candidate.origin.scores[VERIFIED]
    wanted = max(
        verifier.needed(target, source, settings), sampler.verified_margin * verifier.typical(target)
    )
    return max(0.0, wanted - candidate.scores.get(VERIFIED, source)) / max(wanted - source, 1e-6)


def _is_confirmed(settings: Settings, verifier: Verifier, candidate: Candidate) -> bool:
    needed = verifier.needed(candidate.chain.target, candidate.origin.scores[VERIFIED], settings)
    is_flipped = probability(candidate.scores[LABEL]) >= settings.min_confidence
    return is_flipped and candidate.scores.get(VERIFIED, -math.inf) >= needed


def _with_clauses(words: Kernel, block: Block) -> Kernel:
    """A chain that is about to give up, far from its margin, is offered rewrites of one clause, once."""
    tools, sampler, offered = block.tools, block.tools.sampler, set[Chain]()

    def is_stuck(state: State) -> bool:
        lacking = (
            _shortfall(tools.settings, bool(tools.verifier), state.current, needed.name)
            for needed in tools.requirements
        )
        is_last_turn = state.stalls >= sampler.patience - 1 and state.chain not in offered
        return is_last_turn and max(lacking) > sampler.far_from_margin

    def propose(states: Sequence[State]) -> Proposals:
        proposals = {state.chain: [*own] for state, own in zip(states, words.propose(states), strict=True)}
        if stuck := list(filter(is_stuck, states)):
            clauses = ClauseProposer(
                tools.proposer,
                lambda target, clause: clause_prompt(
                    tools.settings.prompt, block.labels.name(target), clause
                ),
                tools.steering(tools.proposer) if sampler.tilt else None,
                Decoding(sampler.temperature, sampler.gamma),
                sampler.clause_drafts,
            )
            for state, rewrites in zip(stuck, clauses(stuck), strict=True):
                offered.add(state.chain)
                proposals[state.chain] += rewrites
        return list(proposals.values())

    return replace(words, propose=propose, waits=is_stuck)


def _with_negations(words: Kernel, tools: Toolkit, steering: SentenceSteering) -> Kernel:
    """Beside a strong new word a negation would never win, so it has the first turn to itself."""
    negate = NegationProposer(steering, tools.sampler)

    def propose(states: Sequence[State]) -> Proposals:
        negated = negate(states)
        worded = iter(words.propose([state for state, own in zip(states, negated, strict=True) if not own]))
        return [own or next(worded) for own in negated]

    def accept(states: Sequence[State], proposals: Proposals, score: Score) -> list[State]:
        """A chain that refuses every negation has yet to try a word, so that is no stall."""
        return [
            replace(new, stalls=0) if not new.best and any(c and c.moves == ("negate",) for c in own) else new
            for new, own in zip(words.accept(states, proposals, score), proposals, strict=True)
        ]

    def is_settled(current: Candidate) -> bool:
        """In a long text, a neutral sentence is good enough."""
        if not current.moves or steering.votes_against(current).any():
            return False
        label, *attributes = (current.scores[needed.name] for needed in tools.requirements)
        flipped = "negate" in current.moves or (label > 0 and not steering.is_plainly_old(current))
        return (
            flipped
            and current.scores.get("rise", 0) <= tools.sampler.fluent_rise
            and all(x > 0 for x in attributes)
        )

    return replace(
        words, propose=propose, accept=accept, finished=lambda s: is_settled(s.current) or words.finished(s)
    )
