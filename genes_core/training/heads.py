"""Two heads on one encoder, for labels from two sources that may disagree. Any blend of them is one head."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from genes_core.errors import GenesError
from genes_core.labels import label_key

NEW_WEIGHT_SPREAD = 0.02  # as transformers starts a head


def output_layer(model: Any) -> torch.nn.Linear:
    last = [layer for layer in model.modules() if isinstance(layer, torch.nn.Linear)][-1]
    if last.bias is None or last.out_features != model.config.num_labels:
        raise GenesError("models.base must be an encoder, such as RoBERTa: this one cannot hold a threshold.")
    return last


def match_outputs(model: Any, learnt: Sequence[str]) -> None:
    """A base that has `learnt` the model's labels in another order must not start with them swapped."""
    theirs, labels = list(map(label_key, learnt)), [name for _, name in sorted(model.config.id2label.items())]
    ours = list(map(label_key, labels))
    if theirs != ours and sorted(theirs) == sorted(ours):
        layer, order = output_layer(model), [theirs.index(key) for key in ours]
        _set_outputs(model, layer.weight[order], layer.bias[order], labels)


def add_head(model: Any) -> None:
    """Its outputs follow the first head's. It starts at random: a copy would never part from its original."""
    layer, labels = output_layer(model), [name for _, name in sorted(model.config.id2label.items())]
    weight = torch.cat([layer.weight, NEW_WEIGHT_SPREAD * torch.randn_like(layer.weight)])
    bias = torch.cat([layer.bias, torch.zeros_like(layer.bias)])
    _set_outputs(model, weight, bias, [*labels, *(f"{name} (second head)" for name in labels)])


def blend[Values: (np.ndarray, torch.Tensor)](outputs: Values, share: float) -> Values:
    """Of two heads' logits, along the last axis. `share` is the second head's."""
    half = outputs.shape[-1] // 2
    return (1 - share) * outputs[..., :half] + share * outputs[..., half:]


def merge_heads(model: Any, share: float) -> None:
    """Leaves one head, whose logits are the `blend` of the two."""
    layer = output_layer(model)
    labels = [model.config.id2label[number] for number in range(layer.out_features // 2)]
    _set_outputs(model, blend(layer.weight.T, share).T, blend(layer.bias, share), labels)


def name_outputs(model: Any, labels: Sequence[str]) -> None:
    model.config.id2label = dict(enumerate(labels))
    model.config.label2id = {label: number for number, label in enumerate(labels)}


def _set_outputs(model: Any, weight: torch.Tensor, bias: torch.Tensor, labels: Sequence[str]) -> None:
    layer = output_layer(model)
    layer.weight, layer.bias = torch.nn.Parameter(weight.contiguous()), torch.nn.Parameter(bias)
    layer.out_features = len(labels)
    name_outputs(model, labels)
