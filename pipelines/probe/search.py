"""The part of a probe that needs models. On a cluster it runs on a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from genes_core.errors import GenesError
from genes_core.filters.calibration import calibrate
from genes_core.filters.verifier import Verifier, load_verifier
from genes_core.guides.guide import Guide
from genes_core.labels import class_index
from genes_core.models.store import ModelStore
from genes_core.neighbours.labelling import suitable_kinds
from genes_core.neighbours.lists import Lists
from genes_core.probing.cases import ASIDE, ROW, draw_cases
from genes_core.probing.identities import swap_identities
from genes_core.probing.leanings import with_cues
from genes_core.probing.verdicts import Progress, assess
from genes_core.settings import EDITS, Calibration, Settings


@dataclass(frozen=True)
class Found:
    cases: pd.DataFrame
    identities: pd.DataFrame
    calibration: Calibration


@dataclass(frozen=True)
class Reordered:
    """A classifier with its outputs in the order of the probe's classes."""

    classifier: Guide
    classes: Sequence[str]
    outputs: list[int]

    def log_probs(self, texts: Sequence[str]) -> np.ndarray:
        return self.classifier.log_probs(texts)[:, self.outputs]


def search(rows: pd.DataFrame, settings: Settings, store: ModelStore, progress: Progress) -> Found:
    """`rows` has `id`, `text` and `label`: a class's index, or a gap."""
    classifier = store.classifier(settings.discriminator)
    classes, known = classifier.classes, rows.dropna()
    if not settings.calibration:
        texts, class_ids = known["text"].tolist(), known["label"].astype(int).tolist()
        settings = replace(settings, calibration=calibrate(settings, store, texts, class_ids, classes))
    verifier = load_verifier(settings, store, classes)
    if not verifier:
        raise GenesError(
            "The verifier cannot tell what the labels mean. Describe them in prompt.definitions, "
            "or give 10 labelled rows of each."
        )
    unknown = rows["text"][rows["label"].isna()]
    guesses = pd.Series(classifier.log_probs(unknown.tolist()).argmax(1), unknown.index)
    rows = rows.assign(label=rows["label"].fillna(guesses).astype(int))
    # A claim is a new sentence, of which the row's label says little.
    kinds = [kind for kind in suitable_kinds(replace(settings, kinds=EDITS), classes) if kind != "claim"]
    lists = Lists.of(settings.neighbours)
    cases = draw_cases(rows, classifier, verifier, [*kinds, ASIDE], lists, settings.seed)
    cases["is_labelled"] = cases["id"].isin(known["id"])
    return retry(cases, settings, store, classes, list(range(len(classes))), progress)


def retry(
    cases: pd.DataFrame,
    settings: Settings,
    store: ModelStore,
    classes: Sequence[str],
    outputs: list[int],
    progress: Progress,
) -> Found:
    """Tries the cases on `settings.discriminator`. The verifier is loaded only if a new verdict is needed."""
    assert settings.calibration
    calibration = settings.calibration
    classifier = Reordered(store.classifier(settings.discriminator), classes, outputs)
    verifier = cache(
        lambda: Verifier(store.reader(settings.models.verifier), calibration, classes).for_new_texts()
    )
    checked = [class_index(check.label, classes) for check in calibration.checks]
    cases = assess(cases, classifier, verifier, checked, settings.min_confidence, progress)
    groups = Lists.of(settings.neighbours).groups
    identities = swap_identities(cases[cases["kind"] == ROW], classifier, groups, settings.seed)
    return Found(with_cues(cases, classifier), identities, calibration)
