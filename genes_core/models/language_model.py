"""A causal language model, for fluency and perplexity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile, zip_longest
from operator import eq
from typing import Any

import torch
import transformers

from genes_core.models.batching import Batcher, pad, windows
from genes_core.models.loading import choose_precision, load_model, token_limit
from genes_core.settings import Precision

EDIT_REACH = 6  # tokens after an edit that it can make unlikely


@dataclass(frozen=True)
class Surprise:
    """The negative log-likelihood of each token of a text."""

    tokens: Sequence[int]
    losses: Sequence[float]

    @property
    def mean(self) -> float:
        return sum(self.losses) / max(1, len(self.losses))

    def beyond_edit(self, edited: Sequence[int]) -> tuple[Sequence[float], Sequence[float]]:
        """The losses of an edited text's first and last tokens, as far as the edit leaves them alone."""
        first = _shared(self.tokens, edited)
        last = max(0, _shared(self.tokens[first:][::-1], edited[first:][::-1]) - EDIT_REACH)
        return self.losses[:first], self.losses[len(self.losses) - last :]


class LanguageModel:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self._start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        self._batcher = Batcher(model.device)

    @classmethod
    def load(cls, name: str, precision: Precision = "auto") -> "LanguageModel":
        if choose_precision(precision) == "bfloat16":
            precision = "float32"  # GPT-2's logits are near -100, where bfloat16's steps are half a nat
        return cls(*load_model(transformers.AutoModelForCausalLM, name, precision))

    @torch.inference_mode()
    def surprise(self, texts: Sequence[str], before: Sequence[Surprise | None] = ()) -> list[Surprise]:
        """Every token counts, the first too. A long text is read in windows.

        `before` has each text as it was before an edit. Tokens out of the edit's reach keep their losses.
        """
        if not texts:
            return []
        tokens = self.tokenizer(list(texts), add_special_tokens=False)["input_ids"]
        known = [old.beyond_edit(row) if old else ([], []) for row, old in zip_longest(tokens, before)]
        limit = token_limit(self.model, self.tokenizer)
        pieces = [
            list(_unread(row[: len(row) - len(last)], len(first), limit))
            for row, (first, last) in zip(tokens, known, strict=True)
        ]
        flat = [piece for text in pieces for piece in text]
        lengths = [len(window) for window, _ in flat]
        losses = iter(self._batcher.map(lambda batch: self._losses([flat[i] for i in batch]), lengths))
        return [
            Surprise(row, [*first, *(x for _ in text for x in next(losses)), *last])
            for row, text, (first, last) in zip(tokens, pieces, known, strict=True)
        ]

    def _losses(self, pieces: list[tuple[list[int], int]]) -> list[list[float]]:
        """Of so many tokens at the end of each window."""
        ids, mask = pad([window for window, _ in pieces], self._start, self.model.device)
        # Padding is on the right, where causal attention never looks, so it needs no mask.
        inputs = torch.nn.functional.pad(ids[:, :-1], (1, 0), value=self._start)
        hidden = self.model.base_model(input_ids=inputs, use_cache=False).last_hidden_state
        # The output layer is half of the work, so it sees the wanted places alone.
        mask &= mask.cumsum(1) > ids.new_tensor([[len(window) - count] for window, count in pieces])
        logits = self.model.get_output_embeddings()(hidden[mask]).float()
        chosen, highest = logits.gather(1, ids[mask][:, None])[:, 0], logits.amax(1)
        log_totals = logits.sub_(highest[:, None]).exp_().sum(1).log_() + highest  # in place: this is large
        losses = iter((log_totals - chosen).tolist())
        return [list(islice(losses, count)) for _, count in pieces]


def _unread(tokens: list[int], read: int, limit: int) -> Iterator[tuple[list[int], int]]:
    """The windows that hold tokens after the first `read`, and how many each holds."""
    for window in windows(tokens, limit):
        if read < len(window):
            yield window, len(window) - read
        read = max(0, read - len(window))


def _shared(one: Sequence[int], other: Sequence[int]) -> int:
    """How many tokens both begin with."""
    return len(list(takewhile(bool, map(eq, one, other))))
