"""`run.json`"""

from dataclasses import dataclass, field
from typing import Any, Literal

from pipelines.config import Export
from pipelines.store.manifest import Input, Manifest


@dataclass(kw_only=True)
class RunInput(Input):
    columns: dict[str, Any]
    labels: dict[str, int]
    sources: int


@dataclass(frozen=True, kw_only=True)
class Exported(Export):
    file: str
    reviewed: bool  # only approved twins are in it
    original_rows: int
    synthetic_rows: int


@dataclass(kw_only=True)
class RunManifest(Manifest):
    input: RunInput
    id: str
    created: str
    started: float
    state: Literal["generating", "failed", "finished"] = "generating"
    settings: dict[str, Any]  # as they were written: parsing would add the defaults of later settings
    blocks: int
    pool: dict[str, Any]
    counts: dict[str, int] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    export: Exported | None = None
    requested_export: Export | None = None
