"""The winner against the defaults and the paper's settings, on rows that the search never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from genes_core.intervals import Estimate, paired_difference
from tuning.objective import RowOutcome

Verdict = Literal["same_trial", "better", "better_on_ties", "not_better"]

SHARES = ("success", "fluent", "varied")


@dataclass(frozen=True)
class Difference(Estimate):
    """The paired difference, and the two means that it is between."""

    winner: float
    other: float


def compare(winner: Sequence[RowOutcome], other: Sequence[RowOutcome]) -> dict[str, Difference]:
    """A difference for each part of a row's outcome."""
    differences = {}
    for name in (*SHARES, "cost", "tie_break"):
        kind = bool if name in SHARES else float
        ours, theirs = (np.array([getattr(row, name) for row in rows], kind) for rows in (winner, other))
        change = paired_difference(ours, theirs)
        differences[name] = Difference(**vars(change), winner=float(ours.mean()), other=float(theirs.mean()))
    return differences


def decide(differences: dict[str, Difference]) -> Verdict:
    """Better is a clear gain in the objective, or no loss in it and a clear gain in what breaks ties."""
    if differences["success"].low > 0:
        return "better"
    if differences["success"].value >= 0 and differences["tie_break"].low > 0:
        return "better_on_ties"
    return "not_better"
