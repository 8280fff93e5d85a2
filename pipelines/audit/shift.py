"""Whether a labelled set comes from another domain than the training rows."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

SHIFTED = 0.65  # a set is shifted from this AUC up
FOLDS, MOST_ROWS = 5, 500  # rows of each label, on each side


def domain_auc(train: pd.DataFrame, other: pd.DataFrame) -> float:
    """How well words tell the two apart. It is taken within each label, so a new balance is no shift."""
    aucs, sizes = [0.5], [1]
    for label, theirs in other.groupby("label"):
        sides = [rows["text"].drop_duplicates() for rows in (train[train["label"] == label], theirs)]
        sides = [texts.sample(min(len(texts), MOST_ROWS), random_state=0) for texts in sides]
        if min(map(len, sides)) >= FOLDS:
            words = HashingVectorizer(n_features=2**16, binary=True).transform(pd.concat(sides))
            side = np.repeat([0, 1], list(map(len, sides)))
            model = LogisticRegression(class_weight="balanced")
            scores = cross_val_predict(model, words, side, cv=FOLDS, method="decision_function")
            aucs.append(roc_auc_score(side, scores))
            sizes.append(len(sides[1]))
    return float(np.average(aucs, weights=sizes))
