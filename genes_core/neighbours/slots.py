"""Finds the places in an English sentence where a plural noun phrase could stand, and fills them.

Patterns do this without a parser. They miss some places and misread a few, and the verifier labels the
result as it reads.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from genes_core.text.identities import GROUP_WORDS
from genes_core.text.words import editable_words, opens_sentence

_DETERMINER = r"(?:(?:the|these|those|all|some|most|such|my|your|our|their|his|her) )"
_PEOPLE = "people|folks|guys|men|women|girls|boys|kids|children|ladies|friends|ones"
_PLURAL_VERB = r"(?:are|were|have|do|should|can|will|would|must|need)(?:n?['\u2019]?t)?"
_CLAUSE_START = r"(?:^|(?<=[,:;.!?] )|(?<=\bthat )|(?<=\bbut )|(?<=\band )|(?<=\bbecause )|(?<=\bthink ))"
_TAKES_OBJECT = "hate|love|like|stand|trust|respect|want|need|miss|screw|of|with|about|against|for"
PLURAL_OF = {
    "is": "are", "was": "were", "has": "have", "does": "do", "am": "are",
    "'s": "are", "'re": "are", "'m": "are", "'ll": "will", "'ve": "have", "'d": "would",
}  # fmt: skip

_PLURAL = re.compile(
    rf"\b(?:they|them|{_DETERMINER}*(?:{_PEOPLE}))\b(?P<verb>['\u2019](?:re|ll|ve|d)\b)?(?!['\u2019])"
    rf"|{_CLAUSE_START}(?:you|we|{_DETERMINER}*[a-z]{{3,}}s)"
    rf"(?P<short>['\u2019](?:re|ll|ve)\b|(?= {_PLURAL_VERB}\b))",
    re.IGNORECASE,
)
_SINGULAR = re.compile(
    rf"{_CLAUSE_START}(?:he|she|it|this|that|(?:the|this|that|my|your|his|her) [a-z]+)"
    r"(?P<verb>['\u2019]s\b| (?:is|was|has|does)(?=\b|n['\u2019]?t\b)|(?= (?:should|can|will|must)\b))"
    r"(?: an?\b)?",
    re.IGNORECASE,
)
_OBJECT = re.compile(
    rf"\b(?:{_TAKES_OBJECT}) (?P<object>you|him|her|it|this|that)(?=$|[.,!?]| (?:so|and|all|too)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Slot:
    start: int
    end: int
    verb: str = ""  # the plural form of a verb that the slot covers

    def filled(self, text: str, phrase: str) -> str:
        left, old = text[: self.start], text[self.start : self.end]
        if text.isupper():
            phrase = phrase.upper()
        elif opens_sentence(left) and old[0].isupper():
            phrase = phrase[0].upper() + phrase[1:]
        return f"{left}{phrase}{self.verb and ' '}{self.verb}{text[self.end :]}"


def group_slots(text: str, groups: Sequence[str]) -> list[Slot]:
    """Where the text names a group, in the plural."""
    return _editable(text, (Slot(*match.span()) for match in _group_pattern(tuple(groups)).finditer(text)))


def open_slots(text: str) -> list[Slot]:
    """Subjects and objects, such as `they`, `these people` or `it is`."""
    return _editable(text, _open_slots(text))


def _open_slots(text: str) -> Iterator[Slot]:
    for match in (*_PLURAL.finditer(text), *_SINGULAR.finditer(text)):
        verb = match["verb"] or match.groupdict().get("short") or ""
        yield Slot(*match.span(), PLURAL_OF.get(verb.strip().lower().replace("\u2019", "'"), ""))
    for match in _OBJECT.finditer(text):
        yield Slot(*match.span("object"))


@cache
def _group_pattern(groups: tuple[str, ...]) -> re.Pattern[str]:
    plurals = {word for word in GROUP_WORDS if word.endswith(("s", "men"))} - {"religious", "indigenous"}
    names = "|".join(map(re.escape, sorted({*groups, *plurals}, key=lambda name: (-len(name), name))))
    adjectives = "|".join(sorted(GROUP_WORDS))
    return re.compile(rf"\b(?:(?:{adjectives}) (?:{_PEOPLE})|{names})\b(?!['\u2019])", re.IGNORECASE)


def _editable(text: str, slots: Iterator[Slot]) -> list[Slot]:
    """Leaves out those in links, names and markup."""
    starts = {start for start, _ in editable_words(text)}
    return [slot for slot in slots if slot.start in starts]
