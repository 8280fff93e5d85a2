"""TF-IDF logistic regression, with Sen et al.'s grid search."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline

from genes_core.errors import GenesError
from pipelines.audit.features import EMPTY_WORDS, Arrays, strongest
from pipelines.audit.metrics import macro_f1
from pipelines.audit.study import Study

FOLDS = 5
STOP_WORDS = {"none": (), "english without negation": EMPTY_WORDS, "english": ENGLISH_STOP_WORDS}


@dataclass(frozen=True)
class Parameters:
    stop_words: str = "none"
    norm: str = "l2"
    c: float = 1.0
    penalty: str = "l2"


# A tie goes to the earlier entry, so the usual choices come first.
GRID = [Parameters(*point) for point in product(STOP_WORDS, ("l2", "l1"), (1.0, 0.1, 0.01), ("l2", "l1"))]


class Linear:
    """Counts words once. Each fit then uses only the words and frequencies of its own training rows."""

    def __init__(self, study: Study, test_texts: Iterable[str]) -> None:
        vectorizer = CountVectorizer(dtype=np.float64)
        if not any(map(vectorizer.build_analyzer(), study.rows["text"][: study.n_originals])):
            raise GenesError("The training texts hold no words. Check --text-column.")
        self.counts = vectorizer.fit_transform(study.rows["text"])
        self.test_counts = vectorizer.transform(test_texts)
        self.vocabulary = vectorizer.get_feature_names_out()
        self.allowed = {name: ~pd.Index(self.vocabulary).isin(stop) for name, stop in STOP_WORDS.items()}
        self.labels, self.sources = study.rows["label"].to_numpy(), study.rows["source"].to_numpy()
        self.n_classes, self.positive = len(study.classes), study.positive

    def search(self, rows: np.ndarray, weighted: bool) -> Arrays:
        """Cross-validated macro-F1 of each point of `GRID`. Copies of a text share a fold."""
        scores = np.zeros(len(GRID))
        for fold in GroupKFold(FOLDS, shuffle=True, random_state=0).split(rows, groups=self.sources[rows]):
            train, held = (rows[side] for side in fold)
            for index, point in enumerate(GRID):
                if len(columns := self._columns(train, point)):
                    model = self._train(train, columns, weighted, point)
                    scores[index] += macro_f1(self.labels[held], model.predict(self.counts[held][:, columns]))
        return {"scores": scores / FOLDS}

    def fit(self, rows: np.ndarray, weighted: bool, parameters: Parameters) -> Arrays:
        columns = self._columns(rows, parameters)
        model = self._train(rows, columns, weighted, parameters)
        probabilities = np.zeros((self.test_counts.shape[0], self.n_classes), np.float32)
        probabilities[:, model.classes_] = model.predict_proba(self.test_counts[:, columns])
        weights = np.array([one.coef_[0] for one in model[-1].estimators_])  # just one, for two labels
        weights = np.r_[-weights, weights] if len(weights) == 1 else weights
        towards = (model.classes_ == self.positive) @ weights
        return {"probabilities": probabilities, **strongest(self.vocabulary[columns], towards)}

    def _columns(self, rows: np.ndarray, parameters: Parameters) -> np.ndarray:
        return np.flatnonzero((self.counts[rows].getnnz(axis=0) > 0) & self.allowed[parameters.stop_words])

    def _train(
        self, rows: np.ndarray, columns: np.ndarray, weighted: bool, parameters: Parameters
    ) -> Pipeline:
        model = LogisticRegression(
            alpha=1 / parameters.c,
            l1_ratio=float(parameters.penalty == "l1"),
            # For L1, the default solver may hold a matrix of words by words.
            solver="newton-cd" if parameters.penalty == "l1" else "lbfgs",
            class_weight="balanced" if weighted else None,
            max_iter=1000,
        )
        steps = TfidfTransformer(norm=parameters.norm, sublinear_tf=True), OneVsRestClassifier(model)
        return make_pipeline(*steps).fit(self.counts[rows][:, columns], self.labels[rows])
