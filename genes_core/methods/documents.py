"""Edits whole texts: a short one by a single chain, a long one sentence by sentence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genes_core.filters.verifier import VERIFIED, Verifier
from genes_core.methods import Method
from genes_core.methods.document import Document, edit_due
from genes_core.methods.long_texts import edit_until_flipped, edit_until_verified
from genes_core.methods.toolkit import Block, Toolkit
from genes_core.sampler.chain import Candidate
from genes_core.text.protection import touches
from genes_core.text.tags import tags, without
from genes_core.text.words import passages


def edit_documents(documents: Sequence[Document], method: Method, block: Block) -> None:
    tools, verifier = block.tools, block.tools.verifier
    if verifier and not method.chats:
        _remove_tags(documents, tools, verifier)
    for document in documents:
        document.due = [(0, len(document.base))] if method.chats else passages(document.base)
    short = [document for document in documents if len(document.due) == 1]
    long = [document for document in documents if len(document.due) > 1]
    if short:
        edit_due(short, method.kernel(block), tools)
    # Where one label is the absence of the others, a few sentences decide, and the verifier finds them.
    if long and not (verifier and verifier.absent):
        steering = tools.sentence_steering([d.base for d in long], [d.target for d in long])
        edit_until_flipped(long, method.kernel(replace(block, sentences=steering)), tools, steering)
    if long and verifier:
        edit_until_verified(long, method.kernel(block), tools, verifier)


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
    # The sources go into the same batch, since the filters will ask about them.
    texts = [*(result.text for result in edited), *(result.chain.source for result in edited)]
    odds = dict(
        zip(edited, tools.verifier.log_odds(texts, [c.chain.target for c in edited] * 2), strict=False)
    )
    return [c.plus(0, **{VERIFIED: float(odds[c])}) if c in odds else c for c in results]
