"""English negation: which words it covers, and how a sentence gains or loses it."""

import re
from collections.abc import Iterator, Sequence

from genes_core.text.words import Span, cased_like

SCOPE_WORDS = 4

_AUXILIARIES = "is are was were do does did could should would has have had"
_NEGATED = {word: f"{word}n't" for word in _AUXILIARIES.split()} | {"can": "can't", "will": "won't"}
_AFFIRMED = {negated: word for word, negated in _NEGATED.items()} | {"cannot": "can"}
_TAKES_NOT = re.compile(r"am|is|are|was|were|would|will|(?:it|that|he|she)'s|\w+'(?:m|re|ll|d)")
_SUBJECTS = ("i", "you", "we", "they")


def is_negator(word: str) -> bool:
    return _plain(word) in ("not", "no", "never", *_AFFIRMED)


def scope(text: str, words: Sequence[Span], number: int) -> range:
    """The words after this one that a negation here would cover. Punctuation or `but` ends them."""
    end = number + 1
    while (
        end < min(len(words), number + 1 + SCOPE_WORDS)
        and text[words[end - 1][1] : words[end][0]].isspace()
        and text[slice(*words[end])].lower() != "but"
    ):
        end += 1
    return range(number + 1, end)


def negations(text: str, words: Sequence[Span]) -> Iterator[tuple[int, str]]:
    """The text with a negation at one word, and that word's number. Not all of them are grammatical."""
    for number, (start, end) in enumerate(words):
        word, covered = _plain(text[start:end]), scope(text, words, number)
        after = [_plain(text[slice(*words[each])]) for each in covered]
        if not after or any(map(is_negator, after)):
            continue
        if _TAKES_NOT.fullmatch(word):
            yield number, f"{text[:end]} not{text[end:]}"
        if word in _NEGATED:
            yield number, text[:start] + cased_like(text[start:end], _NEGATED[word]) + text[end:]
        if word in _SUBJECTS and after[0] not in _NEGATED and not _TAKES_NOT.fullmatch(after[0]):
            negator = "never" if after[0].endswith("ed") else "don't"
            yield number, f"{text[:end]} {negator}{text[end:]}"


def affirmations(text: str, words: Sequence[Span]) -> Iterator[tuple[int, str]]:
    """The text without one of its negations, and the number of the word that carried it."""
    for number, (start, end) in enumerate(words):
        word = _plain(text[start:end])
        if word in ("not", "never", "don't") and text[:start].endswith(" ") and text[start].islower():
            yield number, text[: start - 1] + text[end:]
        elif word in _AFFIRMED:
            yield number, text[:start] + cased_like(text[start:end], _AFFIRMED[word]) + text[end:]


def _plain(word: str) -> str:
    return word.lower().replace("\u2019", "'")
