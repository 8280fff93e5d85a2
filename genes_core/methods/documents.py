"""Edits whole texts: a short one by a single chain, a long one sentence by sentence until it flips."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from genes_core.filters.verifier import VERIFIED, Verifier
from genes_core.guides.requirement import probability, wanted_log_odds
from genes_core.guides.sentence_steering import SentenceSteering
from genes_core.methods import Method
from genes_core.methods.toolkit import Block, Toolkit
from genes_core.records import Row
from genes_core.sampler.chain import Candidate, Chain, Kernel, State, run_chains
from genes_core.text.protection import touches
from genes_core.text.tags import tags, without
from genes_core.text.words import Span, passages

VERIFIED_ROUNDS = 3
CHAINS_PER_ROW = 8  # bounds the memory of a block with many sentences or variants


@dataclass(eq=False)
class Document:
    row: Row
    variant: int
    target: int
    seed: int
    settled: tuple[str, tuple[str, ...], int] | None = (
        None  # the text, moves and iterations of earlier rounds
    )
    states: dict[Span, State] = field(default_factory=dict)  # of the passages of `base`
    due: list[Span] = field(default_factory=list)  # passages to edit next
    spare: list[Span] = field(default_factory=list)  # passages to edit if it has not flipped by then

    def chain(self, text: str, place: int = 0) -> Chain:
        row_seed = int.from_bytes(hashlib.sha256(self.row.id.encode(errors="replace")).digest()[:16])
        rng = np.random.default_rng([self.seed, self.variant, place, row_seed])
        return Chain(text, self.target, rng, owner=self.row.id)

    @property
    def base(self) -> str:
        return self.settled[0] if self.settled else self.row.text

    @property
    def text(self) -> str:
        text = self.base
        for start, end in sorted(self.states, reverse=True):
            text = text[:start] + self.states[start, end].result.text + text[end:]
        return text

    @property
    def moves(self) -> tuple[str, ...]:
        earlier = self.settled[1] if self.settled else ()
        return (*earlier, *(move for state in self.states.values() for move in state.result.moves))

    @property
    def iterations(self) -> int:
        return (self.settled[2] if self.settled else 0) + sum(s.iterations for s in self.states.values())

    def settle(self, text: str, *moves: str) -> None:
        """Later chains start from this text."""
        self.settled, self.states = (text, (*self.moves, *moves), self.iterations), {}


def outcomes_of(documents: Sequence[Document], tools: Toolkit) -> list[Candidate]:
    """Each result as one scored candidate, whose chain starts at the whole source."""
    score = tools.paper_energy(floor=0)
    in_parts = [
        document
        for document in documents
        if document.settled or (0, len(document.base)) not in document.states
    ]
    origins = [Candidate(d.chain(d.row.text), d.row.text) for d in in_parts]
    joined = [
        Candidate(origin.chain, d.text, origin, d.moves)
        for d, origin in zip(in_parts, score(origins, [np.inf] * len(origins)), strict=True)
    ]
    outcomes = dict(zip(in_parts, score(joined, [np.inf] * len(joined)), strict=True))
    results = [outcomes.get(d) or d.states[0, len(d.row.text)].result for d in documents]
    # Small edits seldom differ much in BERTScore, so a method may leave it to the end.
    unscored = [result for result in results if "bertscore" not in result.scores]
    scored = dict(zip(unscored, tools.bertscore(0)(unscored), strict=True))
    results = [scored.get(result, result) for result in results]
    if not tools.verifier:
        return results
    edited = [result for result in results if result.moves]
    texts = [*(result.text for result in edited), *(result.chain.source for result in edited)]
    odds = dict(
        zip(edited, tools.verifier.log_odds(texts, [c.chain.target for c in edited] * 2), strict=False)
    )
    return [c.plus(0, **{VERIFIED: float(odds[c])}) if c in odds else c for c in results]


def edit_documents(documents: Sequence[Document], method: Method, block: Block) -> None:
    tools, verifier = block.tools, block.tools.verifier
    if verifier and not method.chats:
        _remove_tags(documents, tools, verifier)
    for document in documents:
        document.due = [(0, len(document.base))] if method.chats else passages(document.base)
    short = [document for document in documents if len(document.due) == 1]
    long = [document for document in documents if len(document.due) > 1]
    if short:
        _edit_due(short, method.kernel(block), tools)
    # Where one label is the absence of the others, a few sentences decide, and the verifier finds them.
    if long and not (verifier and len(verifier.checks) < len(verifier.classes)):
        steering = tools.sentence_steering([d.base for d in long], [d.target for d in long])
        _edit_until_flipped(long, method.kernel(replace(block, sentences=steering)), tools, steering)
    if long and verifier:
        _edit_until_verified(long, method.kernel(block), tools, verifier)


def _remove_tags(documents: Sequence[Document], tools: Toolkit, verifier: Verifier) -> None:
    """An emoji or a hashtag that alone has another label goes, since no word edit could outweigh it."""
    found = {document: tags(document.base) for document in documents}
    for target in dict.fromkeys(document.target for document in documents):
        own = [document for document in documents if document.target == target]
        meanings = list(dict.fromkeys(meaning for d in own for meaning in found[d].values()))
        is_other = dict(zip(meanings, verifier.is_plainly_other(meanings, target), strict=True))
        for document in own:
            spans = [span for span, meaning in found[document].items() if is_other[meaning]]
            held = touches(tools.protected, document.base, spans)
            if spans := [span for span, stays in zip(spans, held, strict=True) if not stays]:
                document.settle(without(document.base, spans), "untag")


def _edit_until_verified(
    documents: Sequence[Document], kernel: Kernel, tools: Toolkit, verifier: Verifier
) -> None:
    """Edits every part that has another label, or else the part that stands most in the target's way."""
    settings, tried = tools.settings, set[tuple[Document, str]]()
    for _ in range(VERIFIED_ROUNDS):
        for document in documents:
            document.settle(document.text)
            text, target = document.base, document.target
            parts = {span: text[slice(*span)] for span in passages(text)}
            parts = {span: part for span, part in parts.items() if (document, part) not in tried}
            is_other = verifier.is_plainly_other(list(parts.values()), target)
            document.due = [span for span, other in zip(parts, is_other, strict=True) if other]
            if parts and not document.due and not _is_won(document, tools, verifier):
                document.due = _likeliest_part(parts, target, verifier)
            if len(document.due) > settings.sampler.most_parts:
                document.due = []
            tried.update((document, parts[span]) for span in document.due)
        documents = [document for document in documents if document.due]
        _edit_due(documents, kernel, tools)


