"""What runs on a worker: training a model, asking one, and saving one with its threshold."""

import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from genes_core.filters.verifier import load_verifier
from genes_core.models.classifier import Classifier
from genes_core.models.loading import load_pretrained, load_tokenizer, mixed_precision
from genes_core.models.store import ModelStore
from genes_core.neighbours.hardening import fit_with_neighbours
from genes_core.neighbours.labelling import neighbours_of
from genes_core.records import Pair, Row
from genes_core.settings import Settings
from genes_core.training.heads import merge_heads, name_outputs, output_layer
from genes_core.word_counts import WordCounts
from pipelines.cluster.model_cache import local_model
from pipelines.cluster.runner import Progress, in_steps
from pipelines.cluster.shipping import ShippedModel, ShippedSettings
from pipelines.store.location import Location

CONFIG = "config.json"  # copied last: a model that has one is whole


def train(
    rows: Sequence[Row],
    pairs: Sequence[Pair] | None,
    classes: Sequence[str],
    base: ShippedModel,
    settings: Settings,
    out: Location,
    progress: Progress,
) -> None:
    classifier = fit_with_neighbours(rows, pairs, classes, base.unpack(), settings, progress)
    output_layer(classifier.model)  # a model without one should fail now, not after the neighbours
    class_ids = [classes.index(row.label) for row in rows]
    counts = WordCounts.of([row.text for row in rows], class_ids, len(classes))
    _save(classifier.model, classifier.tokenizer, out, counts)


def predict(texts: Sequence[str], model: ShippedModel, progress: Progress) -> np.ndarray:
    """Log-probabilities, from any classifier."""
    classifier = ModelStore("float32").classifier(model.unpack())
    return np.concatenate([classifier.log_probs(some) for some in in_steps(texts, progress)])


def predict_own(texts: Sequence[str], model: ShippedModel, exact: bool, progress: Progress) -> np.ndarray:
    """As `transformers.pipeline` would, it reads a long text's start. `exact` is float32 throughout."""
    classifier = Classifier.load(model.unpack(), "float32")
    with nullcontext() if exact else mixed_precision():
        steps = in_steps(texts, progress, 512)
        return np.concatenate([classifier.log_probs(some, truncate=True) for some in steps])


def test_neighbours(
    rows: Sequence[Row], shipped: ShippedSettings, classes: Sequence[str], progress: Progress
) -> list[Pair]:
    """Those that the verifier is sure of. No classifier chooses them, or the test would be against it."""
    settings = replace(shipped.unpack(), to="", min_confidence=Settings.min_confidence)
    verifier = load_verifier(settings, ModelStore(settings.models.precision), classes)
    assert verifier
    pairs = neighbours_of(
        rows, verifier.for_new_texts(), replace(settings, neighbours=replace(settings.neighbours, per_row=2))
    )
    progress(1, 1)
    return [pair for pair in pairs if pair.status == "kept"]


def save_with_threshold(
    source: Location, labels: Sequence[str], share: float, positive: int, threshold: float, out: Location
) -> None:
    """Two heads become one. The threshold goes into its bias, so whatever loads the model applies it."""
    name = local_model(str(source))
    model = load_pretrained(transformers.AutoModelForSequenceClassification, name)
    with torch.no_grad():
        if model.config.num_labels > len(labels):
            merge_heads(model, share)
        output_layer(model).bias[positive] -= threshold
    name_outputs(model, labels)
    _save(model, load_tokenizer(name), out)


def _save(model: Any, tokenizer: Any, out: Location, counts: WordCounts | None = None) -> None:
    (out / CONFIG).remove()
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        if counts:  # for the sampler, which the baseline guides
            counts.save(Path(folder))
        for file in sorted(Path(folder).iterdir(), key=lambda file: file.name == CONFIG):
            Location.of(file).copy_to(out / file.name)
