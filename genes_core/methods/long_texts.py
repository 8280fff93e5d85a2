"""Chooses the sentences of long texts to edit, round by round."""

from collections.abc import Sequence

import numpy as np

from genes_core.filters.verifier import Verifier
from genes_core.guides.requirement import probability, wanted_log_odds
from genes_core.guides.sentence_steering import SentenceSteering
from genes_core.methods.document import Document, edit_due
from genes_core.methods.toolkit import Toolkit
from genes_core.sampler.chain import Kernel
from genes_core.text.words import Span, passages

VERIFIED_ROUNDS = 3


def edit_until_verified(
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
        edit_due(documents, kernel, tools)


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


def edit_until_flipped(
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
        edit_due(documents, kernel, tools)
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
