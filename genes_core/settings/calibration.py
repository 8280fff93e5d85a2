"""What the verifier is asked, and how its answers become probabilities. A run records this."""

from dataclasses import dataclass

from genes_core.settings.section import Section


@dataclass(frozen=True, kw_only=True)
class Check(Section):
    """The log-odds that a text has `label` are `slope` times the verifier's for `statement`, plus `bias`."""

    label: str  # the discriminator's name for it
    statement: str
    slope: float = 0.5  # zero-shot models are about twice too sure
    bias: float = 0.0
    weights: tuple[float, ...] = ()  # trained on the verifier's features, in place of its own answer


@dataclass(frozen=True, kw_only=True)
class Calibration(Section):
    """A label without a check, such as `normal`, is the absence of the others."""

    checks: tuple[Check, ...] = ()
    typical: tuple[float, ...] = ()  # for each class, the median log-odds of its real rows
    rows: int = 0  # labelled rows behind the figures below; none of them chose a statement or a weight
    accuracy: float | None = None  # the mean over the classes
    auc: float | None = None
    discriminator_accuracy: float | None = None  # where it has not seen those rows
    from_names: bool = True  # false where the labels' names and definitions told the verifier too little
