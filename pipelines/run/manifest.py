"""`run.json`"""

from dataclasses import dataclass, field
from typing import Any, Literal

from pipelines.config import Export
from pipelines.run.candidates import FIRST_REVISION
from pipelines.store.manifest import Input, Manifest


@dataclass(kw_only=True)
class RunInput(Input):
    columns: dict[str, Any]
    labels: dict[str, int]
    sources: int
    notes: list[str] = field(default_factory=list)  # on the rows that were left alone


@dataclass(frozen=True, kw_only=True)
class Exported(Export):
    file: str
    reviewed: bool  # only approved twins are in it
    rejected: int = 0
    corrected: int = 0
    original_rows: int
    synthetic_rows: int


@dataclass(kw_only=True)
class RunManifest(Manifest):
    input: RunInput
    id: str
    created: str
    started: float
    state: Literal["generating", "updating", "failed", "finished"] = "generating"
    settings: dict[str, Any]  # as they were written: parsing would add the defaults of later settings
    revisions: list[int] = field(default_factory=lambda: [FIRST_REVISION])  # of the generators behind it
    updates: int = 0  # after one, a block's rows no longer follow from the input and the settings
    blocks: int
    pool: dict[str, Any]
    counts: dict[str, int] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    export: Exported | None = None
    requested_export: Export | None = None
