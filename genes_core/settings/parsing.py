"""From plain values to settings and manifests: strictly for a user's, leniently for another version's."""

import difflib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from genes_core.errors import GenesError
from genes_core.settings import Settings


def parse[Kind](kind: type[Kind], values: Any, section: str = "", beside: Any = None) -> Kind:
    """Builds a dataclass from plain values, or says in one line which key is wrong.

    `beside` has the other sections in which a stray key may belong.
    """
    try:
        return TypeAdapter(kind).validate_python(values, extra="forbid")
    except ValidationError as error:
        # A misspelt key also leaves the right one missing: the former is the one to report.
        problem = min(error.errors(), key=lambda found: found["type"] != "unexpected_keyword_argument")
    key = ".".join(part for part in (section, *problem["loc"]) if part and isinstance(part, str))
    if problem["type"] == "unexpected_keyword_argument":
        known = [*_keys(kind, section), *_keys(Settings), *_keys(beside)]
        raise GenesError(f"The config has an unknown key, {key}.{_suggestion(key, known)}")
    if problem["type"] == "string_type" and isinstance(problem["input"], bool):
        raise GenesError(f"The config's {key} must be text: put true, false, yes and no in quotes.")
    if problem["type"] in ("dataclass_type", "dict_type"):
        raise GenesError(f"The config's {key} must hold keys and values.")
    raise GenesError(f"The config's {key} is wrong: {problem['msg']}.")


def parse_stored[Kind](kind: type[Kind], values: Any, where: object) -> Kind:
    """Builds a dataclass from what another version wrote: its missing keys get their defaults."""
    try:
        return TypeAdapter(kind).validate_python(values, extra="ignore")
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise GenesError(f"{where} is damaged, or of another version, at {key or 'its start'}.") from None


def _keys(kind: Any, prefix: str = "") -> Iterator[str]:
    """The dotted name of every key under a dataclass."""
    if not is_dataclass(kind):
        for inner in get_args(kind):
            yield from _keys(inner, prefix)
        return
    hints = get_type_hints(kind)
    for setting in fields(kind):
        if hints[setting.name] is not Settings:
            key = f"{prefix}.{setting.name}".lstrip(".")
            yield key
            yield from _keys(hints[setting.name], key)


def _suggestion(key: str, known: list[str]) -> str:
    """Finds both the misspelt key and the right key in the wrong section."""
    section, _, name = key.rpartition(".")
    by_name: dict[str, str] = {}
    for candidate in sorted(known, key=lambda k: (k.rpartition(".")[0] != section, k.count("."))):
        by_name.setdefault(candidate.rpartition(".")[2], candidate)
    if close := difflib.get_close_matches(name.lower(), by_name, n=1):
        return f" Did you mean {by_name[close[0]]}?"
    siblings = dict.fromkeys(k.rpartition(".")[2] for k in known if k.rpartition(".")[0] == section)
    return f" The keys there are {', '.join(siblings)}."
