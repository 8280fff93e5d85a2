"""BERTScore's F, without IDF weights or rescaling."""

from collections.abc import Sequence
from itertools import batched

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

PAIRS_AT_ONCE = 256
MAX_PADDED_TOKENS = 2**15


def bertscores(sources: Sequence[Tensor], texts: Sequence[Tensor]) -> list[float]:
    """Takes unit vectors, [tokens, width], whose first and last rows are `<s>` and `</s>`."""
    longest = max((len(tokens) for tokens in (*sources, *texts)), default=1)
    step = max(1, min(PAIRS_AT_ONCE, MAX_PADDED_TOKENS // longest))
    return [score for scores in map(_batch, batched(sources, step), batched(texts, step)) for score in scores]


def _batch(sources: Sequence[Tensor], texts: Sequence[Tensor]) -> list[float]:
    similarity = pad_sequence([*texts], batch_first=True) @ pad_sequence([*sources], batch_first=True).mT
    precision = _mean_over_words(similarity.amax(2), texts)
    recall = _mean_over_words(similarity.amax(1), sources)
    return (2 * precision * recall / (precision + recall)).nan_to_num(0).clamp(0, 1).tolist()


def _mean_over_words(best: Tensor, texts: Sequence[Tensor]) -> Tensor:
    """The markers at both ends can be matched, but do not count themselves."""
    words = torch.tensor([len(tokens) - 2 for tokens in texts], device=best.device)
    positions = torch.arange(1, best.shape[1], device=best.device)
    return (best[:, 1:] * (positions <= words[:, None])).sum(1) / words
