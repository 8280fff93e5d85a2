"""One function for each kind of edit. Each draws one edit of a text, or None if the text offers none."""

from random import Random

from genes_core.neighbours.frames import frames
from genes_core.neighbours.lists import Lists
from genes_core.neighbours.slots import Slot, group_slots, open_slots
from genes_core.text.negation import affirmations, negations
from genes_core.text.words import editable_words

_LOOK_ALIKES = {"a": "@", "e": "3", "i": "1", "o": "0", "s": "$"}


def another_group(text: str, lists: Lists, rng: Random) -> str | None:
    return _fill(text, group_slots(text, lists.groups), rng.choice(lists.groups), rng)


def mention(text: str, lists: Lists, rng: Random) -> str | None:
    """A group becomes the subject or object of a text that names none."""
    if group_slots(text, lists.groups):
        return None
    return _fill(text, open_slots(text), rng.choice(lists.groups), rng)


def claim(text: str, lists: Lists, rng: Random) -> str | None:
    """One thing that the text says, said of a group."""
    found = frames(text)
    return rng.choice(found).filled(rng.choice(lists.groups)) if found else None


def thing(text: str, lists: Lists, rng: Random) -> str | None:
    return _fill(text, group_slots(text, lists.groups) or open_slots(text), rng.choice(lists.things), rng)


def negation(text: str, lists: Lists, rng: Random) -> str | None:
    """Takes a negation out, or else puts one in."""
    words = editable_words(text)
    edits = list(affirmations(text, words)) or list(negations(text, words))
    return rng.choice(edits)[1] if edits else None


def quotation(text: str, lists: Lists, rng: Random) -> str | None:
    return None if '"' in text else rng.choice(lists.quotations).replace("{}", text.rstrip("."))


def typo(text: str, lists: Lists, rng: Random) -> str | None:
    """Misspells or masks up to two words."""
    words = [(start, end) for start, end in editable_words(text) if end - start > 3]
    for start, end in sorted(rng.sample(words, min(2, len(words))), reverse=True):
        text = text[:start] + _misspelt(text[start:end], rng) + text[end:]
    return text if words else None


def _misspelt(word: str, rng: Random) -> str:
    at = rng.randrange(1, len(word) - 1)
    left, letter, right = word[:at], word[at], word[at + 1 :]
    return rng.choice(
        [
            left + right,
            left + letter * 2 + right,
            left + right[0] + letter + right[1:],
            left + _LOOK_ALIKES.get(letter, "*") + right,
            f"{left} {letter}{right}",
        ]
    )


def _fill(text: str, slots: list[Slot], phrase: str, rng: Random) -> str | None:
    return rng.choice(slots).filled(text, phrase) if slots else None
