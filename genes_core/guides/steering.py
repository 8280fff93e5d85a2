"""What the guides say together: which words of a text should go, and which should come."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from genes_core.guides.guide import Guide, Lexicon, Saliency
from genes_core.guides.requirement import Requirement, probability
from genes_core.sampler.chain import Candidate
from genes_core.text.words import condensed, coordinated, editable_words, lower_words

IN_A_LIST = 3.0


class WordSteering(Protocol):
    """Arrays have a value for each editable word."""

    def lexicon(self, target: int) -> Lexicon: ...

    def costs(self, states: Sequence[Candidate]) -> Tensor: ...

    def blame(self, states: Sequence[Candidate]) -> list[np.ndarray]: ...

    def leanings(self, text: str, target: int) -> np.ndarray: ...

    def fixed_words(self, state: Candidate) -> np.ndarray: ...


@dataclass(frozen=True)
class Steering:
    requirements: Sequence[Requirement]  # the label's first
    saliencies: Mapping[Guide, Saliency]
    local: bool = False  # adds the leanings in each text to the usual ones
    lexicons: Mapping[int, Lexicon] = field(default_factory=dict)  # by target, in place of the label's own

    @property
    def guide(self) -> Guide:
        return self.requirements[0].options[0][0]

    def lexicon(self, target: int) -> Lexicon:
        return self.lexicons.get(target) or self.saliencies[self.guide].lexicon(target)

    def costs(self, states: Sequence[Candidate]) -> Tensor:
        """[states, strings]. As in the gradient of Eq. 1, a requirement counts as far as it is unmet."""
        unmet = np.array([[probability(-s.scores[r.name]) + 1e-9 for s in states] for r in self.requirements])
        parts = []
        for requirement, share in zip(self.requirements, unmet / np.linalg.norm(unmet, axis=0), strict=True):
            for guide, fixed in requirement.options:
                saliency, classes = (
                    self.saliencies[guide],
                    [s.chain.target if fixed is None else fixed for s in states],
                )
                lexicon = self.lexicon if guide is self.guide else saliency.lexicon
                gains = torch.stack([lexicon(target).leanings for target in classes])
                if self.local:
                    gains = (gains + saliency.local_leanings([state.text for state in states], classes)) / 2
                parts.append(gains * gains.new_tensor(share / -len(requirement.options))[:, None])
        return sum(parts[1:], parts[0])

    def blame(self, states: Sequence[Candidate]) -> list[np.ndarray]:
        texts, targets = [condensed(state.text) for state in states], [state.chain.target for state in states]
        return self.saliencies[self.guide].blame(texts, targets) if states else []

    def leanings(self, text: str, target: int) -> np.ndarray:
        return np.array(list(map(self.lexicon(target).leaning, lower_words(text))))

    def fixed_words(self, state: Candidate) -> np.ndarray:
        return np.zeros(len(editable_words(state.text)), bool)


def opposition(steering: WordSteering, candidate: Candidate, beyond: float) -> np.ndarray:
    """How much further than `beyond` each editable word leans away from the target."""
    text = candidate.text
    against, words = -steering.leanings(text, candidate.chain.target), editable_words(text)
    # Words in a list share a verdict, so `cold` counts for more in `cold and delicious` than it does alone.
    weights = np.ones(len(words))
    for first, second in coordinated(text, words):
        for one, other in ((first, second), (second, first)):
            if abs(against[other]) > beyond and against[one] < beyond:
                weights[one] = IN_A_LIST
    return np.maximum(0, weights * against - beyond)
