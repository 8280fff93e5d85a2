"""The winner against the defaults and the paper's settings, on rows that the search never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from genes_core.intervals import Estimate, bootstrap, paired_difference
from tuning.objective import RowOutcome

Verdict = Literal["same_trial", "better", "better_on_ties", "not_better"]

SHARES = ("success", "fluent", "varied", "judged")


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


def gain_for_cost(winner: Sequence[RowOutcome], other: Sequence[RowOutcome]) -> Difference:
    """Successes for a thousand units of cost, and their change as a share of the other's."""
    sides = np.array([[(row.success, row.cost) for row in rows] for rows in (winner, other)])

    def rates(rows: np.ndarray) -> np.ndarray:
        successes, costs = sides[:, rows].sum(1).T
        return 1000 * np.maximum(successes, 0.5) / np.maximum(costs, 1e-9)  # a ratio needs both above 0

    change = bootstrap(lambda rows: float(np.divide(*rates(rows))) - 1, len(winner))
    ours, theirs = rates(np.arange(len(winner))).tolist()
    return Difference(**vars(change), winner=ours, other=theirs)


def decide(differences: dict[str, Difference]) -> Verdict:
    """Better is a clear gain in the objective, or no loss in it and a clear gain in what breaks ties."""
    if "for_cost" in differences:
        return "better" if differences["for_cost"].low > 0 else "not_better"
    if differences["success"].low > 0:
        return "better"
    if differences["success"].value >= 0 and differences["tie_break"].low > 0:
        return "better_on_ties"
    return "not_better"
