"""Where a row has several labels, the verifier says which of the others a twin's edit changes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from genes_core.labels import label_key
from genes_core.settings import Settings
from pipelines.cluster.runner import Progress, in_steps, map_rows, run_one
from pipelines.cluster.shipping import ShippedSettings
from pipelines.ray_session import Session
from pipelines.run.candidates import SCHEMA, lacks_other_labels
from pipelines.run.folder import RunFolder
from pipelines.tables.columns import TRAIN
from pipelines.tables.survey import Survey

ROWS_OF_A_KIND = 20  # with and without a label, and with and without the flipped one
LEAST_CHANGE = 1.0  # in log-odds, by which an edit must move a label to change it
BLOCKS_AT_ONCE = 1024

Side = tuple[str, bool]  # a text, and whether it has the flipped label


@dataclass(frozen=True)
class OtherLabel:
    """Its log-odds, from the verifier's answer and the flipped label. The weights are fitted to real rows."""

    name: str
    statement: str  # empty where the verifier cannot be asked
    weights: tuple[float, ...] = ()

    def features(self, reader: Any, sides: Sequence[Side]) -> np.ndarray:
        texts = [text for text, _ in sides]
        answers = reader.scores(texts, self.statement) if self.statement else np.zeros(len(texts))
        return np.c_[answers, [has for _, has in sides], np.ones(len(texts))]


def relabel(
    run: RunFolder, survey: Survey, settings: Settings, session: Session | None, workers: int | None
) -> None:
    """Notes beside each kept twin which of the row's other labels its edit gives or takes away."""
    flip, preset = label_key(survey.source.labels.reading["flip"]), settings.preset
    shipped = ShippedSettings(session, settings)
    sample = _sample(survey, flip, settings.seed)
    others = run_one(session, preset, "Learning the other labels", _fit, sample, shipped)
    for numbers in batched(run.finished_blocks(), BLOCKS_AT_ONCE):
        read = ((number, run.read_block(number)) for number in numbers)
        blocks = {number: block for number, block in read if lacks_other_labels(block).any()}
        pairs = [
            (
                (row["source_text"], label_key(row["source_label"]) == flip),
                (row["text"], label_key(row["label"]) == flip),
            )
            for block in blocks.values()
            for row in block.filter(lacks_other_labels(block)).to_pylist()
        ]
        found = iter(
            map_rows(session, preset, "Relabelling", _changes, pairs, others, shipped, workers=workers)
        )
        for number, block in blocks.items():
            cells = zip(block["relabelled"].to_pylist(), lacks_other_labels(block), strict=True)
            column = pa.array([next(found) if lacks else cell for cell, lacks in cells], pa.string())
            run.write_block(
                number, block.set_column(SCHEMA.get_field_index("relabelled"), "relabelled", column)
            )


def _sample(survey: Survey, flip: str, seed: int) -> pd.DataFrame:
    """Each row's `weight` is the number of the input's rows that it stands for."""
    labelling, rng, kind = survey.source.labels, np.random.default_rng(seed), ["name", "flipped", "has"]
    sample = pd.DataFrame()
    for stored in survey.stored_batches():
        rows = pd.DataFrame(labelling.has_others(stored)).assign(
            text=stored[survey.source.text].to_pylist(),
            label=labelling.read(stored),
            draw=rng.random(len(stored)),
        )
        rows = rows[np.equal(survey.splits.of(stored), TRAIN) & (rows["label"] != "") & (rows["text"] != "")]
        rows = rows.melt(["text", "label", "draw"], var_name="name", value_name="has").dropna()
        rows = rows.assign(flipped=rows["label"].map(label_key) == flip, weight=1.0)
        sample = pd.concat([sample, rows]).sort_values("draw").reset_index(drop=True)
        sizes = sample.groupby(kind)["weight"].transform("sum")
        sample = sample.groupby(kind).head(ROWS_OF_A_KIND)
        sample = sample.assign(weight=sizes / sample.groupby(kind)["draw"].transform("size"))
    return sample.assign(name=[labelling.others[at] for at in sample["name"]])


def _fit(sample: pd.DataFrame, shipped: ShippedSettings, progress: Progress) -> list[OtherLabel]:
    from sklearn.linear_model import LogisticRegression

    from genes_core.filters.statements import statements

    settings, others = replace(shipped.unpack(), to="", label_map={}), []
    reader, groups = _reader(settings), sample.groupby("name")
    for name, rows in groups:
        if rows["has"].nunique() > 1:
            wordings = statements(settings, [f"not {name}", name])[1]
            if known := getattr(reader, "statements", ()):  # a classifier answers only for its own labels
                wordings = [one for one in known if label_key(one) == label_key(name)]
            other = OtherLabel(name, next(iter(wordings), ""))
            features = other.features(reader, list(zip(rows["text"], rows["flipped"], strict=True)))
            model = LogisticRegression(alpha=0.1, fit_intercept=False, max_iter=1000)
            model.fit(features, rows["has"], sample_weight=rows["weight"] / rows["weight"].mean())
            others.append(replace(other, weights=tuple(model.coef_[0])))
        progress(len(others), len(groups))
    return others


def _changes(
    pairs: Sequence[tuple[Side, Side]], others: list[OtherLabel], shipped: ShippedSettings, progress: Progress
) -> list[str]:
    """A label changes only if the edit moved it: people's word on the source outweighs a model's."""
    reader, found = _reader(shipped.unpack()), list[str]()
    for some in in_steps(pairs, progress):
        sides = [side for pair in some for side in pair]
        changes: list[dict[str, bool]] = [{} for _ in some]
        for other in others:
            before, after = (other.features(reader, sides) @ other.weights).reshape(-1, 2).T
            for at in np.flatnonzero((after - before) * np.sign(after) >= LEAST_CHANGE):
                changes[at][other.name] = bool(after[at] > 0)
        found += map(json.dumps, changes)
    return found


def _reader(settings: Settings) -> Any:
    from genes_core.models.store import ModelStore

    return ModelStore(settings.models.precision).reader(settings.models.verifier)
