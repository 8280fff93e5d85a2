"""A fine-tuned Hugging Face encoder, and its integrated gradients summed up by word."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from captum.attr import LayerIntegratedGradients

from genes_core.models.loading import mixed_precision, token_limit
from genes_core.text.edits import TOKEN
from genes_core.training import Examples, fit
from pipelines.audit.features import Arrays, strongest
from pipelines.audit.settings import AuditSettings
from pipelines.audit.study import Study

STEPS = 16  # of the path integral


def fit_encoder(
    study: Study,
    settings: AuditSettings,
    base: str,
    rows: np.ndarray,
    weighted: bool,
    seed: int,
    explain: bool,
) -> Arrays:
    chosen = study.rows.iloc[rows]
    classifier = fit(
        Examples.of(chosen["text"], chosen["label"].tolist(), study.classes),
        base=base,
        training=settings.training,
        preset=settings.preset,
        seed=seed,
        balance=weighted,
    )
    with mixed_precision():
        log_probs = classifier.log_probs(list(study.asked))
    result = {"probabilities": np.exp(log_probs).astype(np.float32)}
    if explain:
        model, tokenizer = classifier.model, classifier.tokenizer
        max_tokens = min(settings.training.max_tokens, token_limit(model, tokenizer))
        texts = study.validation["text"].sample(frac=1, random_state=seed)[: settings.explained_rows]
        result |= word_weights(model, tokenizer, texts.tolist(), study.positive, max_tokens)
    return result


def word_weights(model: Any, tokenizer: Any, texts: Sequence[str], label: int, max_tokens: int) -> Arrays:
    """Each word's mean attribution to `label`, shrunk so that a word seen once does not lead by chance."""
    totals: dict[str, float] = defaultdict(float)
    seen: Counter[str] = Counter()
    for text in texts:
        for word, attribution in attributions(model, tokenizer, text, label, max_tokens):
            totals[word] += attribution
            seen[word] += 1
    return strongest(np.array(list(totals)), np.array([totals[word] / (seen[word] + 1) for word in totals]))


def attributions(
    model: Any, tokenizer: Any, text: str, label: int, max_tokens: int
) -> Iterator[tuple[str, float]]:
    """Each word's part in the log-odds of `label`, against the same text with every token blanked."""

    def log_odds(ids: torch.Tensor) -> torch.Tensor:
        logits = model(input_ids=ids, attention_mask=torch.ones_like(ids)).logits.float()
        others = [index for index in range(logits.shape[1]) if index != label]
        return logits[:, label] - logits[:, others].logsumexp(-1)

    encoded = tokenizer(text, truncation=True, max_length=max_tokens, return_offsets_mapping=True)
    ids = torch.tensor([encoded["input_ids"]], device=model.device)
    ends = np.array([end for _, end in encoded["offset_mapping"]])  # 0 for a special token
    blank = ids.masked_fill(torch.tensor(ends > 0, device=model.device), tokenizer.pad_token_id)
    gradients = LayerIntegratedGradients(log_odds, model.get_input_embeddings())
    by_token = gradients.attribute(ids, blank, n_steps=STEPS)[0].sum(-1).detach().float().cpu().numpy()
    for word in TOKEN.finditer(text, 0, ends.max()):
        yield word[0].lower(), float(by_token[(word.start() < ends) & (ends <= word.end())].sum())
