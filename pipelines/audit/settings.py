"""What an audit is asked to do."""

from dataclasses import dataclass, field
from typing import Literal

from genes_core.errors import GenesError
from genes_core.settings import Preset, Section, Training, bounded

Construct = Literal["affect", "gender", "identity"]

LINEAR = "tfidf"


@dataclass(frozen=True)
class TestFile:
    """A test or validation table. Columns left empty are the training table's, or else `text` and `label`."""

    __test__ = False  # pytest collects classes by name

    path: str
    text: str = ""
    label: str = ""
    groups: tuple[str, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)  # its label -> the training data's; empty drops it


@dataclass(frozen=True, kw_only=True)
class AuditSettings(Section):
    """None stands for the classifier's default: encoders skip the arms that multiply their cost."""

    classifier: str = LINEAR  # or a Hugging Face encoder
    c: float | None = bounded(None, 1e-6)  # None: search the grid
    seeds: int = bounded(3, 1, 100)
    seed: int = bounded(0, 0, 2**32 - 1)
    held_out: float = bounded(0.2, 0.05, 0.5)  # unless a validation file is given
    positive: str = ""
    construct: Construct = "affect"
    shares: tuple[float, ...] | None = None
    by_type: bool | None = None
    resamples: int = bounded(1000, 100, 10_000)
    explained_rows: int = bounded(100, 1)  # validation texts that an encoder's top words come from
    lexica: dict[str, str] = field(default_factory=dict)  # name -> file
    mauve: str = ""  # the language model that embeds texts for MAUVE
    preset: Preset = "auto"
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.c is not None and not self.linear:
            raise GenesError(f"--c belongs to the {LINEAR} classifier, not to {self.classifier}.")
        if not all(0 < share <= 0.5 for share in self.shares or ()):
            raise GenesError("--share must be above 0 and at most 0.5: each twin sits beside its original.")

    @property
    def linear(self) -> bool:
        return self.classifier == LINEAR

    @property
    def each_seed(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    @property
    def shares_tried(self) -> tuple[float, ...]:
        if self.shares is None:
            return (0.1, 0.25) if self.linear else ()
        return tuple(sorted(set(self.shares)))

    @property
    def trains_by_type(self) -> bool:
        return self.linear if self.by_type is None else self.by_type
