"""A chat model on this machine. Like an endpoint's client, it writes replies and judges statements."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers

from genes_core.errors import GenesError
from genes_core.hosted.conversations import Conversation, yes_or_no
from genes_core.hosted.replies import CUT_OFF, Reply
from genes_core.models.batching import Batcher, pad
from genes_core.models.loading import agree_on_padding, load_model
from genes_core.settings import Precision

CPU_TOKENS = 4096  # writing reads every weight for each token, so it needs wider batches than scoring
REASONING_TOKENS = 256  # a question in JSON asks for steps as well as a text


class ChatModel:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self._padding = agree_on_padding(model, tokenizer)
        self._batcher = Batcher(model.device, CPU_TOKENS)

    @classmethod
    def load(cls, name: str, precision: Precision = "auto") -> "ChatModel":
        model, tokenizer = load_model(transformers.AutoModelForCausalLM, name, precision)
        if not tokenizer.chat_template:
            raise GenesError(f"{name} has no chat template. Name an instruction-tuned model.")
        return cls(model, tokenizer)

    @torch.inference_mode()
    def reply(
        self, conversations: Sequence[Conversation], temperature: float, seeds: Sequence[int]
    ) -> list[Reply[str]]:
        prompts = list(map(self._tokens, conversations))
        limits = [self._limit(conversation[-1]["content"]) for conversation in conversations]
        ends = set(np.ravel(self.model.generation_config.eos_token_id).tolist())
        sampling = {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}

        def run(batch: list[int]) -> list[Reply[str]]:
            inputs, limit = self._padded([prompts[n] for n in batch]), max(limits[n] for n in batch)
            torch.manual_seed(seeds[batch[0]])
            written = self.model.generate(
                **inputs, **sampling, max_new_tokens=limit, pad_token_id=self._padding
            )
            return [
                CUT_OFF
                if ends.isdisjoint(tokens)
                else Reply("answered", "", self.tokenizer.decode(tokens, skip_special_tokens=True).strip())
                for tokens in written[:, inputs["input_ids"].shape[1] :].tolist()
            ]

        return self._batcher.map(run, [len(prompt) + n for prompt, n in zip(prompts, limits, strict=True)])

    @torch.inference_mode()
    def scores(self, texts: Sequence[str], statement: str) -> np.ndarray:
        """The log-odds that `statement` holds for each text."""
        prompts = [self._tokens(yes_or_no(text, statement)) for text in texts]
        yes, no = (self.tokenizer.encode(word, add_special_tokens=False)[0] for word in ("Yes", "No"))

        def run(batch: list[int]) -> list[float]:
            inputs = self._padded([prompts[n] for n in batch])
            logits = self.model(**inputs, logits_to_keep=1, use_cache=False).logits[:, -1].float()
            return (logits[:, yes] - logits[:, no]).tolist()

        return np.array(self._batcher.map(run, list(map(len, prompts))), float)

    def _limit(self, question: str) -> int:
        return 2 * len(self.tokenizer.encode(question)) + REASONING_TOKENS * question.startswith("{")

    def _tokens(self, conversation: Conversation) -> list[int]:
        task, first, *rest = conversation  # not every template has a system role
        messages = [first | {"content": f"{task['content']}\n\n{first['content']}"}, *map(dict, rest)]
        for message in messages:
            for marker in self.tokenizer.added_tokens_decoder.values():
                if marker.special:  # typed by a user, it is text and must not end a turn
                    message["content"] = message["content"].replace(marker.content, " ")
        prompt = self.tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        return self.tokenizer.encode(prompt, add_special_tokens=False, split_special_tokens=False)

    def _padded(self, prompts: Sequence[list[int]]) -> dict[str, torch.Tensor]:
        """On the left, so that every prompt ends at the last position."""
        ids, mask = pad([prompt[::-1] for prompt in prompts], self._padding, self.model.device)
        return {"input_ids": ids.flip(1), "attention_mask": mask.flip(1).long()}
