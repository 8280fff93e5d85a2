"""The methods and measures, on in-memory data."""

from typing import TYPE_CHECKING, Any

from genes_core.errors import GenesError
from genes_core.records import Pair, Row
from genes_core.settings import Attribute, Models, Prompt, Sampler, Settings, Training

if TYPE_CHECKING:
    from genes_core.generator import Generator

# Raise this whenever the same settings give other twins than before. A run never mixes two unasked.
REVISION = 3

Result = Pair  # the name for a pair that a `Generator` gives

__all__ = [
    "REVISION",
    "Attribute",
    "Generator",
    "GenesError",
    "Models",
    "Pair",
    "Prompt",
    "Result",
    "Row",
    "Sampler",
    "Settings",
    "Training",
]


def __getattr__(name: str) -> Any:
    # torch takes seconds to import, and the command's help must not wait for it.
    if name == "Generator":
        from genes_core.generator import Generator

        return Generator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
