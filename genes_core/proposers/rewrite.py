"""The paper's move: Flan-T5 rewrites the whole text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from genes_core.guides.steering import Steering
from genes_core.models.rewriter import Decoding, Draft, Request, Rewriter
from genes_core.sampler.chain import Candidate, Chain, Proposals, State
from genes_core.text.plain import PlainText

DRAFTS_AT_ONCE = 8  # those after an accepted one are wasted, but few are accepted

Tokens = tuple[int, ...]


def step_limit(tokens: int) -> int:
    return tokens + tokens // 2 + 8


@dataclass
class RewriteProposer:
    rewriter: Rewriter
    prompt: Callable[[int, str], str]  # from a target class and a text
    steering: Steering | None
    decoding: Decoding
    iterations: int
    exact: bool  # whether proposals are to meet Eq. 3
    _sources: dict[Chain, tuple[PlainText, Tokens]] = field(default_factory=dict)
    _known: WeakKeyDictionary[Candidate, Request] = field(default_factory=WeakKeyDictionary)
    # A state's likely drafts come up again and again, and reading a prompt is most of a chain's work.
    _ways_back: dict[tuple[Chain, Tokens, Tokens], float] = field(default_factory=dict)

    def __call__(self, states: Sequence[State]) -> Proposals:
        uniforms = []
        for state in states:
            if state.chain not in self._sources:
                plain = PlainText(state.chain.source, self.rewriter.can_spell)
                self._sources[state.chain] = plain, self.rewriter.tokens(plain.text)
            # Fixed for the whole chain, so that the way back to a state is never too long.
            steps = step_limit(len(self._sources[state.chain][1]))
            uniforms.append(
                state.chain.rng.random((min(DRAFTS_AT_ONCE, self.iterations - state.iterations), steps))
            )
        drafts = self.rewriter.sample(self._requests([s.current for s in states]), uniforms, self.decoding)
        return [[self._candidate(s.current, d) for d in own] for s, own in zip(states, drafts, strict=True)]

    def log_reverse(self, candidates: Sequence[Candidate]) -> list[float]:
        """With the candidate's own prompt and gradient, as the chain would use if it stood there."""
        ways = {c: (c.chain, c.tokens, self._tokens(c.parent or c)) for c in candidates}
        if new := [candidate for candidate, way in ways.items() if way not in self._ways_back]:
            found = self.rewriter.log_probs(self._requests(new), [ways[c][2] for c in new], self.decoding)
            self._ways_back.update(zip([ways[candidate] for candidate in new], found, strict=True))
        return [self._ways_back[way] for way in ways.values()]

    def _tokens(self, candidate: Candidate) -> Tokens:
        return candidate.tokens or self._sources[candidate.chain][1]

    def _requests(self, states: Sequence[Candidate]) -> list[Request]:
        if new := [state for state in states if state not in self._known]:
            prompts = [self.prompt(s.chain.target, self.rewriter.spell(self._tokens(s))) for s in new]
            costs = self.steering.costs(new) if self.steering else [None] * len(new)
            self._known.update(zip(new, map(Request, self.rewriter.encode(prompts), costs), strict=True))
        return [self._known[state] for state in states]

    def _candidate(self, state: Candidate, draft: Draft | None) -> Candidate | None:
        if draft is None or draft.tokens == self._tokens(state) or not math.isfinite(draft.log_prob):
            return None
        written = self.rewriter.spell(draft.tokens)
        # Other token sequences spell the same text. Allowing one alone makes each state one draft.
        if self.exact and self.rewriter.tokens(written) != draft.tokens:
            return None
        text = self._sources[state.chain][0].restore(written)
        if not text or not text.strip():
            return None
        return state.then(text, "rewrite", log_forward=draft.log_prob, tokens=draft.tokens)
