"""An encoder's last layer need only finish the positions that are read."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from torch import Tensor

# After attention, these treat each position apart, and their classifiers read the first alone.
_FAMILIES = ("bert", "roberta", "xlm-roberta", "deberta-v2")


def only_at(model: Any, positions: Callable[[Tensor], Tensor]) -> AbstractContextManager[Any]:
    """While this lasts, the model's last hidden state is `positions` of what it would have been."""
    after_attention = model.base_model.encoder.layer[-1].attention.output
    return after_attention.register_forward_pre_hook(lambda _, inputs: tuple(map(positions, inputs)))


def only_verdict(model: Any) -> AbstractContextManager[Any]:
    """For a sequence classifier of any kind."""
    is_stock = type(model).__module__.startswith("transformers.")  # a user's own class may read any position
    is_known = is_stock and model.config.model_type in _FAMILIES
    return only_at(model, lambda hidden: hidden[:, :1]) if is_known else nullcontext()
