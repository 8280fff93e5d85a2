"""Reads the table and the test sets, and holds out validation rows before anything sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from genes_core.errors import GenesError
from genes_core.labels import class_index
from genes_core.records import Pair
from genes_core.settings import Settings
from pipelines import console
from pipelines.audit.inputs import VALIDATION, Files, read_inputs
from pipelines.audit.study import text_keys
from pipelines.evaluate.pairs import load_pairs
from pipelines.tables.survey import Survey

HELD_OUT, MOST_HELD_OUT = 0.15, 5000
LEAST_ROWS_OF_A_LABEL = 20
GIVEN = "given"  # the kind of the pairs that the user brings


@dataclass(frozen=True)
class Inputs:
    """Each frame has `text` and `label`, a class's index. The training rows also have `id`."""

    classes: list[str]
    positive: int
    train: pd.DataFrame
    sets: dict[str, pd.DataFrame]  # the validation rows, and then each test set

    @property
    def validation(self) -> pd.DataFrame:
        return self.sets[VALIDATION]


def read(files: Files, survey: Survey, positive: str, settings: Settings) -> Inputs:
    """A table's own validation and test rows serve as such."""
    found = read_inputs(files, positive)
    classes = found.classes

    def own(split: str) -> pd.DataFrame:
        rows = pd.DataFrame(map(vars, survey.rows(split)), columns=["id", "text", "label"])
        rows = rows[(rows["text"].str.strip() != "") & (rows["label"].str.strip() != "")]
        ids = {label: class_index(label, classes) for label in rows["label"].unique()}
        return rows.assign(label=rows["label"].map(ids))

    train = own("train")
    train = train[train["text"].isin(found.train["text"])]  # without generated rows
    _check_sizes(train.drop_duplicates("text"), classes)
    validation = own(VALIDATION) if found.validation is None else found.validation
    if validation.empty:
        share = min(HELD_OUT, MOST_HELD_OUT / len(train))
        distinct = train.drop_duplicates("text").groupby("label")
        validation = pd.concat(
            rows.sample(max(round(share * len(rows)), LEAST_ROWS_OF_A_LABEL // 2), random_state=settings.seed)
            for _, rows in distinct
        )
    if (validation["label"] == found.positive).nunique() < 2:
        raise GenesError(f"The validation rows must have both {classes[found.positive]!r} and another label.")
    train = train[~text_keys(train["text"]).isin(text_keys(validation["text"]))]
    if train["label"].nunique() < len(classes):
        raise GenesError("The validation rows hold every training text of a label. Give other ones.")
    if (most := settings.training.max_rows) and most < len(train):
        train = train.groupby("label").sample(frac=most / len(train), random_state=settings.seed)

    sets, used = {VALIDATION: validation}, text_keys(pd.concat([found.train["text"], validation["text"]]))
    for name, rows in ({"test": own("test")} | found.tests).items():
        if (seen := text_keys(rows["text"]).isin(used)).any():
            console.note(
                f"Left out {seen.sum():,} row(s) of {name} whose text is a training or validation row."
            )
        if not seen.all():
            sets[name] = rows[~seen]
    # A table is often sorted by label, and each block of sources should have some of each.
    return Inputs(classes, found.positive, train.sample(frac=1, random_state=settings.seed), sets)


def more_pairs(paths: Sequence[str], inputs: Inputs) -> list[Pair]:
    """Edits of any but the training rows could give away a row that is held out."""
    pairs = [pair for path in paths for pair in load_pairs(path, kept_only=True)]
    ids = dict(zip(inputs.train["text"], inputs.train["id"], strict=True))
    held_out = text_keys(pd.concat(rows["text"] for rows in inputs.sets.values()))
    gives_away = text_keys(pd.Series([pair.text for pair in pairs], dtype=str)).isin(held_out)
    ours = [
        replace(
            pair,
            id=ids[pair.source_text],
            label=inputs.classes[class_index(pair.label, inputs.classes)],
            kind=GIVEN,
        )
        for pair, is_held_out in zip(pairs, gives_away, strict=True)
        if pair.source_text in ids and not is_held_out
    ]
    if pairs and not ours:
        raise GenesError("No source_text in --pairs is a training row. They must be made from this table.")
    if len(ours) < len(pairs):
        console.note(f"Left out {len(pairs) - len(ours):,} pair(s) that have a held-out text or source.")
    return ours


def _check_sizes(train: pd.DataFrame, classes: list[str]) -> None:
    sizes = train["label"].value_counts()
    if sizes.min() < LEAST_ROWS_OF_A_LABEL:
        name = classes[sizes.idxmin()]
        raise GenesError(
            f"Hardening needs {LEAST_ROWS_OF_A_LABEL} different texts of each label, "
            f"and {repr(name) if len(name) <= 30 else 'one'} has {sizes.min()}."
        )
