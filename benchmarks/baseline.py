"""The plain loop: the paper's method, one text at a time, in float32, on stock library calls.

It shares the product's prompt and token costs, so that both sample the same distribution. It skips
what a careful first version would: encoding a state twice, and any more work on a text under the floor.
"""

import math
from typing import Any

import numpy as np
import torch
import transformers
from bert_score import BERTScorer

from genes_core import Row, Settings
from genes_core.guides.gradient import GradientSaliency
from genes_core.guides.requirement import LABEL, requirements, surprisal
from genes_core.guides.steering import Steering
from genes_core.labels import Labels
from genes_core.measures.bleu import bleu2
from genes_core.methods.terms import penalty
from genes_core.models.classifier import Classifier
from genes_core.models.encoder import BERTSCORE_LAYERS, floor_for
from genes_core.models.loading import best_device, load_pretrained, load_tokenizer
from genes_core.models.rewriter import STEP_PER_GAMMA, banned_tokens, token_strings
from genes_core.models.store import ModelStore
from genes_core.proposers.prompts import rewrite_prompt
from genes_core.proposers.rewrite import step_limit
from genes_core.sampler.chain import Candidate, Chain


class PlainLoop:
    def __init__(self, settings: Settings) -> None:
        self._settings, models = settings, settings.resolved().models
        self._tokenizer = load_tokenizer(models.proposer)
        self._t5 = load_pretrained(transformers.AutoModelForSeq2SeqLM, models.proposer, dtype=torch.float32)
        self._t5.to(best_device()).requires_grad_(False).lm_head.register_forward_pre_hook(self._steer)
        banned = torch.tensor(
            banned_tokens(self._tokenizer, self._t5.config.vocab_size), device=best_device()
        )
        self._t5.lm_head.register_forward_hook(lambda _, __, logits: logits.index_fill(-1, banned, -1e9))
        layers = load_pretrained(transformers.AutoConfig, models.encoder).num_hidden_layers
        self._scorer = BERTScorer(model_type=models.encoder, num_layers=BERTSCORE_LAYERS[layers][0])
        self._scorer._tokenizer = load_tokenizer(models.encoder, add_prefix_space=True)
        self._floor = floor_for(layers, settings.sampler.floor)
        store = ModelStore("float32")
        self._label, classifier = (
            requirements(settings, store.classifier)[0],
            store.classifier(settings.discriminator),
        )
        assert isinstance(classifier, Classifier)
        saliency = GradientSaliency(classifier, token_strings(self._tokenizer, self._t5.config.vocab_size))
        self._steering = Steering([self._label], {classifier: saliency}, local=True)
        self._labels = Labels(classifier.classes, settings.to, settings.label_map, ["negative"])
        self._costs = torch.empty(0)

    def rewrite(self, row: Row, rng: np.random.Generator, iterations: int) -> str:
        """The lowest-energy edited state, or the source if no edit was accepted."""
        target = self._labels.target(row.label)
        steps = step_limit(len(self._tokenizer(row.text)["input_ids"]))
        state, energy = row.text, self._energy(row.text, row.text, target, 1.0)
        best, lowest, context = state, math.inf, self._context(state, target)
        for _ in range(iterations):
            proposal = self._propose(context, steps)
            if not proposal or proposal == state:
                continue
            similarity = float(self._scorer.score([proposal], [row.text])[2])
            if similarity < self._floor:
                continue
            new_energy = self._energy(row.text, proposal, target, similarity)
            new_context = self._context(proposal, target)
            log_ratio = (
                energy - new_energy + self._log_prob(new_context, state) - self._log_prob(context, proposal)
            )
            if -rng.exponential() < log_ratio:
                state, energy, context = proposal, new_energy, new_context
                if state != row.text and energy < lowest:
                    best, lowest = state, energy
        return best

    def _energy(self, source: str, text: str, target: int, similarity: float) -> float:
        sampler = self._settings.sampler
        distance = sampler.alpha * penalty(similarity) + (1 - sampler.alpha) * penalty(bleu2(source, text))
        attribute = surprisal(self._label.log_odds([text], [target])[0])
        return sampler.beta1 * attribute + sampler.beta2 * distance

    def _context(self, text: str, target: int) -> tuple[Any, torch.Tensor]:
        # With one attribute, its share of the steering is whole, whatever its score.
        state = Candidate(Chain(text, target, np.random.default_rng(0)), text, scores={LABEL: 0.0})
        prompt = rewrite_prompt(self._settings.prompt, self._labels.name(target), text)
        encoded = self._t5.encoder(**self._tokenizer(prompt, return_tensors="pt").to(self._t5.device))
        return {"encoder_outputs": encoded}, self._steering.costs([state])[0]

    def _propose(self, context: tuple[Any, torch.Tensor], steps: int) -> str:
        prompt, self._costs = context
        temperature = self._settings.sampler.temperature
        tokens = self._t5.generate(
            **prompt, do_sample=True, top_k=0, temperature=temperature, max_new_tokens=steps
        )[0]
        text = self._tokenizer.decode(tokens, skip_special_tokens=True).strip()
        return text if self._tokenizer(text)["input_ids"] == tokens[1:].tolist() else ""

    def _log_prob(self, context: tuple[Any, torch.Tensor], text: str) -> float:
        prompt, self._costs = context
        tokens = self._tokenizer(text, return_tensors="pt")["input_ids"].to(self._t5.device)
        logits = self._t5(**prompt, labels=tokens).logits / self._settings.sampler.temperature
        return float(logits.log_softmax(2).gather(2, tokens[..., None]).sum())

    def _steer(self, head: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        with torch.enable_grad():
            hidden = inputs[0].detach().requires_grad_()
            (gradient,) = torch.autograd.grad(
                ((hidden @ head.weight.T).softmax(-1) @ self._costs).sum(), hidden
            )
        length = self._settings.sampler.gamma * STEP_PER_GAMMA * inputs[0].norm(dim=-1, keepdim=True)
        return inputs[0] - length * torch.nn.functional.normalize(gradient, dim=-1)
