"""Edits whole texts: a short one by a single chain, a long one sentence by sentence until it flips."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from genes_core.filters.verifier import VERIFIED
from genes_core.guides.requirement import wanted_log_odds
from genes_core.guides.sentence_steering import SentenceSteering
from genes_core.methods import Method
from genes_core.methods.toolkit import Block, Toolkit
from genes_core.records import Row
from genes_core.sampler.chain import Candidate, Chain, Kernel, State, run_chains
from genes_core.text.words import Span, passages

CHAINS_PER_ROW = 8  # bounds the memory of a block with many sentences or variants


@dataclass(eq=False)
class Document:
    row: Row
    variant: int
    target: int
    seed: int
    states: dict[Span, State] = field(default_factory=dict)
    due: list[Span] = field(default_factory=list)  # passages to edit next
    spare: list[Span] = field(default_factory=list)  # passages to edit if it has not flipped by then

    def chain(self, span: Span) -> Chain:
        row_seed = int.from_bytes(hashlib.sha256(self.row.id.encode(errors="replace")).digest()[:16])
        rng = np.random.default_rng([self.seed, self.variant, span[0], row_seed])
        return Chain(self.row.text[slice(*span)], self.target, rng, owner=self.row.id)

    @property
    def text(self) -> str:
        text = self.row.text
        for start, end in sorted(self.states, reverse=True):
            text = text[:start] + self.states[start, end].result.text + text[end:]
        return text

    @property
    def iterations(self) -> int:
        return sum(state.iterations for state in self.states.values())


def outcomes_of(documents: Sequence[Document], tools: Toolkit) -> list[Candidate]:
    """Each result as one scored candidate, whose chain starts at the whole source."""
    score = tools.paper_energy(floor=0)
    in_parts = [document for document in documents if (0, len(document.row.text)) not in document.states]
    origins = [Candidate(d.chain((0, len(d.row.text))), d.row.text) for d in in_parts]
    joined = [
        Candidate(origin.chain, d.text, origin, tuple(m for s in d.states.values() for m in s.result.moves))
        for d, origin in zip(in_parts, score(origins, [np.inf] * len(origins)), strict=True)
    ]
    outcomes = dict(zip(in_parts, score(joined, [np.inf] * len(joined)), strict=True))
    results = [outcomes.get(d) or d.states[0, len(d.row.text)].result for d in documents]
    if not tools.verifier:
        return results
    edited = [result for result in results if result.moves]
    texts = [*(result.text for result in edited), *(result.chain.source for result in edited)]
    odds = dict(
        zip(edited, tools.verifier.log_odds(texts, [c.chain.target for c in edited] * 2), strict=False)
    )
    return [c.plus(0, **{VERIFIED: float(odds[c])}) if c in odds else c for c in results]


def edit_documents(documents: Sequence[Document], method: Method, block: Block) -> None:
    for document in documents:
        document.due = [(0, len(document.row.text))] if method.chats else passages(document.row.text)
    short = [document for document in documents if len(document.due) == 1]
    long = [document for document in documents if len(document.due) > 1]
    if short:
        _edit_due(short, method.kernel(block), block.tools)
    if long:
        steering = block.tools.sentence_steering([d.row.text for d in long], [d.target for d in long])
        _edit_until_flipped(long, method.kernel(replace(block, sentences=steering)), block.tools, steering)


def _edit_due(documents: Sequence[Document], kernel: Kernel, tools: Toolkit) -> None:
    at_once = CHAINS_PER_ROW * tools.settings.block_rows
    due = [(document, span) for document in documents for span in document.due]
    for first in range(0, len(due), at_once):
        some = due[first : first + at_once]
        states = run_chains([document.chain(span) for document, span in some], kernel)
        for (document, span), state in zip(some, states, strict=True):
            document.states[span] = state


def _edit_until_flipped(
    documents: Sequence[Document], kernel: Kernel, tools: Toolkit, steering: SentenceSteering
) -> None:
    sampler = tools.sampler

    def log_odds(some: Sequence[Document]) -> dict[Document, float]:
        odds = tools.requirements[0].log_odds([d.text for d in some], [d.target for d in some])
        return dict(zip(some, odds, strict=True))

    def words_agree(document: Document) -> bool:
        """A second opinion, for a discriminator that a few edits have fooled."""
        before, now = (steering.balance(text, document.target) for text in (document.row.text, document.text))
        return now >= max(-before * sampler.margin, before + 1)

    _queue_passages(documents, tools, steering)
    margin, sources = sampler.margin * sampler.whole_text_margin, log_odds([d for d in documents if d.spare])
    while documents:
        _edit_due(documents, kernel, tools)
        # The words' verdict is free, so the discriminator rereads only the texts that have won it.
        won = log_odds([document for document in documents if document.spare and words_agree(document)])
        flipped = {
            d for d, odds in won.items() if odds >= wanted_log_odds(sources[d], margin, sampler.least_gain)
        }
        documents = [document for document in documents if document.spare and document not in flipped]
        for document in documents:
            # A text that needs many edits takes ever more at a time, or it would be reread too often.
            count = 1 + len(document.states) // 4
            document.due, document.spare = document.spare[:count], document.spare[count:]


def _queue_passages(long: Sequence[Document], tools: Toolkit, steering: SentenceSteering) -> None:
    """Every passage that plainly has the old label is due: a discriminator would overlook some."""
    texts = {(document, span): document.row.text[slice(*span)] for document in long for span in document.due}
    scores = tools.requirements[0].log_odds(list(texts.values()), [d.target for d, _ in texts])
    odds = dict(zip(texts, scores, strict=True))
    for document in long:
        worst, *rest = sorted(document.due, key=lambda span: odds[document, span])
        document.due = [worst]
        for span in rest:
            if steering.needs_edit(texts[document, span], document.target, odds[document, span]):
                document.due.append(span)
            elif odds[document, span] < 0:
                document.spare.append(span)
