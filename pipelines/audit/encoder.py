"""A fine-tuned Hugging Face encoder, and its integrated gradients summed up by word."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch

from genes_core.models.batching import is_xlnet
from genes_core.models.classifier import Classifier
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
        log_probs = classifier.log_probs(list(study.test_texts))
    result = {"probabilities": np.exp(log_probs).astype(np.float32)}
    if explain:
        texts = study.validation["text"].sample(frac=1, random_state=seed)[: settings.explained_rows]
        limit = min(settings.training.max_tokens, token_limit(classifier.model, classifier.tokenizer))
        found = [one for text in texts for one in attributions(classifier, text, study.positive, limit)]
        by_word = pd.DataFrame(found, columns=["word", "part"]).groupby("word")["part"]
        means = by_word.sum() / (by_word.count() + 1)  # shrunk, so that a word seen once does not lead
        result |= strongest(means.index.to_numpy(), means.to_numpy())
    return result


def attributions(classifier: Classifier, text: str, label: int, limit: int) -> Iterator[tuple[str, float]]:
    """Each word's part in the log-odds of `label`, against the same text with every token blanked."""
    model, tokenizer = classifier.model, classifier.tokenizer
    (tokens,), (spans,) = classifier.tokenize([text], limit)
    ids = torch.tensor([tokens] * STEPS, device=model.device)
    ends = np.array([end for _, end in spans])  # 0 for a special token
    blank = ids.masked_fill(torch.tensor(ends > 0, device=model.device), tokenizer.pad_token_id)
    embed, steps = model.get_input_embeddings(), torch.arange(0.5, STEPS, device=model.device) / STEPS
    start, change = embed(blank).detach(), (embed(ids) - embed(blank)).detach()
    path = (start + steps[:, None, None] * change).to(start.dtype).requires_grad_()
    with embed.register_forward_hook(lambda *_: path.clone().transpose(0, int(is_xlnet(model)))):
        logits = model(input_ids=ids, attention_mask=torch.ones_like(ids)).logits.float()
    others = [index for index in range(logits.shape[1]) if index != label]
    (slopes,) = torch.autograd.grad((logits[:, label] - logits[:, others].logsumexp(-1)).sum(), path)
    by_token = (slopes * change).mean(0).sum(-1).float().cpu().numpy()
    for word in TOKEN.finditer(text, 0, ends.max()):
        yield word[0].lower(), float(by_token[(word.start() < ends) & (ends <= word.end())].sum())
