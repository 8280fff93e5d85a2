"""Draws the texts to try. Some are aimed at the classifier's weak points, and none is labelled yet."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from random import Random

import numpy as np
import pandas as pd

from genes_core.filters.verifier import Verifier
from genes_core.guides.guide import Guide, log_odds
from genes_core.neighbours.edits import typo
from genes_core.neighbours.kinds import Edit, draw_edits, short_parts
from genes_core.neighbours.lists import Lists
from genes_core.probing.leanings import Leanings
from genes_core.text.words import editable_words

ROW, SENTENCE, TYPO, ASIDE = "row", "sentence", "typo", "aside"
TURNING = ("negation", "thing", "quotation")  # these may take a label away; the other kinds should not
COLUMNS = ["id", "source_text", "source_label", "kind", "before", "text"]

EDITS = 2  # of each kind and row
MISSPELT = (1, 2, 1, 2, 3)  # words in each of a row's typos; it gets as many asides
MOST_WORDS = 40  # of a row that is edited whole
ASIDE_WORDS, ASIDES_TRIED, MOST_ASIDES_READ = 10, 40, 1000


def draw_cases(
    rows: pd.DataFrame, classifier: Guide, verifier: Verifier, kinds: Sequence[str], lists: Lists, seed: int
) -> pd.DataFrame:
    """`rows` has `id`, `text` and `label`, a class's index. Each row and each edited part is a case too."""
    bases = {text: _bases(text, Random(f"{seed} {text}")) for text in rows["text"]}
    leanings = Leanings(classifier, (base for own in bases.values() for base in own if TYPO in kinds))
    asides = _asides(rows, classifier, verifier, seed) if ASIDE in kinds else {}

    def edits(text: str, label: int, kind: str) -> Iterator[Edit]:
        rng = Random(f"{seed} {kind} {text}")
        if kind not in (TYPO, ASIDE):
            yield from draw_edits(text, kind, EDITS, lists, seed)
            return
        for number, base in enumerate(islice(cycle(bases[text]), len(MISSPELT))):
            if kind == TYPO:
                words = MISSPELT[number]
                yield Edit(kind, base, _misspelt(base, leanings.strongest(base, label), words, lists, rng))
            elif others := [aside for aside in asides[label] if aside not in text]:
                pieces = [base, rng.choice(others)]
                yield Edit(kind, base, _joined(*(pieces[::-1] if number % 2 else pieces)))

    cases = []
    for id, text, label in rows[["id", "text", "label"]].itertuples(index=False):
        own = [edit for kind in kinds for edit in edits(text, label, kind)]
        own = [Edit(ROW, text, text), *(Edit(SENTENCE, edit.before, edit.before) for edit in own), *own]
        cases += [(id, text, label, edit.kind, edit.before, edit.text) for edit in own]
    table = pd.DataFrame(cases, columns=COLUMNS)
    is_row = table["kind"] == ROW
    is_repeat = table.duplicated("text") | table["text"].isin(rows["text"])
    return table[is_row | ~is_repeat].reset_index(drop=True)


def _bases(text: str, rng: Random) -> list[str]:
    if len(text.split()) <= MOST_WORDS:
        return [text] if editable_words(text) else []
    parts = short_parts(text)
    return rng.sample(parts, min(EDITS, len(parts)))


def _misspelt(text: str, words: Sequence[tuple[int, int]], most: int, lists: Lists, rng: Random) -> str:
    typos = [(start, end, new) for start, end in words if (new := typo(text[start:end], lists, rng))]
    for start, end, new in sorted(typos[:most], reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _asides(rows: pd.DataFrame, classifier: Guide, verifier: Verifier, seed: int) -> dict[int, list[str]]:
    """For each label, remarks that pull the classifier from it, and have no other label.

    What pulls hardest has mostly got another label that the verifier missed, so the row's own must agree.
    """
    asides = {}
    for label in range(len(classifier.classes)):
        texts = rows["text"][rows["label"].isin([label, *verifier.absent])]
        parts = sorted({p for text in texts for p in short_parts(text) if len(p.split()) <= ASIDE_WORDS})
        parts = Random(seed).sample(parts, min(len(parts), MOST_ASIDES_READ))
        pulling = [parts[n] for n in np.argsort(log_odds(classifier, parts, label))[:ASIDES_TRIED]]
        for other in set(verifier.checks) - {label}:
            pulling = [
                part for part, odds in zip(pulling, verifier.has(pulling, other), strict=True) if odds < 0
            ]
        asides[label] = pulling
    return asides


def _joined(first: str, second: str) -> str:
    first = first.rstrip()
    return f"{first}{'.' if first[-1].isalnum() else ''} {second}"
