"""What a sweep is, and what one of its trials found. Results hold no row text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from genes_core.records import Row
from genes_core.settings import Sampler, Settings
from tuning.objective import FOR_COST, Objective, RowOutcome
from tuning.space import Space, least_effort, paper_grid, paper_settings

Stage = Literal["search", "confirm"]
Predict = Callable[[Sequence[str]], Sequence[int]]


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """`settings.sampler` holds the defaults to beat. With no `space`, the trials are the paper's grid."""

    settings: Settings
    space: Space | None
    trials: int
    search_blocks: Sequence[Sequence[Row]]
    unseen_blocks: Sequence[Sequence[Row]]
    objective: Objective = "flipped_and_similar"
    judge: str = ""
    language_model: str
    check_discriminator: Callable[[Predict], None] | None = None  # raises, on each worker, to end the sweep

    def blocks(self, stage: Stage) -> Sequence[Sequence[Row]]:
        return self.search_blocks if stage == "search" else self.unseen_blocks

    def rows(self, stage: Stage) -> int:
        return sum(map(len, self.blocks(stage)))

    def may_stop(self, stage: Stage) -> bool:
        """Whether trials can be stopped early. A grid is run to be read in full."""
        return stage == "search" and self.space is not None

    def fixed_trials(self) -> list[tuple[str, Sampler]]:
        """The first trials, by name: the defaults, the paper's settings, any grid. None is run twice."""
        start = self.settings.sampler
        grid = paper_grid(self.settings.method, start) if self.space is None else []
        names: dict[Sampler, str] = {}
        for name, sampler in [("defaults", start), ("paper", paper_settings(start))]:
            names.setdefault(sampler, name)
        for sampler in grid:
            names.setdefault(sampler, "grid")
        if self.space and self.objective == FOR_COST:
            names.setdefault(least_effort(self.space, start), "least effort")
        return [(name, sampler) for sampler, name in names.items()]

    def trial_count(self) -> int:
        return max(len(self.fixed_trials()), 0 if self.space is None else self.trials)


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One sampler on the first blocks of a stage's rows. Confirming a trial keeps its number."""

    number: int
    name: str
    sampler: Sampler
    stage: Stage = "search"
    state: Literal["running", "completed", "stopped", "failed"] = "running"
    curve: tuple[float, ...] = ()  # the score over all rows so far, after each block
    outcomes: tuple[RowOutcome, ...] = ()
    measures: dict[str, float] = field(default_factory=dict)
    failed_rows: int = 0
    seconds: float = 0.0
