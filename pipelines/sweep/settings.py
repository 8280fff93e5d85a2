"""The `tune` section of a config."""

from dataclasses import dataclass, field
from typing import Any

from genes_core.errors import GenesError
from genes_core.measures.scores import JUDGING_LANGUAGE_MODEL
from genes_core.methods import method_named
from genes_core.settings import Section, Settings, bounded
from tuning.objective import FOR_COST, Objective
from tuning.space import Space, default_space, parse_space


@dataclass(frozen=True, kw_only=True)
class TuneSettings(Section):
    trials: int = bounded(32, 1, 9999)
    objective: Objective = "flipped_and_similar"
    judge: str = ""
    language_model: str = JUDGING_LANGUAGE_MODEL
    space: dict[str, Any] = field(default_factory=dict)
    paper_grid: bool = False
    gpus_per_trial: float | None = bounded(None, 0.01, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_space(self.space)
        if self.paper_grid and self.space:
            raise GenesError("Choose the paper's grid or tune.space, not both.")
        if self.objective == "usable" and not self.judge:
            raise GenesError("The objective usable needs --judge.")

    @property
    def models(self) -> list[str]:
        return [name for name in (self.judge, self.language_model) if name]

    def search_space(self, settings: Settings) -> Space | None:
        method = method_named(settings.method)
        if not method.searched:
            raise GenesError(
                f"The method {settings.method} has no settings to tune. Choose another --method."
            )
        if self.paper_grid:
            return None
        names = method.effort if self.objective == FOR_COST else method.searched
        return parse_space(self.space) or default_space(names, settings.sampler)

    def request(self) -> dict[str, Any]:
        """What a resumed sweep must keep. It may have more trials, and other hardware."""
        return {name: value for name, value in vars(self).items() if name not in ("trials", "gpus_per_trial")}
