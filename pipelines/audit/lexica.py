"""The word lists, and Sen et al.'s types of edit, which say whose words a pair adds or deletes."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import pandas as pd
from charset_normalizer import from_bytes
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from genes_core.errors import GenesError
from genes_core.text import edits
from genes_core.text.identities import IDENTITY_WORDS
from pipelines.audit import words
from pipelines.audit.words import NEGATION_WORDS

EDIT_TYPES = ("affect", "gender", "identity", "negation", "hedges")
DRIVEN, AGNOSTIC = "construct-driven", "construct-agnostic"
POSSESSIVE = re.compile(r"['\u2019][sS]$")


@dataclass(frozen=True)
class Lexica:
    types: dict[str, frozenset[str]]  # edit type -> its words, as `word_key` spells them
    synonyms: list[list[str]]

    def mentions(self, name: str, text: str) -> bool:
        return not self.types[name].isdisjoint(word_keys(edits.words(text)))


def word_key(word: str) -> str:
    """`Don't`, `dont` and `don't` are one word."""
    return re.sub(r"['\u2019]", "", word.lower())


def is_listed(word: str, listed: Collection[str]) -> bool:
    return any(key in listed for key in word_keys([word]))


def word_keys(found: Iterable[str]) -> set[str]:
    """`women's` counts as `women` too."""
    return {word_key(form) for word in found for form in (word, POSSESSIVE.sub("", word))}


def edit_types(sources: Iterable[str], texts: Iterable[str], lexica: Lexica, construct: str) -> pd.DataFrame:
    """One row for each pair, and one boolean column for each type. A pair can have several."""
    pairs = zip(sources, texts, strict=True)
    changed = [word_keys([*edits.added_words(*pair), *edits.removed_words(*pair)]) for pair in pairs]
    types = pd.DataFrame({name: [bool(lexica.types[name] & one) for one in changed] for name in EDIT_TYPES})
    return types.assign(**{DRIVEN: types[construct], AGNOSTIC: ~types[construct]})


def load_lexica(files: Mapping[str, bytes]) -> Lexica:
    """The built-in lists, except those that `files` replaces."""
    names = (*EDIT_TYPES, "synonyms")
    if unknown := sorted(set(files) - set(names)):
        raise GenesError(f"There is no lexicon called {unknown[0]!r}. They are: {', '.join(names)}.")
    lines = {name: _entries(name, content) for name, content in files.items()}
    built_in: dict[str, Iterable[str]] = {
        "affect": filter(str.isalpha, SentimentIntensityAnalyzer().lexicon),
        "gender": f"{words.GENDER_PRONOUNS} {words.GENDER_NOUNS}".split(),
        "identity": IDENTITY_WORDS.union(words.FURTHER_IDENTITIES.split()),
        "negation": NEGATION_WORDS,
        "hedges": words.HEDGES.split(),
    }
    groups = [edits.words(line) for line in lines.get("synonyms", words.SYNONYMS.split())]
    return Lexica(
        {name: frozenset(map(word_key, lines.get(name, built_in[name]))) for name in EDIT_TYPES},
        [group for group in groups if len(set(group)) > 1],
    )


def _entries(name: str, content: bytes) -> list[str]:
    lines = (line.strip() for line in str(from_bytes(content).best() or "").splitlines())
    if entries := [line for line in lines if line and not line.startswith((";", "#"))]:
        return entries
    raise GenesError(f"The {name} lexicon has no words: it should be a text file with one entry a line.")
