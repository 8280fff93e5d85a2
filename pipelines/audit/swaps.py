"""Edits that keep the label: one synonym for another, one first name for another."""

import random
import re
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from genes_core.text.edits import TOKEN
from pipelines.audit import words
from pipelines.audit.lexica import POSSESSIVE, Lexica

MAX_SWAPPED = 500  # of each test set and kind: an encoder pays for each prediction

Alternatives = Mapping[str, Sequence[str]]


def swap_tables(lexica: Lexica) -> dict[str, Alternatives]:
    """For each kind of swap, what each word may become, with its capitals kept."""
    cases = (str.lower, str.capitalize, str.upper)
    synonyms = [[case(word) for word in group] for group in lexica.synonyms for case in cases]
    # Names change within a gender, since the label may depend on it.
    loaded = frozenset[str]().union(*lexica.types.values())
    names = [
        [name for name in group.split() if name.lower() not in loaded] for group in (words.WOMEN, words.MEN)
    ]
    return {"synonyms": _alternatives(synonyms), "names": _alternatives(names)}


def swap(text: str, alternatives: Alternatives, seed: int) -> str:
    """`text` with every listed word replaced. A word that recurs gets the same replacement."""

    def replacement(match: re.Match[str]) -> str:
        word = POSSESSIVE.sub("", match[0])
        if word not in alternatives:
            return match[0]
        return random.Random(f"{seed} {len(text)} {word}").choice(alternatives[word]) + match[0][len(word) :]

    return TOKEN.sub(replacement, text)


def swapped_texts(texts: pd.Series, lexica: Lexica, seed: int) -> dict[str, pd.Series]:
    """For each kind of swap, a sample of the texts that it changes, after it, under their own index."""
    samples = {}
    for kind, alternatives in swap_tables(lexica).items():
        swapped = texts.apply(swap, args=(alternatives, seed))
        changed = swapped[swapped != texts]
        samples[kind] = changed.sample(min(len(changed), MAX_SWAPPED), random_state=seed)
    return samples


def _alternatives(groups: Iterable[Sequence[str]]) -> Alternatives:
    return {word: others for group in groups for word in group if (others := [w for w in group if w != word])}
