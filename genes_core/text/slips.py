"""Slips of grammar that need no model to see."""

import re

_SLIP = re.compile(
    r"\b(\w+)\W+\1\b"  # a word twice
    r"|\ba (?!u[nst]i|use|eu|on[ce])[aeiou]|\ban (?!h)[b-df-hj-np-tv-z]"
    r"|\b(?:a|an|the|my|your|our|their) *(?:[.,!?]|$|(?:a|an|the|and|or|of|to|is|are|was|with|for)\b)",
    re.IGNORECASE,
)


def slips(text: str) -> int:
    return len(_SLIP.findall(text))
