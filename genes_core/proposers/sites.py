"""The places where a text could take a word edit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from genes_core.models.filler import MAX_BLANKS, Template
from genes_core.text.words import Span, cased_like, clauses, opens_sentence

LONGEST_CUT = 8  # words


@dataclass(frozen=True)
class Site:
    move: str
    pieces: tuple[str, ...]  # the text around the blanks
    old: tuple[str, ...]  # the word that stood in each blank, if any, whose case the new one copies
    log_blame: float
    unsteered: int | None = None  # a blank that is filled last, with whatever fits the other

    def template(self, primer: str) -> Template:
        capitals = [self._has_capital(n) or opens_sentence(self._before(n)) for n in range(len(self.old))]
        return Template(self.pieces, capitals, primer)

    def filled(self, blank: int, word: str) -> "Site":
        word = cased_like(self.old[blank], word) if self._has_capital(blank) else word
        joined = self.pieces[blank] + word + self.pieces[blank + 1]
        pieces = (*self.pieces[:blank], joined, *self.pieces[blank + 2 :])
        return Site(self.move, pieces, self.old[:blank] + self.old[blank + 1 :], 0)

    def _before(self, blank: int) -> str:
        return "_".join(self.pieces[: blank + 1])

    def _has_capital(self, blank: int) -> bool:
        old = self.old[blank]
        return old[:1].isupper() and (not _is_first_person(old) or opens_sentence(self._before(blank)))


def sites(
    text: str,
    words: Sequence[Span],
    blame: np.ndarray,
    opposed: Sequence[int],
    fixed: np.ndarray,
    power: float,
    modifiable: np.ndarray | None = None,
) -> Iterator[Site]:
    """`opposed` numbers the words that plainly belong to another label. `fixed` marks any that must stay.

    `modifiable` is the chance that each word could take another before it.
    """
    room = np.zeros(len(words)) if modifiable is None else np.log(modifiable)
    weights = [power * math.log(share) for share in blame]
    if len(opposed) > 1:  # blanked together, so that none talks the filler into the old label
        spans = sorted(words[number] for number in sorted(opposed, key=lambda n: -blame[n])[:MAX_BLANKS])
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        pieces = tuple(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        yield Site("several", pieces, tuple(text[start:end] for start, end in spans), max(weights))
    yield from _cuts(text, words, weights, fixed)
    for number, (start, end) in enumerate(words):
        left, word, right, weight = text[:start], text[start:end], text[end:], weights[number]
        following = words[number + 1] if number + 1 < len(words) else None
        joined = following is not None and text[end : following[0]] == " "
        if not fixed[number]:
            yield Site("replace", (left, right), (word,), weight)
            yield Site("phrase", (left, " ", right), (word, ""), weight, unsteered=0)
            yield Site("phrase", (left, " ", right), (word, ""), weight - 1, unsteered=1)
        if word[0].isupper() and opens_sentence(left):
            lowered = word.lower() if word.istitle() and not _is_first_person(word) else word
            yield Site("insert", (left, f" {lowered}{right}"), (word[0],), weight + room[number])
            if joined and not fixed[number]:
                yield Site("delete", (left + right[1].upper() + right[2:],), (), weight)
        elif not left or left[-1].isspace():
            yield Site(
                "insert",
                (left, f" {word}{right}"),
                ("",),
                max(weight, weights[max(0, number - 1)]) + room[number],
            )
            if joined and not fixed[number]:
                yield Site("delete", (left + right[1:],), (), weight)
        if following and joined:
            if not fixed[number : number + 2].any():
                yield Site("merge", (left, text[following[1] :]), (word,), (weight + weights[number + 1]) / 2)
        elif right[:1] in ("", ".", ",", "!", "?") and not right[1:2].isalnum():
            yield Site("insert", (f"{left}{word} ", right), ("",), weight - 1)
            if following is None:
                yield Site("append", (f"{left}{word}, ", " ", right), ("", ""), max(weights), unsteered=0)


def _cuts(text: str, words: Sequence[Span], weights: Sequence[float], fixed: np.ndarray) -> Iterator[Site]:
    """The text without one short sentence, or without an aside that ends one."""
    parts = clauses(text)
    for start, end in parts if len(parts) > 1 else ():
        inside = [number for number, word in enumerate(words) if start <= word[0] < end]
        if not 0 < len(inside) <= min(LONGEST_CUT, len(words) // 2) or fixed[inside].any():
            continue
        left, right, last = text[:start].rstrip(" "), text[end:], words[inside[-1]][1]
        if text[last:end][:1] in (",", ";", ":"):
            continue
        if opens_sentence(left):
            shorter = left + right if left else right.lstrip(" ")
        else:
            shorter = left[:-1] + text[last:]
        yield Site("cut", (shorter,), (), max(weights[number] for number in inside))


def _is_first_person(word: str) -> bool:
    return word[:2] in ("I", "I'", "I\u2019")