def _likeliest_part(parts: dict[Span, str], target: int, verifier: Verifier) -> list[Span]:
    """The part that leans most to another label. Where none can, the one that is nearest to the target."""
    texts = list(parts.values())
    if others := [verifier.has(texts, number) for number in verifier.checks if number != target]:
        odds = np.max(others, axis=0)
        return [list(parts)[odds.argmax()]] if odds.max() > 0 or target not in verifier.checks else []
    odds = verifier.has(texts, target)
    return [list(parts)[np.where(odds < verifier.typical(target), odds, -np.inf).argmax()]]


def _is_won(document: Document, tools: Toolkit, verifier: Verifier) -> bool:
    if document.text == document.row.text:
        return False
    text, target = document.text, document.target
    if probability(tools.requirements[0].log_odds([text], [target])[0]) < tools.settings.min_confidence:
        return False
    source, odds = verifier.log_odds([document.row.text, text], [target] * 2)
    return bool(odds >= verifier.needed(target, source, tools.settings))


def _edit_due(documents: Sequence[Document], kernel: Kernel, tools: Toolkit) -> None:
    at_once = CHAINS_PER_ROW * tools.settings.block_rows
    due = [(document, span) for document in documents for span in document.due]
    for first in range(0, len(due), at_once):
        some = due[first : first + at_once]
        states = run_chains(
            [document.chain(document.base[slice(*span)], span[0]) for document, span in some], kernel
        )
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
    texts = {(document, span): document.base[slice(*span)] for document in long for span in document.due}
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
