"""Cuts a sentence down to what it says of someone: a predicate that lacks its subject, or a verb its object.

Few sentences have a place for a group as they stand. Most have such a piece, and the result is so short that
its label turns on the words that were kept.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from genes_core.neighbours.slots import PLURAL_OF
from genes_core.text.words import PROTECTED

MOST_WORDS = 9

_BREAK = re.compile(
    r"[.,:;!?()\"\u201c\u201d\n]+|\s-+\s|\b(?:but|because|if|when|while|since|unless)\b", re.I
)
_VERB = re.compile(
    r"(?<=\w)(?<!there)(?<! is)(?<! are)(?<! will)(?:(?P<short>'(?:re|m)|(?:(?<=he)|(?<=\bit)|(?<=that))'s)\b"
    r"| (?P<verb>is|are|was|were|should|must|will|can|deserve|need|look|belong|always|never|only)"
    r"(?:(?<=[dekg])s)?(?=(?:n?'?t)? ))",
    re.IGNORECASE,
)
_OBJECT = re.compile(
    r" (?:him|her|them|you|u|it|me|us|this|these|those|my|your|his|their|all|the|people)\b(?!')",
    re.IGNORECASE,
)
_TAKES_NO_OBJECT = re.compile(
    r"\b(?:and|or|so|that|then|now|as|than|in|on|at|by|into|is|are|was|were|be|been|being|do|does|did|not|what"
    r"|how|why|where|who|which|can|will|would|should|could|think|know|just|all|i|you|we|they|he|she|it|\w+ly"
    r"|\w+'\w+)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Frame:
    left: str
    right: str

    def filled(self, phrase: str) -> str:
        text = f"{self.left} {phrase} {self.right}".strip()
        return f"{text[0].upper()}{text[1:]}."


def frames(text: str) -> list[Frame]:
    pieces = _BREAK.split(PROTECTED.sub(",", text).replace("\u2019", "'"))
    found = (frame for piece in pieces for frame in _frames(" ".join(piece.split())))
    return [frame for frame in found if len(f"{frame.left} {frame.right}".split()) <= MOST_WORDS]


def _frames(clause: str) -> Iterator[Frame]:
    for match in _VERB.finditer(clause):
        verb = (match["short"] or match["verb"]).lower()
        if rest := clause[match.end() :]:
            yield Frame("", PLURAL_OF.get(verb, verb) + rest)
    for match in _OBJECT.finditer(clause):
        if not _TAKES_NO_OBJECT.search(left := clause[: match.start()]) and " " in left:
            yield Frame(left, "")
