"""Splits the data into training, validation and test rows that share no text."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from genes_core.errors import GenesError
from genes_core.records import FLIP
from pipelines.audit.lexica import Lexica, edit_types
from pipelines.audit.settings import AuditSettings
from pipelines.audit.shift import SHIFTED, domain_auc
from pipelines.audit.swaps import swapped_texts

MIN_ROWS_PER_LABEL = 10
DOMAINS = ("in-domain", "shifted")
GROUP = "group:"  # starts the name of a test set's grouping column


@dataclass(frozen=True)
class Inputs:
    """Frames with `text` and `label`, an index into `classes`. Pairs add `source_text` and `kind`."""

    classes: list[str]
    positive: int
    train: pd.DataFrame
    pairs: dict[str, pd.DataFrame]
    tests: dict[str, pd.DataFrame]
    validation: pd.DataFrame | None = None


@dataclass(frozen=True)
class Study:
    classes: list[str]
    positive: int
    # All that can be trained on, originals first: `text`, `label`, and `source`, the original's position.
    rows: pd.DataFrame
    n_originals: int
    twins: dict[str, pd.DataFrame]  # each set of counterfactuals: its edit types, indexed by position in rows
    validation: pd.DataFrame
    tests: dict[str, pd.DataFrame]
    counts: dict[str, Any]
    swapped: dict[str, dict[str, pd.Series]]  # by test set and kind of swap, under their rows' index

    @cached_property
    def test_texts(self) -> pd.Index:
        """Every text that a fitted model is asked about."""
        parts = [table["text"] for table in (self.validation, *self.tests.values())]
        parts += [texts for kinds in self.swapped.values() for texts in kinds.values()]
        return pd.Index(sorted({text for part in parts for text in part}), dtype=object)


def text_keys(texts: pd.Series) -> pd.Series:
    """Case and spacing, a tokeniser's included, make no new text."""
    return texts.map(lambda text: "".join(text.casefold().split())).astype(object)


def prepare_study(inputs: Inputs, lexica: Lexica, settings: AuditSettings) -> Study:
    train = inputs.train.assign(key=text_keys(inputs.train["text"]))
    _check_labels(train, inputs.classes)
    held = np.zeros(len(train), bool) if inputs.validation is not None else _held_out(train, settings)
    originals = train[~held].reset_index(drop=True)
    originals["source"] = originals.index.to_series().groupby(originals["key"]).transform("first")
    counts: dict[str, Any] = {"train": {"rows": len(originals), "held_out": int(held.sum())}}

    parts, twins, counts["counterfactuals"] = [originals], {}, {}
    seen = set(originals["key"])
    for name, pairs in inputs.pairs.items():
        pairs = pairs.assign(key=text_keys(pairs["text"]), source_key=text_keys(pairs["source_text"]))
        seen |= set(pairs["key"][pairs["key"] != pairs["source_key"]])
        pairs, counts["counterfactuals"][name] = _usable(name, pairs, originals, set(train["key"][held]))
        types = edit_types(pairs["source_text"], pairs["text"], lexica, settings.construct)
        twins[name] = types.set_axis(types.index + sum(map(len, parts)))
        counts["counterfactuals"][name]["types"] = types.sum().to_dict()
        parts.append(pairs)

    candidates = train[held] if inputs.validation is None else inputs.validation
    validation, counts["validation"] = _unseen("the validation set", candidates, seen)
    if validation["label"].nunique() < 2:
        raise GenesError("The validation set has only one label, so it cannot choose a mix.")
    seen |= set(text_keys(candidates["text"]))
    tests, counts["tests"] = {}, {}
    for name, test in inputs.tests.items():
        tests[name], counts["tests"][name] = _unseen(f"the test set {name}", test, seen)
        counts["tests"][name] |= _domain(domain_auc(originals, tests[name]))
    counts["validation"] |= _domain(0.5 if inputs.validation is None else domain_auc(originals, validation))

    rows = pd.concat([part[["text", "label", "source"]] for part in parts], ignore_index=True)
    swapped = {name: swapped_texts(test["text"], lexica, settings.seed) for name, test in tests.items()}
    return Study(
        inputs.classes, inputs.positive, rows, len(originals), twins, validation, tests, counts, swapped
    )


def reasons(left_out: dict[str, int]) -> str:
    return ", ".join(f"{why.replace('_', ' ')}: {n:,}" for why, n in left_out.items() if n)


def _domain(auc: float) -> dict[str, Any]:
    return {"domain": DOMAINS[auc >= SHIFTED], "domain_auc": auc}


def _check_labels(train: pd.DataFrame, classes: list[str]) -> None:
    sizes = np.bincount(train.drop_duplicates("key")["label"], minlength=len(classes))
    if sizes.min() < MIN_ROWS_PER_LABEL:
        raise GenesError(
            f"The audit needs {MIN_ROWS_PER_LABEL} different training texts of each label, "
            f"and {classes[sizes.argmin()]!r} has {sizes.min()}."
        )


def _held_out(train: pd.DataFrame, settings: AuditSettings) -> np.ndarray:
    """A share of each label's texts. Copies of a text go the same way."""
    keys = train.drop_duplicates("key").groupby("label")["key"]
    chosen = keys.sample(frac=settings.held_out, random_state=settings.seed)
    return train["key"].isin(chosen).to_numpy()


def _usable(
    name: str, pairs: pd.DataFrame, originals: pd.DataFrame, held_keys: set[str]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The pairs that edit a training row, and how many others there were, by reason."""
    by_key = originals.drop_duplicates("key").set_index("key")
    source = pairs["source_key"].map(by_key["source"])
    is_flip = pairs["kind"].isin([FLIP, ""])  # the other kinds may keep their label
    faults = {
        "source_held_out": pairs["source_key"].isin(held_keys),
        "source_not_in_training": source.isna(),
        "unedited": pairs["key"] == pairs["source_key"],
        "same_label": is_flip & (pairs["label"] == pairs["source_key"].map(by_key["label"])),
        "repeated": pairs.duplicated(["source_key", "key"]),
    }
    first_fault = np.select(list(faults.values()), list(faults), default="")
    left_out = {fault: int((first_fault == fault).sum()) for fault in faults}
    usable = pairs.assign(source=source)[first_fault == ""]
    if usable.empty:
        raise GenesError(
            f"No pair in {name} is a usable edit of a training row ({reasons(left_out) or 'none is kept'}). "
            "--train must be the table that the pairs were made from."
        )
    return usable.astype({"source": int}), {"rows": len(usable), "left_out": left_out}


def _unseen(what: str, table: pd.DataFrame, seen: set[str]) -> tuple[pd.DataFrame, dict[str, Any]]:
    leaked = text_keys(table["text"]).isin(seen)
    if leaked.all():
        raise GenesError(f"Nothing is left of {what}: all its texts are used in training or validation.")
    return table[~leaked].reset_index(drop=True), {"rows": int((~leaked).sum()), "leaked": int(leaked.sum())}
