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

from genes_core.errors import GenesError
from genes_core.filters.verifier import load_verifier
from genes_core.models.loading import load_pretrained, load_tokenizer, mixed_precision
from genes_core.models.store import ModelStore
from genes_core.neighbours.hardening import fit_with_neighbours
from genes_core.neighbours.labelling import neighbours_of
from genes_core.records import Pair, Row
from genes_core.settings import Settings
from genes_core.word_counts import WordCounts
from pipelines.cluster.model_cache import local_model
from pipelines.cluster.runner import Progress
from pipelines.cluster.shipping import ShippedModel, ShippedSettings
from pipelines.store.location import Location

CONFIG = "config.json"  # copied last: a model that has one is whole
TEXTS_AT_ONCE = 512


def train(
    rows: Sequence[Row],
    pairs: Sequence[Pair],
    classes: Sequence[str],
    base: ShippedModel,
    settings: Settings,
    out: Location,
    progress: Progress,
) -> None:
    classifier = fit_with_neighbours(rows, pairs, classes, base.unpack(), settings, progress)
    _output_bias(classifier.model)  # a model without one should fail now, not after the neighbours
    class_ids = [classes.index(row.label) for row in rows]
    counts = WordCounts.of([row.text for row in rows], class_ids, len(classes))
    _save(classifier.model, classifier.tokenizer, out, counts)


def predict(texts: Sequence[str], model: ShippedModel, exact: bool, progress: Progress) -> np.ndarray:
    """Log-probabilities. `exact` is float32 throughout, as `transformers.pipeline` runs a model."""
    classifier, parts = ModelStore("float32").classifier(model.unpack()), []
    for first in range(0, len(texts), TEXTS_AT_ONCE):
        with nullcontext() if exact else mixed_precision():
            parts.append(classifier.log_probs(texts[first : first + TEXTS_AT_ONCE]))
        progress(first + len(parts[-1]), len(texts))
    return np.concatenate(parts)


def test_neighbours(
    rows: Sequence[Row], shipped: ShippedSettings, classes: Sequence[str], progress: Progress
) -> list[Pair]:
    """Those that the verifier is sure of. No classifier chooses them, or the test would be against it."""
    settings = replace(shipped.unpack(), to="", min_confidence=Settings.min_confidence)
    verifier = load_verifier(settings, ModelStore(settings.models.precision), classes)
    assert verifier
    pairs = neighbours_of(
        rows, verifier, replace(settings, neighbours=replace(settings.neighbours, per_row=2))
    )
    progress(1, 1)
    return [pair for pair in pairs if pair.status == "kept"]


def save_with_threshold(
    source: Location, labels: Sequence[str], positive: int, threshold: float, out: Location
) -> None:
    """The threshold goes into the last layer's bias, so whatever loads the model applies it."""
    name = local_model(str(source))
    model = load_pretrained(transformers.AutoModelForSequenceClassification, name)
    model.config.id2label = dict(enumerate(labels))
    model.config.label2id = {label: number for number, label in enumerate(labels)}
    with torch.no_grad():
        _output_bias(model)[positive] -= threshold
    _save(model, load_tokenizer(name), out)


def _output_bias(model: Any) -> torch.Tensor:
    last = [layer for layer in model.modules() if isinstance(layer, torch.nn.Linear)][-1]
    if last.bias is None or last.out_features != model.config.num_labels:
        raise GenesError("models.base must be an encoder, such as RoBERTa: this one cannot hold a threshold.")
    return last.bias


def _save(model: Any, tokenizer: Any, out: Location, counts: WordCounts | None = None) -> None:
    (out / CONFIG).remove()
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        if counts:  # for the sampler, which the baseline guides
            counts.save(Path(folder))
        for file in sorted(Path(folder).iterdir(), key=lambda file: file.name == CONFIG):
            Location.of(file).copy_to(out / file.name)
