"""The user's own words and patterns, which no edit may touch."""

import re
from collections.abc import Sequence

from genes_core.errors import GenesError


def protection(words: Sequence[str], patterns: Sequence[str]) -> list[re.Pattern[str]]:
    """Words match whole and in any case. Patterns are regular expressions."""
    whole = [rf"(?i)(?<!\w){re.escape(word.strip())}(?!\w)" for word in words if word.strip()]
    try:
        return [re.compile(pattern) for pattern in (*whole, *patterns)]
    except re.error as error:
        raise GenesError(f"protect.patterns holds a bad regular expression: {error}.") from None


def matches(patterns: Sequence[re.Pattern[str]], text: str) -> list[re.Match[str]]:
    return [match for pattern in patterns for match in pattern.finditer(text) if match[0]]


def touches(patterns: Sequence[re.Pattern[str]], text: str, spans: Sequence[tuple[int, int]]) -> list[bool]:
    found = matches(patterns, text)
    return [any(m.start() < end and start < m.end() for m in found) for start, end in spans]


def keeps(patterns: Sequence[re.Pattern[str]], source: str, text: str) -> bool:
    return [m[0] for m in matches(patterns, source)] == [m[0] for m in matches(patterns, text)]
