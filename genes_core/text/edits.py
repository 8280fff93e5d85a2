"""The word-level difference between a source and its rewrite."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

_WORD = re.compile(r"\w+(?:['\u2019]\w+)*")
TOKEN = re.compile(rf"{_WORD.pattern}|\S")


@dataclass(frozen=True)
class Change:
    """`source[start:end]` became `text[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def changes(source: str, text: str) -> list[Change]:
    old, new = list(TOKEN.finditer(source)), list(TOKEN.finditer(text))
    return [
        Change(*_characters(old, first, last), *_characters(new, new_first, new_last))
        for first, last, new_first, new_last in differences([m[0] for m in old], [m[0] for m in new])
    ]


def differences(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """Each `old[first:last]` that became `new[new_first:new_last]`."""
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [step[1:] for step in steps if step[0] != "equal"]


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def added_words(source: str, text: str) -> list[str]:
    """Lower-case words that `text` has more of than `source`."""
    old = _counts(source)
    return [word for word, count in _counts(text).items() for _ in range(count - old.get(word, 0))]


@lru_cache(2**12)  # a search asks about each of its texts many times
def _counts(text: str) -> Counter[str]:
    return Counter(words(text))


def removed_words(source: str, text: str) -> list[str]:
    return added_words(text, source)


def words_changed(source: str, text: str) -> int:
    """Words replaced, inserted or deleted."""
    steps = differences(words(source), words(text))
    return sum(max(last - first, new_last - new_first) for first, last, new_first, new_last in steps)


def _characters(tokens: list[re.Match[str]], first: int, last: int) -> tuple[int, int]:
    if first < last:
        return tokens[first].start(), tokens[last - 1].end()
    position = tokens[first - 1].end() if first else 0
    return position, position
