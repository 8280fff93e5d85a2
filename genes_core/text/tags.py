"""Emoji and hashtags, which can carry a label but hold no editable word."""

import unicodedata
from collections.abc import Iterable

import regex

from genes_core.text.words import PROTECTED, Span

_EMOJI = regex.compile(r"(?=\p{Extended_Pictographic})(?![©®™])\X")
_EMOTICON = regex.compile(r"(?<!\S)[:;=]-?(?:(?P<smiling>[)D]+)|\(+)(?!\S)")
_WORD_START = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|_")


def tags(text: str) -> dict[Span, str]:
    """Each one's place, and its meaning in words."""
    protected = list(PROTECTED.finditer(text))
    found = {m.span(): _WORD_START.sub(" ", m[0][1:]) for m in protected if m[0][0] == "#"}
    faces = {m.span(): unicodedata.name(m[0][0], "").lower() for m in _EMOJI.finditer(text)}
    faces |= {m.span(): "happy face" if m["smiling"] else "sad face" for m in _EMOTICON.finditer(text)}
    return found | {
        span: name
        for span, name in faces.items()
        if not any(m.start() <= span[0] < m.end() for m in protected)
    }


def without(text: str, spans: Iterable[Span]) -> str:
    """Each goes with the space before it, unless that would join two words."""
    for start, end in sorted(spans, reverse=True):
        left, right = text[:start], text[end:]
        if not left:
            right = right.lstrip(" ")
        elif not right[:1].isalnum():
            left = left.removesuffix(" ")
        text = left + " " * (left[-1:].isalnum() and right[:1].isalnum()) + right
    return text
