"""Reads the training table, the pairs and the test sets, and gives them one set of labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.filters.statements import marks_absence
from genes_core.labels import label_key
from pipelines import console
from pipelines.audit.settings import TestFile
from pipelines.audit.study import GROUP, Inputs
from pipelines.evaluate.pairs import load_pairs
from pipelines.tables import Columns, Source, find_column, open_table
from pipelines.tables.columns import TRAIN, list_names, match_column
from pipelines.tables.splits import Splits

TRAINING, VALIDATION = "the training data", "validation"
MAX_LABELS = 50
MAX_GROUPS = 200
NEVER_POSITIVE = ("0", "neg", "negative")


@dataclass(frozen=True)
class Files:
    train: Sequence[str]
    counterfactuals: Mapping[str, str]  # name -> a run folder or a pairs table
    tests: Mapping[str, TestFile]
    validation: TestFile | None = None
    columns: Columns = field(default_factory=Columns)  # of the training table


def read_inputs(files: Files, positive: str = "") -> Inputs:
    source = open_table(files.train, files.columns)
    train = _labelled(source, _split(source, files.columns, TRAINING, TRAIN), TRAINING)
    classes = sorted(train["label"].unique())
    if not 2 <= len(classes) <= MAX_LABELS:
        raise GenesError(
            f"The training data needs 2 to {MAX_LABELS} labels, not {len(classes)}. Check --label-column."
        )
    names = source.labels.names  # of labels that are numbers
    ids = {label_key(name): n for n, label in enumerate(classes) for name in (names.get(label, label), label)}
    if positive and label_key(positive) not in ids:
        raise GenesError(f"--positive must be one of the training labels: {list_names(classes)}.")
    positive = positive or _likely_positive(train["label"].replace(names))

    def test_set(name: str, file: TestFile) -> pd.DataFrame:
        source = _open_test(file, files.columns)
        rows = _split(source, files.columns, name, VALIDATION if name == VALIDATION else "test")
        table = _mapped(_labelled(source, rows, name, file.groups), file.labels, name)
        return _numbered(table, classes, name, f"Map them with --test-label {name}:THEIRS=OURS.")

    return Inputs(
        classes,
        ids[label_key(positive)],
        _numbered(train, classes, TRAINING),
        {name: _pairs(name, path, files.columns, classes) for name, path in files.counterfactuals.items()},
        {name: test_set(name, file) for name, file in files.tests.items()},
        test_set(VALIDATION, files.validation) if files.validation else None,
    )


def _likely_positive(labels: pd.Series) -> str:
    """The rarest label, apart from those that read as the harmless one."""
    sizes = labels.value_counts().sort_index()
    return min(sizes.index, key=lambda name: (_is_harmless(label_key(name)), sizes[name]))


def _is_harmless(key: str) -> bool:
    return key in NEVER_POSITIVE or marks_absence(key)


def _open_test(file: TestFile, training: Columns) -> Source:
    for usual in (training, Columns()):
        label = file.label or usual.label
        threshold = training.threshold if label == training.label else None  # it is on that column's scale
        columns = replace(
            training, text=file.text or usual.text, label=label, id=None, split=None, threshold=threshold
        )
        try:
            source = open_table([file.path], columns)
        except GenesError as error:
            fault = f"{error}" + " Name its columns with --test-column." * ("column" in str(error))
            continue
        if match_column(source.schema.names, "source_text") and not file.text:
            raise GenesError(
                f"{file.path} holds pairs, and a test set must hold no counterfactuals: "
                "a gain on such edits need not carry over to what people write."
            )
        return source
    raise GenesError(fault)


def _split(source: Source, columns: Columns, name: str, wanted: str) -> pa.Table:
    """The rows of one split. A test or validation table without it gives all but its training rows."""
    if wanted != TRAIN and columns.split and not match_column(source.schema.names, columns.split):
        columns = replace(columns, split=None)
    splits, table = Splits.find(source.stored, columns), source.read()
    found = np.array(splits.of(table), str)
    choices = [found == wanted] if wanted == TRAIN else [found == wanted, found != TRAIN, found == TRAIN]
    chosen = next(filter(np.any, choices), choices[0])
    if not chosen.all():
        console.note(
            f"Took {chosen.sum():,} of the {len(table):,} rows for {name}, by the column {splits.column!r}."
        )
    return table.filter(chosen)


def _labelled(source: Source, table: pa.Table, name: str, groups: Sequence[str] = ()) -> pd.DataFrame:
    """The rows that have a text and a label, and that were not generated."""
    rows = pd.DataFrame(
        {"text": table[source.text].to_pylist(), "label": table[source.label].to_pylist()}, dtype=str
    )
    for wanted in groups:
        column = find_column(table.column_names, wanted)
        values = ["" if value is None else str(value).strip() for value in table[column].to_pylist()]
        if len(set(values)) > MAX_GROUPS:
            raise GenesError(f"The group column {column!r} of {name} has over {MAX_GROUPS} values.")
        rows[GROUP + column] = values
    if marks := match_column(table.column_names, "synthetic"):
        generated = pd.Series([label_key(value) == "1" for value in table[marks].to_pylist()], dtype=bool)
        rows = _without(rows, generated, f"of {name} that are marked synthetic")
    blank = (rows["text"].str.strip() == "") | (rows["label"].str.strip() == "")
    rows = _without(rows, blank, f"of {name} that lack a text or a label")
    if rows.empty:
        raise GenesError(f"There are no labelled rows in {name}.")
    return rows


def _pairs(name: str, path: str, columns: Columns, classes: list[str]) -> pd.DataFrame:
    fields = ["source_text", "text", "label", "kind"]
    pairs = pd.DataFrame(map(vars, load_pairs(path, True, columns)), columns=fields, dtype=str)
    pairs = _without(pairs, pairs["text"].str.strip() == "", f"of {name} that lack a text")
    return _numbered(pairs, classes, name, "--train must be the table that the pairs were made from.")


def _mapped(table: pd.DataFrame, mapping: Mapping[str, str], name: str) -> pd.DataFrame:
    by_key = {label_key(theirs): ours for theirs, ours in mapping.items()}
    found = sorted(table["label"].unique())
    if unused := sorted(by_key.keys() - set(map(label_key, found))):
        raise GenesError(f"{name} has no label {unused[0]!r} to map. Its labels are: {list_names(found)}.")
    table = table.assign(
        label=table["label"].map({label: by_key.get(label_key(label), label) for label in found})
    )
    table = _without(table, table["label"] == "", f"of {name} whose label is mapped to nothing")
    if table.empty:
        raise GenesError(f"Every label of {name} is mapped to nothing.")
    return table


def _numbered(table: pd.DataFrame, classes: list[str], name: str, remedy: str = "") -> pd.DataFrame:
    ids = {label_key(label): index for index, label in enumerate(classes)}
    labels = table["label"].map(label_key).map(ids)
    if labels.isna().any():
        unknown = list_names(sorted(table["label"][labels.isna()].unique()))
        raise GenesError(
            f"{name} has labels ({unknown}) that the training data ({list_names(classes)}) lacks. {remedy}"
        )
    return table.assign(label=labels.astype(int)).reset_index(drop=True)


def _without(rows: pd.DataFrame, unwanted: pd.Series, which: str) -> pd.DataFrame:
    if unwanted.any():
        console.note(f"Left out {unwanted.sum():,} row(s) {which}.")
    return rows[~unwanted]
