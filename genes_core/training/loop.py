"""The one training loop."""

import math
from collections.abc import Callable, Sequence
from itertools import chain, count, islice

import numpy as np
import torch
import transformers
from torch import Tensor

from genes_core.errors import GenesError
from genes_core.hub import find_model
from genes_core.models.batching import classifier_inputs
from genes_core.models.classifier import Classifier
from genes_core.models.last_layer import only_verdict
from genes_core.models.loading import (
    agree_on_padding,
    best_device,
    check_gpu,
    load_pretrained,
    load_tokenizer,
    mixed_precision,
    token_limit,
)
from genes_core.settings import Preset, Training
from genes_core.training.examples import Examples, Group, packed, shuffled_batches
from genes_core.training.heads import add_head, match_outputs
from genes_core.training.memory import reusing_memory

Progress = Callable[[int, int], None]  # steps done, and steps in all

PAPER_SCHEDULE = ((3.0, 1e-5), (10.0, 1e-6), (15.0, 1e-6))  # Table 5: epochs and rate at each level
GPU_LEAST_STEPS = 200  # at those rates, a large model's loss has hardly moved after 40
CPU_LEARNING_RATE = 5e-5
CPU_EPOCHS, CPU_MAX_EPOCHS = 2, 5
CPU_LEAST_ROWS_SEEN = 3000  # a small set gets more epochs
CPU_ROWS_SEEN = 6000  # a large set gets fewer, down to one
CPU_TOKENS_SEEN = 300_000  # and so do long texts, which teach more each and cost more


@reusing_memory()
def fit(
    examples: Examples,
    *,
    base: str,
    training: Training,
    preset: Preset,
    seed: int,
    balance: bool = True,
    level: int = 0,
    progress: Progress | None = None,
) -> Classifier:
    """With `balance`, each class weighs the same in the loss. `level` is the depth in a label hierarchy."""
    check_gpu(preset)
    torch.manual_seed(seed)
    device, tokenizer = best_device(), load_tokenizer(base)
    model = load_pretrained(
        transformers.AutoModelForSequenceClassification,
        base,
        id2label=dict(enumerate(examples.classes)),
        label2id={name: number for number, name in enumerate(examples.classes)},
        problem_type=None,  # the base may have given several labels at once
        ignore_mismatched_sizes=True,
        dtype=torch.float32,
        # On a CPU, the fused kernel's backward pass is the slower one.
        attn_implementation="eager" if device.type == "cpu" else None,
    )
    match_outputs(model, find_model(base).classes)
    if examples.heads > 1:
        add_head(model)
    if preset != "gpu":
        # Half of a small model's weights, and so half of each optimizer step, for no gain.
        model.get_input_embeddings().requires_grad_(False)
    agree_on_padding(model, tokenizer)
    limit = min(training.max_tokens, token_limit(model, tokenizer))
    tokens = tokenizer(examples.texts, truncation=True, max_length=limit)["input_ids"]
    lengths = [len(row) for row in tokens]
    class_weights = _class_weights(examples) if balance else 1.0

    def loss_of(groups: list[Group]) -> Tensor:
        rows = list(chain(*groups))
        targets, weights, scales = (
            torch.tensor(values, dtype=torch.float32, device=device)
            for values in (examples.targets[rows], examples.weights[rows], class_weights)
        )
        with mixed_precision(), only_verdict(model):
            logits = model(**classifier_inputs(model, [tokens[row] for row in rows])).logits.float()
        log_probs = logits.view(len(rows), examples.heads, -1).log_softmax(2)
        targets = _with_own_doubts(targets.view_as(log_probs), log_probs.detach())
        return -(weights[:, None, None] * scales * targets * log_probs).sum()

    epochs, rate = epochs_and_rate(training, preset, level, lengths)
    rng, groups = np.random.default_rng(seed), examples.groups()
    all_epochs = (shuffled_batches(groups, lengths, training.batch_size, rng) for _ in count())
    first = next(all_epochs)
    steps = math.ceil(epochs * len(first))
    try:
        model.to(device).train()
        trainable = [weight for weight in model.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(trainable, rate, weight_decay=training.weight_decay, fused=True)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
        at_once = len(examples)
        for step, batch in enumerate(islice(chain(first, chain.from_iterable(all_epochs)), steps), 1):
            at_once = _backward(loss_of, batch, at_once, optimizer)
            torch.nn.utils.clip_grad_norm_(trainable, 1.0)
            optimizer.step()
            schedule.step()
            if progress:
                progress(step, steps)
    except torch.OutOfMemoryError:
        raise GenesError(
            "The GPU has too little memory to train this model, even on one text at a time. "
            "Lower training.max_tokens, or use --preset cpu."
        ) from None
    model.zero_grad()
    return Classifier(model.eval().requires_grad_(False), tokenizer)


def _backward(
    loss_of: Callable[[list[Group]], Tensor],
    batch: list[Group],
    at_once: int,
    optimizer: torch.optim.Optimizer,
) -> int:
    """Sums the batch's gradient over pieces of `at_once` rows. Returns how many rows memory allowed."""
    rows = sum(map(len, batch))
    while True:
        optimizer.zero_grad()
        try:
            for piece in packed(batch, at_once):
                (loss_of(piece) / rows).backward()
            return at_once
        except torch.OutOfMemoryError:
            if min(at_once, rows) == 1:
                raise
            at_once = min(at_once, rows) // 2


def _with_own_doubts(targets: Tensor, log_probs: Tensor) -> Tensor:
    """A soft label says how likely one class is. Which others share the rest is left to the model."""
    own, label = targets.max(2, keepdim=True)
    others = log_probs.scatter(2, label, -torch.inf).softmax(2)
    return ((targets.sum(2, keepdim=True) - own) * others).scatter(2, label, own)


def _class_weights(examples: Examples) -> np.ndarray:
    mass = examples.weights @ examples.targets
    return mass.sum() / (len(mass) * mass.clip(min=1))


def epochs_and_rate(
    training: Training, preset: Preset, level: int, lengths: Sequence[int]
) -> tuple[float, float]:
    """The user's, or else the preset's for texts of these numbers of tokens."""
    if preset == "gpu":
        epochs, rate = PAPER_SCHEDULE[min(level, len(PAPER_SCHEDULE) - 1)]
        epochs = max(epochs, GPU_LEAST_STEPS / math.ceil(len(lengths) / training.batch_size))
    else:
        wanted = min(CPU_MAX_EPOCHS, max(CPU_EPOCHS, CPU_LEAST_ROWS_SEEN / len(lengths)))
        affordable = min(wanted, CPU_ROWS_SEEN / len(lengths), CPU_TOKENS_SEEN / sum(lengths))
        epochs, rate = max(1.0, affordable), CPU_LEARNING_RATE
    return training.epochs or epochs, rate if training.learning_rate is None else training.learning_rate
