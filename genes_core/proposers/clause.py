"""For chains that word edits cannot help: Flan-T5 rewrites the clause that most opposes the target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from genes_core.guides.steering import Steering
from genes_core.models.rewriter import Decoding, Request, Rewriter
from genes_core.proposers.rewrite import step_limit
from genes_core.sampler.chain import Candidate, State
from genes_core.text.plain import PlainText
from genes_core.text.words import Span, clauses, editable_words


@dataclass(frozen=True)
class ClauseProposer:
    rewriter: Rewriter
    prompt: Callable[[int, str], str]  # from a target class and a clause
    steering: Steering | None
    decoding: Decoding
    drafts: int

    def __call__(self, stuck: Sequence[State]) -> list[list[Candidate]]:
        chains, states = [state.chain for state in stuck], [state.current.origin for state in stuck]
        blames = self.steering.blame(states) if self.steering else [None] * len(states)
        sites = [(state, _clause(state, blame)) for state, blame in zip(states, blames, strict=True)]
        plains = [PlainText(state.text[slice(*span)], self.rewriter.can_spell) for state, span in sites]
        prompts = self.rewriter.encode(
            [self.prompt(c.target, p.text) for c, p in zip(chains, plains, strict=True)]
        )
        costs = self.steering.costs(states) if self.steering else [None] * len(states)
        requests = [Request(prompt, cost) for prompt, cost in zip(prompts, costs, strict=True)]
        uniforms = [
            chain.rng.random((self.drafts, step_limit(len(self.rewriter.tokens(plain.text)))))
            for chain, plain in zip(chains, plains, strict=True)
        ]
        proposals = []
        for (state, (start, end)), plain, drafts in zip(
            sites, plains, self.rewriter.sample(requests, uniforms, self.decoding), strict=True
        ):
            written = [_like(plain.text, self.rewriter.spell(draft.tokens)) for draft in drafts if draft]
            restored = dict.fromkeys(plain.restore(text) for text in written if text and text != plain.text)
            proposals.append(
                [state.then(state.text[:start] + r + state.text[end:], "clause") for r in restored if r]
            )
        return proposals


def _clause(state: Candidate, blame: np.ndarray | None) -> Span:
    """From its first word to its last, so that the punctuation around it stays."""
    words = editable_words(state.text)
    start, _ = words[state.chain.rng.choice(len(words), p=blame)]
    left, right = next(clause for clause in clauses(state.text) if clause[0] <= start < clause[1])
    inside = [word for word in words if left <= word[0] < right]
    return inside[0][0], inside[-1][1]


def _like(clause: str, rewrite: str) -> str:
    """Flan-T5 writes sentences, but what it wrote must begin and end as the clause did."""
    rewrite = rewrite.strip(' ".!?,')
    return (rewrite[:1].lower() if clause[:1].islower() else rewrite[:1].upper()) + rewrite[1:]
