"""An ordinary classifier as the verifier: its labels are the only statements that it knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class LabelReader:
    guide: Any

    @property
    def statements(self) -> Sequence[str]:
        return self.guide.classes

    def scores(self, texts: Sequence[str], statement: str) -> np.ndarray:
        log_probs, number = self.guide.log_probs(texts), list(self.statements).index(statement)
        return log_probs[:, number] - np.logaddexp.reduce(np.delete(log_probs, number, axis=1), axis=1)
