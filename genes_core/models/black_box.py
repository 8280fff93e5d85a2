"""A classifier that gives only its verdicts: a scikit-learn pipeline, or a function of texts."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from genes_core.errors import ClassifierError, GenesError
from genes_core.labels import head_classes
from genes_core.model_names import InMemory, is_function, split_head

TEXTS_AT_ONCE = 256
LEAST_PROBABILITY = 1e-7  # a rule that answers 0 or 1 must still have finite log-odds
SAMPLES = ("What a lovely day.", "You are a fool, and I hate it here.", "The bus leaves at noon")

# Common parts of text pipelines that skops does not trust by itself.
_SKOPS_EXTRAS = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.feature_selection._univariate_selection.chi2",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.tree._tree.Tree",
]


class BlackBox:
    def __init__(self, model: Any, name: str, head: str = "") -> None:
        self.model, self._name = model, name
        self._predict = _predictor(model, name)
        try:
            answer = self._predict(list(SAMPLES))
        except Exception as error:
            raise GenesError(f"The classifier {name} fails on a list of texts. {_told(error)}") from error
        self.sample = self._table(answer, len(SAMPLES))
        self._columns = list(self.sample.columns)
        names = [str(column) for column in self._columns]
        if isinstance(self.sample.columns, pd.RangeIndex):
            given = [str(label) for label in getattr(model, "classes_", ()) if np.ndim(label) == 0]
            names = given if len(given) == len(names) else [f"LABEL_{column}" for column in names]
        chooses_one = len(names) > 1 and np.allclose(self.sample.sum(axis=1), 1, atol=0.02)
        self.heads = () if chooses_one and not (head or _is_multi_label(model)) else tuple(names)
        self._head, self.classes = head_classes(names, bool(self.heads), head, name)

    @classmethod
    def load(cls, name: str) -> "BlackBox":
        if isinstance(name, InMemory):
            return cls(name.model, name, name.head)
        model, head = split_head(name)
        return cls(load_object(model), model, head)

    def log_probs(self, texts: Sequence[str]) -> np.ndarray:
        parts = [np.empty((0, len(self._columns)))]
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            batch = list(texts[first : first + TEXTS_AT_ONCE])
            try:
                answer = self._predict(batch)
            except Exception as error:  # its message may quote the text
                raise ClassifierError(f"{self._name} raised {type(error).__name__} on a text.") from error
            table = self._table(answer, len(batch))
            if set(table.columns) != set(self._columns):
                raise GenesError(f"The classifier {self._name} must give the same labels for every text.")
            parts.append(table[self._columns].to_numpy())
        probabilities = np.concatenate(parts)
        if self._head is not None:
            probabilities = np.c_[1 - probabilities[:, self._head], probabilities[:, self._head]]
        probabilities = np.maximum(probabilities, LEAST_PROBABILITY)
        return np.log(probabilities / probabilities.sum(1, keepdims=True))

    def _table(self, answer: Any, texts: int) -> pd.DataFrame:
        try:
            table = pd.DataFrame(_as_rows(answer)).astype(float)
        except (TypeError, ValueError, KeyError):
            table = pd.DataFrame()
        if len(table) != texts or table.empty or not ((table >= 0) & (table <= 1 + 1e-6)).all(axis=None):
            raise GenesError(
                f"The classifier {self._name} must give each text the probability of every label, from 0 to "
                "1: return a dict for each text, or an array with a row for each."
            )
        return table


def load_object(name: str) -> Any:
    """What a pipeline's file or `module:function` holds. This runs the user's code."""
    if is_function(name):
        with _loading(name):
            return resolve_name(name)
    if not Path(name).is_file():
        raise GenesError(f"There is no file {name}.")
    return _read_file(name, Path(name).resolve(), Path(name).stat().st_mtime_ns)


@lru_cache(4)  # the checks before a job ask for it several times
def _read_file(name: str, path: Path, _version: int) -> Any:
    with _loading(name):
        if not name.lower().endswith(".skops"):
            import joblib

            return joblib.load(path)
        import skops.io

        return skops.io.load(path, trusted=_SKOPS_EXTRAS)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    # As under `python -m`, the user's modules are found in the working directory.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        yield
    except Exception as error:
        raise GenesError(f"The classifier {name} does not load. {_told(error)}") from error


def _told(error: Exception) -> str:
    """Only for an error that no row had a part in."""
    return f"{type(error).__name__}: {error}".splitlines()[0]


def _predictor(model: Any, name: str) -> Callable[[list[str]], Any]:
    if hasattr(model, "predict_proba"):
        return model.predict_proba
    if hasattr(model, "decision_function"):
        return partial(_from_margins, model)
    if is_transformers_pipeline(model):
        return partial(model, top_k=None, truncation=True)
    if callable(model):
        return model
    raise GenesError(f"{name} is no classifier: it is not a function, and has no predict_proba.")


def is_transformers_pipeline(model: Any) -> bool:
    return getattr(model, "task", "") in ("text-classification", "sentiment-analysis")


def _from_margins(model: Any, texts: list[str]) -> np.ndarray:
    """A support vector machine has no probabilities, so its margins stand for logits."""
    margins = model.decision_function(texts)
    if margins.ndim == 1:
        return expit(np.c_[-margins, margins])
    return expit(margins) if _is_multi_label(model) else softmax(margins, axis=1)


def _is_multi_label(model: Any) -> bool:
    return getattr(model[-1] if hasattr(model, "steps") else model, "multilabel_", False)


def _as_rows(answer: Any) -> Any:
    if hasattr(answer, "detach"):
        return answer.detach().float().cpu().numpy()
    if not isinstance(answer, list) or not answer:
        return answer
    if isinstance(answer[0], np.ndarray) and answer[0].ndim == 2:  # scikit-learn's multi-output models
        return np.transpose([output[:, -1] for output in answer])
    if isinstance(answer[0], list) and all(isinstance(item, dict) for item in answer[0]):
        # A transformers pipeline sorts each text's labels by score.
        return [dict(sorted((item["label"], item["score"]) for item in row)) for row in answer]
    return answer
