"""What a resumable folder records of its job, and how a later job is compared with that."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_LONGEST_VALUE_SHOWN = 80


@dataclass(kw_only=True)
class Input:
    paths: list[str]
    fingerprint: str
    rows: int


@dataclass(kw_only=True)
class Manifest:
    """Each kind of folder adds its own fields. Give a later field a default, so that older folders open."""

    request: dict[str, Any]  # what was asked for, before any training
    input: Input
    models: dict[str, str] = field(default_factory=dict)  # name -> revision
    training: dict[str, Any] = field(default_factory=dict)  # the report on each model that the job trained


def as_json(value: Any) -> Any:
    """The value as a manifest gives it back."""
    return json.loads(json.dumps(value))


def digest(value: Any, length: int = 32) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def differences(before: Any, now: Any, key: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for name in before | now:
            yield from differences(before.get(name), now.get(name), f"{key}.{name}".lstrip("."))
    elif before != now:
        old, new = json.dumps(before), json.dumps(now)
        # Lists may hold users' texts, which errors never quote.
        hidden = isinstance(before or now, list) or max(len(old), len(new)) > _LONGEST_VALUE_SHOWN
        yield f"{key} differs" if hidden else f"{key} was {old}, now {new}"
