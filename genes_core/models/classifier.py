"""Any Hugging Face sequence classifier: probabilities for texts of any length, and gradients."""

import copy
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from genes_core.hub import find_classifier, has_heads
from genes_core.labels import head_classes
from genes_core.model_names import InMemory, runs_code, split_head
from genes_core.models.batching import Batcher, classifier_inputs, is_xlnet, windows
from genes_core.models.black_box import BlackBox, is_transformers_pipeline
from genes_core.models.last_layer import only_verdict
from genes_core.models.loading import agree_on_padding, for_inference, load_model, token_limit
from genes_core.settings import Precision


@dataclass(frozen=True)
class Gradient:
    """How a class's log-odds change with each token's embedding."""

    tokens: list[int]
    spans: np.ndarray  # [tokens, 2] characters that each token covers
    slopes: Tensor  # [tokens, width]
    sizes: np.ndarray  # [tokens] length of each slope
    log_odds: float


class Classifier:
    def __init__(self, model: Any, tokenizer: Any, head: str = "") -> None:
        self.model, self.tokenizer = model, tokenizer
        outputs = [str(name) for _, name in sorted(model.config.id2label.items())]
        independent = has_heads(model.config.problem_type, len(outputs))
        self._head, self.classes = head_classes(outputs, independent, head, "The model")
        self.embeddings: Tensor = model.get_input_embeddings().weight
        agree_on_padding(model, tokenizer)
        self._limit = token_limit(model, tokenizer)
        self._batcher = Batcher(model.device)
        marked = tokenizer("a", return_special_tokens_mask=True)
        self._opening = marked["special_tokens_mask"].index(0)
        self._closing = marked["special_tokens_mask"][::-1].index(0)

    @classmethod
    def load(cls, name: str, precision: Precision = "auto") -> "Classifier":
        find_classifier(name)
        model, head = split_head(name)
        return cls(*load_model(transformers.AutoModelForSequenceClassification, model, precision), head)

    @torch.inference_mode()
    def log_probs(self, texts: Sequence[str], truncate: bool = False) -> np.ndarray:
        """[texts, classes]. A text past the model's limit gets the mean logits of its windows, or is cut."""
        if not texts:
            return np.empty((0, len(self.classes)))
        limit = self._limit if truncate else None
        encoded = self.tokenizer(list(texts), truncation=truncate, max_length=limit)
        pieces = [self._windows(tokens) for tokens in encoded["input_ids"]]
        flat = [window for text in pieces for window in text]
        logits = self._batcher.map(
            lambda batch: self._logits([flat[index] for index in batch]).cpu().numpy(),
            [len(window) for window in flat],
        )
        counts = np.array([len(text) for text in pieces])
        means = np.add.reduceat(np.array(logits, dtype=float), counts.cumsum() - counts) / counts[:, None]
        return means - np.logaddexp.reduce(means, axis=1, keepdims=True)

    @torch.inference_mode(False)
    @torch.enable_grad()
    def gradients(self, texts: Sequence[str], classes: Sequence[int]) -> list[Gradient]:
        """Log-odds are used because, unlike the probability, their gradient does not vanish near 0 or 1."""
        tokens, offsets = self.tokenize(texts, self._limit)

        def run(batch: list[int]) -> list[Gradient]:
            seen: list[Tensor] = []
            with ExitStack() as hooks:
                # BART looks tokens up in other modules that share the table, its encoder's first.
                for module in self.model.modules():
                    if isinstance(module, torch.nn.Embedding) and module.weight is self.embeddings:
                        hook = module.register_forward_hook(
                            lambda _, __, out: seen.append(out.requires_grad_())
                        )
                        hooks.enter_context(hook)
                logits = self._logits([tokens[index] for index in batch])
            wanted = torch.tensor([[classes[index]] for index in batch], device=logits.device)
            log_odds = logits.gather(1, wanted)[:, 0] - logits.scatter(1, wanted, -torch.inf).logsumexp(1)
            slopes = torch.autograd.grad(log_odds.sum(), seen[0])[0].float()
            if is_xlnet(self.model):
                rolled = zip(slopes.transpose(0, 1), batch, strict=True)
                slopes = torch.stack([slope.roll(len(tokens[index]), 0) for slope, index in rolled])
            rows = zip(batch, slopes, slopes.norm(dim=2).cpu().numpy(), log_odds.tolist(), strict=True)
            return [
                Gradient(ids, np.array(offsets[index]), slope[: len(ids)], sizes[: len(ids)], odds)
                for index, slope, sizes, odds in rows
                for ids in [tokens[index]]
            ]

        return self._batcher.map(run, [len(row) for row in tokens])

    def tokenize(self, texts: Sequence[str], limit: int) -> tuple[list[list[int]], list[Any]]:
        """Each text's first tokens, and the characters that each covers: (0, 0) for a special one."""
        options = {"truncation": True, "max_length": limit}
        if self.tokenizer.is_fast:
            encoded = self.tokenizer(list(texts), return_offsets_mapping=True, **options)
            return encoded["input_ids"], encoded["offset_mapping"]
        tokens = self.tokenizer(list(texts), **options)["input_ids"]
        return tokens, [self._word_spans(text, len(ids)) for text, ids in zip(texts, tokens, strict=True)]

    def _word_spans(self, text: str, count: int) -> list[tuple[int, int]]:
        """For a tokenizer that gives no offsets, such as BERTweet's: a token covers its whole word."""
        spans = [word.span() for word in re.finditer(r"\S+", text) for _ in self.tokenizer.tokenize(word[0])]
        spans = [(0, 0)] * self._opening + spans[: count - self._opening - self._closing]
        return spans + [(0, 0)] * (count - len(spans))

    def embed_strings(self, strings: Sequence[str]) -> Tensor:
        """[strings, width]: the mean embedding of each one's tokens. This joins two vocabularies."""
        tokens = self.tokenizer(list(strings), add_special_tokens=False)["input_ids"]
        device = self.embeddings.device
        starts = torch.from_numpy(np.cumsum([0, *map(len, tokens[:-1])])).to(device)
        flat = torch.tensor([token for string in tokens for token in string], device=device)
        return torch.nn.functional.embedding_bag(flat, self.embeddings, starts).float()

    def _logits(self, tokens: Sequence[Sequence[int]]) -> Tensor:
        with only_verdict(self.model):
            logits = self.model(**classifier_inputs(self.model, tokens)).logits.float()
        # A head's logit is its log-odds against a no whose logit is 0.
        return logits if self._head is None else torch.nn.functional.pad(logits[:, self._head, None], (1, 0))

    def _windows(self, tokens: list[int]) -> list[list[int]]:
        if len(tokens) <= self._limit:
            return [tokens]
        start, end = self._opening, len(tokens) - self._closing
        room = self._limit - self._opening - self._closing
        return [tokens[:start] + window + tokens[end:] for window in windows(tokens[start:end], room)]


def load_classifier(name: str, precision: Precision = "auto") -> Classifier | BlackBox:
    """A classifier by any of its names."""
    if isinstance(name, InMemory) and is_transformers_pipeline(held := name.model):
        model = copy.deepcopy(held.model).to("cpu", torch.float32)  # the user's own stays as it is
        return Classifier(for_inference(model, held.tokenizer, precision), held.tokenizer, name.head)
    return BlackBox.load(name) if runs_code(name) else Classifier.load(name, precision)
