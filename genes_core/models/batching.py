"""Runs a model over token sequences in batches of similar length."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

CPU_TOKENS = 384  # enough to fill the arithmetic units, and small enough to stay in cache
CPU_CALL_TOKENS = 48  # a call reads every weight, which takes about as long as this many tokens
CUDA_BYTES_PER_TOKEN = 2**21  # roberta-large's activations, kept for a backward pass


def pad(sequences: Sequence[Sequence[int]], value: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Token ids and the mask of the real ones, both [sequences, longest]."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, value)
    ids[mask] = [token for sequence in sequences for token in sequence]
    return torch.from_numpy(ids).to(device), torch.from_numpy(mask).to(device)


def is_xlnet(model: Any) -> bool:
    """It reads its verdict at the last position, so padding comes first. It embeds [positions, texts]."""
    return getattr(model.config, "model_type", "") == "xlnet"


def classifier_inputs(model: Any, sequences: Sequence[Sequence[int]]) -> dict[str, Tensor]:
    """A padded batch as any sequence classifier takes it."""
    step = -1 if is_xlnet(model) else 1
    ids, mask = pad([sequence[::step] for sequence in sequences], model.config.pad_token_id, model.device)
    ids, mask = (ids.flip(1), mask.flip(1)) if step < 0 else (ids, mask)
    return {"input_ids": ids, "attention_mask": mask.long()}


class Batcher:
    """Holds a budget of tokens per batch, and halves it whenever the GPU runs out of memory."""

    def __init__(
        self, device: torch.device, cpu_tokens: int = CPU_TOKENS, cuda_bytes: int = CUDA_BYTES_PER_TOKEN
    ) -> None:
        self.tokens = cpu_tokens
        self._trims = device.type == "cpu" and cpu_tokens == CPU_TOKENS
        if device.type == "cuda":
            self.tokens = max(cpu_tokens, torch.cuda.mem_get_info(device)[0] // cuda_bytes)

    def map[T](self, run: Callable[[list[int]], Iterable[T]], lengths: Sequence[int]) -> list[T]:
        """`run` takes the indices of a batch. Its results come back in the order of `lengths`."""
        waiting = sorted(range(len(lengths)), key=lambda index: -lengths[index])
        results: dict[int, T] = {}
        while waiting:
            longest = max(1, lengths[waiting[0]])
            batch = waiting[: max(1, self.tokens // longest)]
            if self._trims:
                batch = _without_short(batch, lengths)
            try:
                results.update(zip(batch, run(batch), strict=True))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self.tokens = len(batch) * longest // 2
                continue
            del waiting[: len(batch)]
        return [results[index] for index in range(len(lengths))]


def _without_short(batch: list[int], lengths: Sequence[int]) -> list[int]:
    """Cuts a batch where that saves more padding than a further call costs."""
    savings = [(lengths[batch[0]] - lengths[index]) * (len(batch) - at) for at, index in enumerate(batch)]
    return batch[: savings.index(max(savings))] if max(savings) > CPU_CALL_TOKENS else batch


def windows(tokens: Sequence[int], limit: int) -> list[list[int]]:
    """Even pieces of at most `limit` tokens, between which nothing is left out."""
    count = max(1, -(-len(tokens) // limit))
    return [list(tokens[len(tokens) * i // count : len(tokens) * (i + 1) // count]) for i in range(count)]
