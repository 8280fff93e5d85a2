"""Counts the models' arithmetic: unlike seconds, it is the same on every run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from genes_core.models.batching import CPU_CALL_TOKENS
from genes_core.models.int8 import Int8Linear


@dataclass
class Work:
    multiplications: int = 0


@contextmanager
def counting_work() -> Iterator[Work]:
    """Of every linear layer that runs inside the block. A pass that will be run backwards counts twice."""
    work = Work()

    def count(layer: nn.Module, inputs: tuple[Any, ...], output: Tensor) -> None:
        if isinstance(layer, nn.Linear | Conv1D | Int8Linear):
            tokens = output.shape[:-1].numel() + CPU_CALL_TOKENS
            work.multiplications += tokens * layer.weight.numel() * (1 + output.requires_grad)

    with nn.modules.module.register_module_forward_hook(count):
        yield work
