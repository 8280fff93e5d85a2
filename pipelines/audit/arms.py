"""The training sets to compare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from pipelines.audit.lexica import AGNOSTIC, DRIVEN, EDIT_TYPES
from pipelines.audit.settings import AuditSettings
from pipelines.audit.study import Study

PLAIN, WEIGHTED = "originals", "originals, weighted"
BASELINES = (PLAIN, WEIGHTED)
ANY_TYPE, BOTH_TYPES = "any type", "half driven, half agnostic"
IMBALANCE = 1.2  # the ratio of labels from which a mix is also trained with class weights
MIN_PAIRS_OF_A_TYPE = 10

Mode = Literal["originals", "added", "substituted"]


@dataclass(frozen=True)
class Arm:
    name: str
    mode: Mode = "originals"
    counterfactuals: str = ""  # the name of their set
    pairs: int = 0
    weighted: bool = False
    edit_type: str = ""
    parent: str = ""  # the full arm that this is a smaller version of


def plan_arms(study: Study, settings: AuditSettings) -> list[Arm]:
    arms = [Arm(PLAIN), Arm(WEIGHTED, weighted=True)]
    for name, twins in study.twins.items():
        added = Arm(f"{name}: added", "added", name, len(twins))
        substituted = Arm(
            f"{name}: substituted", "substituted", name, min(len(twins), study.n_originals // 2)
        )
        for full in (added, substituted):
            versions = [full]
            smaller = _smaller(full, study.n_originals, settings.shares_tried)
            if any(_imbalanced(arm, study, settings.seed) for arm in (full, *smaller)):
                versions.append(replace(full, name=f"{full.name}, weighted", weighted=True))
            for version in versions:
                arms += [version, *_smaller(version, study.n_originals, settings.shares_tried)]
        if settings.trains_by_type:
            arms += _by_type(versions[-1], study)
    return arms


def training_rows(arm: Arm, study: Study, seed: int) -> np.ndarray:
    """Positions in `study.rows`, in order. A counterfactual always comes with its original."""
    originals = np.arange(study.n_originals)
    if arm.mode == "originals":
        return originals
    rng = np.random.default_rng(seed)
    chosen = _choose_twins(arm, study, rng)
    if arm.mode == "substituted":
        sources = np.unique(study.rows["source"].to_numpy()[chosen])
        others = rng.permutation(np.setdiff1d(originals, sources))
        originals = np.concatenate([sources, others[: study.n_originals - len(chosen) - len(sources)]])
    return np.sort(np.concatenate([originals, chosen]))


def _choose_twins(arm: Arm, study: Study, rng: np.random.Generator) -> np.ndarray:
    twins = study.twins[arm.counterfactuals].sample(frac=1, random_state=rng)
    # Every source gives one variant before any gives a second.
    variant = twins.groupby(study.rows["source"][twins.index]).cumcount()
    twins = twins.iloc[np.argsort(variant.to_numpy(), kind="stable")]
    quotas = _quotas(arm.edit_type, arm.pairs)
    return np.concatenate([_of_type(twins, kind)[:quota] for kind, quota in quotas.items()])


def _quotas(edit_type: str, pairs: int) -> dict[str, int]:
    if edit_type == BOTH_TYPES:
        return {DRIVEN: pairs - pairs // 2, AGNOSTIC: pairs // 2}
    return {edit_type or ANY_TYPE: pairs}


def _of_type(twins: pd.DataFrame, kind: str) -> np.ndarray:
    return (twins if kind == ANY_TYPE else twins[twins[kind]]).index.to_numpy()


def _smaller(full: Arm, n_originals: int, shares: Sequence[float]) -> Iterator[Arm]:
    for share in shares:
        pairs = round(n_originals * (share / (1 - share) if full.mode == "added" else share))
        if 0 < pairs < full.pairs:
            name = f"{full.counterfactuals}: {full.mode} {100 * share:g}%" + ", weighted" * full.weighted
            yield replace(full, name=name, pairs=pairs, parent=full.name)


def _by_type(substituted: Arm, study: Study) -> Iterator[Arm]:
    """An arm for each type that has enough pairs, all with the same number, so that only the type differs."""
    twins = study.twins[substituted.counterfactuals]
    pairs = min(study.n_originals // 10, len(twins) // 4)
    if pairs < MIN_PAIRS_OF_A_TYPE:
        return
    for edit_type in (ANY_TYPE, DRIVEN, AGNOSTIC, BOTH_TYPES, *EDIT_TYPES):
        if all(len(_of_type(twins, kind)) >= quota for kind, quota in _quotas(edit_type, pairs).items()):
            name = f"{substituted.counterfactuals}: {edit_type}"
            yield replace(substituted, name=name, pairs=pairs, edit_type=edit_type, parent=substituted.name)


def _imbalanced(arm: Arm, study: Study, seed: int) -> bool:
    sizes = study.rows["label"].iloc[training_rows(arm, study, seed)].value_counts()
    return bool(sizes.max() > IMBALANCE * sizes.min())
