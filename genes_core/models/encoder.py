"""The RoBERTa that embeds tokens for BERTScore. The word filler shares it."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor

from genes_core.errors import GenesError
from genes_core.models.batching import Batcher, pad, windows
from genes_core.models.loading import load_model, token_limit
from genes_core.settings import Precision

# By number of layers: the layer that bert-score reads, and the F of two unrelated sentences there.
BERTSCORE_LAYERS = {24: (17, 0.83122575), 12: (10, 0.814463), 6: (5, 0.8473319)}


def floor_for(layers: int, on_roberta_large: float) -> float:
    """The score, on an encoder with so many layers, that lies as far above its baseline."""
    baseline, large = BERTSCORE_LAYERS[layers][1], BERTSCORE_LAYERS[24][1]
    return baseline + (1 - baseline) * (on_roberta_large - large) / (1 - large)


class Encoder:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        config = model.config
        if (
            config.model_type not in ("roberta", "xlm-roberta")
            or config.num_hidden_layers not in BERTSCORE_LAYERS
        ):
            raise GenesError("models.encoder must be shaped like a RoBERTa or an XLM-R.")
        self.model, self.tokenizer = model, tokenizer
        self.is_multilingual = config.model_type == "xlm-roberta"
        self.layers = config.num_hidden_layers
        self._lower_layers = _first_layers(model.roberta, BERTSCORE_LAYERS[self.layers][0])
        self.batcher = Batcher(model.device)

    @classmethod
    def load(cls, name: str, precision: Precision = "auto") -> "Encoder":
        return cls(*load_model(transformers.AutoModelForMaskedLM, name, precision, add_prefix_space=True))

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> list[Tensor]:
        """Unit vectors, [tokens, width], of each whole text: a long one is read in windows."""
        room = token_limit(self.model, self.tokenizer) - 2
        pieces = [windows(tokens, room) for tokens in self.tokens([text.strip() for text in texts])]
        flat = [self.marked(window) for text in pieces for window in text]

        def run(batch: list[int]) -> list[Tensor]:
            hidden = self.hidden(self._lower_layers, [flat[index] for index in batch])
            hidden = torch.nn.functional.normalize(hidden.float(), dim=-1)
            return [hidden[row, : len(flat[index])] for row, index in enumerate(batch)]

        vectors = iter(self.batcher.map(run, [len(window) for window in flat]))
        return [_joined([next(vectors) for _ in text]) for text in pieces]

    def tokens(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, add_special_tokens=False)["input_ids"] if texts else []

    def marked(self, tokens: list[int]) -> list[int]:
        return [self.tokenizer.cls_token_id, *tokens, self.tokenizer.sep_token_id]

    def hidden(self, layers: Any, tokens: list[list[int]]) -> Tensor:
        ids, mask = pad(tokens, self.tokenizer.pad_token_id, self.model.device)
        return layers(input_ids=ids, attention_mask=mask).last_hidden_state


def _first_layers(roberta: Any, count: int) -> Any:
    """A shorter model that shares the weights."""
    shared = {id(part): part for part in (roberta.embeddings, *roberta.encoder.layer)}
    shorter = copy.deepcopy(roberta, shared)
    del shorter.encoder.layer[count:]
    return shorter


def _joined(pieces: list[Tensor]) -> Tensor:
    if len(pieces) == 1:
        return pieces[0]
    return torch.cat([pieces[0][:1], *(piece[1:-1] for piece in pieces), pieces[-1][-1:]])
