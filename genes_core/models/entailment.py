"""Models that say whether a statement is true of a text: one trained on entailment, or Flan-T5."""

from collections.abc import Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from genes_core.errors import GenesError
from genes_core.hub import find_model
from genes_core.models.batching import Batcher, pad
from genes_core.models.classifier import Classifier
from genes_core.models.last_layer import only_verdict
from genes_core.models.loading import agree_on_padding, load_model, token_limit
from genes_core.settings import Precision

LONGEST_STATEMENT = 128  # tokens
QUESTION = 'Is the following true of the text above? "{}" Answer yes or no.'


class Entailment:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self._padding = agree_on_padding(model, tokenizer)
        self.classifier = cache(self._classifier)
        if model.config.model_type == "deberta-v2":
            _trim_relative_positions(model.deberta.encoder)

    @classmethod
    def load(cls, name: str, precision: Precision = "auto") -> "Entailment":
        is_t5 = find_model(name).architecture.startswith("T5")
        kind = (
            transformers.AutoModelForSeq2SeqLM if is_t5 else transformers.AutoModelForSequenceClassification
        )
        return cls(*load_model(kind, name, precision))

    def scores(self, texts: Sequence[str], statement: str, weights: tuple[float, ...] = ()) -> np.ndarray:
        """Log-odds. `weights` on the model's `features` take the place of its own answer."""
        return np.diff(self.classifier(statement, weights).log_probs(texts))[:, 0]

    @torch.inference_mode()
    def features(self, texts: Sequence[str], statement: str) -> np.ndarray:
        """[texts, width]: what the model makes of each text's beginning, with the statement in mind."""
        asked = self.classifier(statement, ()).model
        limit = asked.config.max_position_embeddings
        tokens = self.tokenizer(list(texts), truncation=True, max_length=limit)["input_ids"]

        def run(batch: list[int]) -> np.ndarray:
            ids, mask = pad([tokens[index] for index in batch], self._padding, asked.device)
            return asked.features(ids, mask).cpu().numpy()

        return np.array(Batcher(asked.device).map(run, list(map(len, tokens))))

    def _classifier(self, statement: str, weights: tuple[float, ...]) -> Classifier:
        return Classifier(_Asked(self.model, self.tokenizer, statement, weights), self.tokenizer)


class _Asked(torch.nn.Module):
    """The model with one statement after every text, which makes it an ordinary classifier of two classes."""

    def __init__(self, model: Any, tokenizer: Any, statement: str, weights: Sequence[float]) -> None:
        super().__init__()
        self.inner, self.device, self.get_input_embeddings = model, model.device, model.get_input_embeddings
        self._is_t5 = model.config.model_type == "t5"
        if self._is_t5:
            suffix = tokenizer(QUESTION.format(statement))["input_ids"]
            self._answers = [tokenizer(word)["input_ids"][0] for word in ("no", "yes")]
        else:
            suffix = tokenizer("a", statement)["input_ids"][len(tokenizer("a")["input_ids"]) :]
            self._yes = [name.lower() for _, name in sorted(model.config.id2label.items())].index(
                "entailment"
            )
        if len(suffix) > LONGEST_STATEMENT:
            raise GenesError("A label's definition is too long for the verifier: keep it under 60 words.")
        self._suffix = torch.tensor(suffix, device=self.device)
        self._weights = torch.tensor(weights, device=self.device)
        self.config = SimpleNamespace(
            id2label={0: "no", 1: "yes"},
            problem_type=None,
            pad_token_id=model.config.pad_token_id,
            max_position_embeddings=token_limit(model, tokenizer) - len(suffix),
        )

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Any:
        if len(self._weights):
            yes = self.features(input_ids, attention_mask) @ self._weights
            return SimpleNamespace(logits=torch.stack([torch.zeros_like(yes), yes], 1))
        with only_verdict(self.inner):
            logits = self.inner(**self._inputs(input_ids, attention_mask)).logits.float()
        if self._is_t5:
            return SimpleNamespace(logits=logits[:, 0, self._answers])
        no = torch.cat([logits[:, : self._yes], logits[:, self._yes + 1 :]], 1).logsumexp(1)
        return SimpleNamespace(logits=torch.stack([no, logits[:, self._yes]], 1))

    def features(self, ids: Tensor, mask: Tensor) -> Tensor:
        inputs = self._inputs(ids, mask)
        output = self.inner(**inputs, output_hidden_states=True)
        hidden = getattr(output, "encoder_last_hidden_state", None)
        hidden = (output.hidden_states[-1] if hidden is None else hidden).float()
        real = inputs["attention_mask"][:, :, None]
        return (hidden * real).sum(1) / real.sum(1)

    def _inputs(self, ids: Tensor, mask: Tensor) -> dict[str, Tensor]:
        room = len(self._suffix)
        ends = mask.sum(1, keepdim=True) - int(
            self._is_t5
        )  # T5 reads one prompt, so the text's end mark goes
        ids = torch.nn.functional.pad(ids, (0, room), value=self.config.pad_token_id)
        places = torch.arange(ids.shape[1], device=self.device)
        inputs = {
            "input_ids": ids.scatter(1, ends + places[:room], self._suffix.expand(len(ids), -1)),
            "attention_mask": (places < ends + room).long(),
        }
        if self._is_t5:
            inputs["decoder_input_ids"] = ids.new_zeros(len(ids), 1)
        elif getattr(self.inner.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = (places >= ends).long()
        return inputs


def _trim_relative_positions(encoder: Any) -> None:
    """Each DeBERTa layer projects all 512 distances, which for a comment is most of its work."""
    if not encoder.relative_attention:
        return
    table = encoder.get_rel_embedding().detach()
    middle = len(table) // 2

    def trim(_: Any, inputs: tuple[Tensor, ...]) -> None:
        reach = min(middle, inputs[0].shape[1])
        encoder.get_rel_embedding = lambda: table[middle - reach : middle + reach]
        for layer in encoder.layer:
            layer.attention.self.pos_ebd_size = reach

    encoder.register_forward_pre_hook(trim)
