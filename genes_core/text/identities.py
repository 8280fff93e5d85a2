"""Neutral names of groups of people, which edits do not bring in.

Swapping one group for another flips a discriminator that knows of only one, and the text stays as
hateful as it was. In the other direction, it would teach a classifier that naming a group is abuse.
"""

import re

_NAMES = """
    african american arab asian atheist autistic bisexual black buddhist catholic caucasian chinese
    christian christianity deaf disabled ethnic european foreigner gay hindu hispanic homosexual
    homosexuality immigrant indian indigenous islam islamic jew jewish judaism latina latino lesbian lgbt
    mexican migrant minorities minority mormon muslim native protestant queer refugee religion religious
    sikh trans transgender transsexual white
"""
IDENTITY_WORDS = frozenset(name + ending for name in _NAMES.split() for ending in ("", "s"))

_GENDERS = """
    boy boys female females feminism feminist feminists girl girls male males man men mens woman women womens
"""
GROUP_WORDS = IDENTITY_WORDS | frozenset(_GENDERS.split())


def groups_named(text: str) -> set[str]:
    """In lower case, with `Muslim` and `Muslims` as one."""
    words = GROUP_WORDS.intersection(re.split(r"[\W_]+", text.lower()))
    return {word[:-1] if word[:-1] in GROUP_WORDS and word.endswith("s") else word for word in words}


def names_a_group(word: str) -> bool:
    """In any case, and as a possessive or a part of a compound."""
    return bool(groups_named(word))
