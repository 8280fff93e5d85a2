"""The kinds of neighbour, and the seeded draw of a text's edits."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random

from genes_core.neighbours import edits
from genes_core.neighbours.lists import Lists
from genes_core.text.words import clauses, editable_words, sentences

MIN_WORDS = 3
MAX_WORDS = 20  # a short text is cheap to label, and an edit cannot hide in it

_ABUSE = re.compile(
    r"\bhat(?:e|red)|abus|toxic|offens|sexis|racis|misogyn|phobi|harass|insult|bull(?:y|ie)|derogat|demean|\brude"
    r"|threat|identity attack|attacks (?:a group|people)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Kind:
    edit: Callable[[str, Lists, Random], str | None]
    share: int  # of the verifier's time
    abuse_only: bool = False
    keeps_meaning: bool = False  # so the unedited text is the one to label
    follows: bool = False  # it teaches little on a harmless text, so it edits abusive neighbours first


KINDS = {
    "sentence": Kind(lambda text, lists, rng: text, 5),
    "claim": Kind(edits.claim, 6, abuse_only=True),
    "mention": Kind(edits.mention, 4, abuse_only=True),
    "group": Kind(edits.another_group, 1, abuse_only=True),
    "thing": Kind(edits.thing, 2, abuse_only=True, follows=True),
    "negation": Kind(edits.negation, 1, follows=True),
    "quotation": Kind(edits.quotation, 1, abuse_only=True, follows=True),
    "typo": Kind(edits.typo, 1, keeps_meaning=True),
}


@dataclass(frozen=True)
class Edit:
    kind: str
    before: str  # the part of the source that was edited
    text: str

    @property
    def to_label(self) -> str:
        return self.before if KINDS[self.kind].keeps_meaning else self.text


def is_about_abuse(descriptions: Iterable[str]) -> bool:
    """Judged by the labels' names and definitions."""
    return any(_ABUSE.search(one.replace("_", " ")) for one in descriptions)


def draw_edits(text: str, kind: str, count: int, lists: Lists, seed: int) -> list[Edit]:
    """Up to `count` different edits of the text's short parts. A larger count only adds to the list."""
    rng, parts = Random(f"{seed} {kind} {text}"), short_parts(text)
    rng.shuffle(parts)
    found: dict[str, Edit] = {}
    for part in parts * count:
        edited = KINDS[kind].edit(part, lists, rng)
        if edited and edited != text and (edited != part or kind == "sentence"):
            found.setdefault(edited, Edit(kind, part, edited))
        if len(found) == count:
            break
    return list(found.values())


def short_parts(text: str) -> list[str]:
    """The text's sentences, with long ones cut into clauses."""
    parts = []
    for sentence in (text[start:end].strip() for start, end in sentences(text)):
        long = len(sentence.split()) > MAX_WORDS
        parts += [sentence[slice(*span)].rstrip(",;:") for span in clauses(sentence)] if long else [sentence]
    return [
        part for part in parts if len(editable_words(part)) >= MIN_WORDS and len(part.split()) <= MAX_WORDS
    ]
