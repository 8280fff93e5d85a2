"""Groups of settings that check their own values."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, get_args

from genes_core.errors import GenesError


def bounded(default: Any, low: float, high: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (low, high)})


def one_of(default: str, choices: Any) -> Any:
    return field(default=default, metadata={"choices": get_args(choices)})


@dataclass(frozen=True, kw_only=True)
class Section:
    """A group of settings that checks its own values."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "coerce_numbers_to_str": True}

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if "range" in setting.metadata and value is not None:
                low, high = setting.metadata["range"]
                if not (math.isfinite(value) and low <= value <= high):
                    allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                    raise GenesError(f"{setting.name} must be {allowed}, not {value}.")
            if (choices := setting.metadata.get("choices")) and value not in choices:
                raise GenesError(f"{setting.name} must be one of {', '.join(choices)}, not {value!r}.")
