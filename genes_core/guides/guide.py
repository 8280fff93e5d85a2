"""What the sampler asks of a classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from torch import Tensor

from genes_core.text.identities import names_a_group

TYPICAL_WORDS, TYPICAL_SHORTLIST = 32, 200
REMEMBERED_WORDS = 2**16


class Guide(Protocol):
    @property
    def classes(self) -> Sequence[str]: ...

    def log_probs(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, classes]"""


@dataclass(frozen=True)
class Lexicon:
    """How words lean towards one class, in standard deviations."""

    leanings: Tensor  # of each of a proposer's strings
    leaning: Callable[[str], float]  # of any lower-case word
    typical: Callable[[], list[str]]
    neutral: float  # the log-odds of a text that says nothing


class Saliency(Protocol):
    """A guide's view of the words of a text, and of the strings that one proposer can write."""

    def lexicon(self, target: int) -> Lexicon: ...

    def blame(self, texts: Sequence[str], targets: Sequence[int]) -> list[np.ndarray]:
        """Each editable word's share in keeping its text from the target."""

    def local_leanings(self, texts: Sequence[str], targets: Sequence[int]) -> Tensor:
        """[texts, strings]: how each string would lean in each text."""


def log_odds(guide: Guide, texts: Sequence[str], targets: Sequence[int] | int) -> np.ndarray:
    log_probs = guide.log_probs(texts)
    wanted = np.eye(len(guide.classes), dtype=bool)[np.broadcast_to(targets, len(texts)).astype(int)]
    return log_probs[wanted] - np.logaddexp.reduce(np.where(wanted, -np.inf, log_probs), axis=1)


def typical_words(guide: Guide, strings: Sequence[str], leanings: Tensor, target: int) -> list[str]:
    """Of the strings that lean furthest, those that the guide agrees with most."""
    favoured = leanings.topk(min(TYPICAL_SHORTLIST, len(strings))).indices.tolist()
    words = [word for number in favoured if not names_a_group(word := strings[number].strip())]
    log_probs = guide.log_probs([f"{word}." for word in words])[:, target]
    return [words[number] for number in np.argsort(-log_probs, kind="stable")[:TYPICAL_WORDS]]
