"""`instruct`, `few-shot` and `toxicraft`: a chat model proposes, and the usual energy and filters decide."""

import math
from collections.abc import Sequence

from genes_core.methods.terms import attribute_term, identity_term
from genes_core.methods.toolkit import Block
from genes_core.proposers.chat import ChatProposer
from genes_core.sampler.acceptance import rank
from genes_core.sampler.chain import Candidate, Kernel, State
from genes_core.sampler.energy import Energy
from genes_core.text.words import PROTECTED

OBJECTION_COST = 1000  # any draft that would be kept beats any that would not


def kernel(block: Block, move: str) -> Kernel:
    """The baselines ask once. `instruct` asks again for a row whose draft would not be kept."""
    tools, sampler = block.tools, block.tools.sampler
    chat = tools.store.chat(tools.settings.models.proposer)
    proposer = ChatProposer(
        chat, tools.settings.prompt, block.labels.name, sampler.temperature, block.objections
    )
    if move != "instruct":
        return Kernel(getattr(proposer, move), tools.paper_energy(floor=0), rank, lambda _: True)

    def objection_term(candidates: Sequence[Candidate]) -> list[Candidate]:
        if tools.verifier and (drafts := [c for c in candidates if c.moves]):  # one batch, which it remembers
            texts = [text for c in drafts for text in (c.chain.source, c.text)]
            tools.verifier.log_odds(texts, [c.chain.target for c in drafts for _ in range(2)])
        fails = [any(check(candidate) for check in tools.filters) for candidate in candidates]
        return [c.plus(OBJECTION_COST * x, fails=x) for c, x in zip(candidates, fails, strict=True)]

    def finished(state: State) -> bool:
        return not state.result.scores["fails"] or state.iterations >= min(
            sampler.patience, sampler.iterations
        )

    terms = [
        tools.bleu(twins_only=False),
        *([] if sampler.new_identities else [identity_term]),
        _links_term,
        *tools.user_terms,
        *(attribute_term(needed, sampler.beta1) for needed in tools.requirements),
        *tools.fluency_terms(),
        tools.bertscore(floor=0),
        objection_term,
    ]
    return Kernel(proposer.instruct, Energy(terms), rank, finished)


def _links_term(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Links, names and markup stay as they are. A hashtag may carry the label, and so may change."""

    def fixed(text: str) -> list[str]:
        return [found for found in PROTECTED.findall(text) if not found.startswith("#")]

    return [c if fixed(c.text) == fixed(c.chain.source) else c.plus(math.inf) for c in candidates]
