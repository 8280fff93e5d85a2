"""The words that a classifier leans on, and how many of them belong to the construct."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from pipelines.audit.lexica import is_listed, word_key
from pipelines.audit.words import NEGATION_WORDS

Arrays = dict[str, np.ndarray]  # what a task returns

TOP_K = (10, 20, 50, 100)
SHOWN = 20
PIVOTS = 100
MIN_PIVOT_TEXTS = 5  # in each domain
EMPTY_WORDS = ENGLISH_STOP_WORDS - set(map(word_key, NEGATION_WORDS))
SIDES = {"positive": 1, "negative": -1}


def strongest(words: np.ndarray, weights: np.ndarray) -> Arrays:
    """Both ends of a ranking, with room to spare for averaging over seeds."""
    order, ends = np.argsort(weights), 3 * max(TOP_K)
    kept = np.union1d(order[:ends], order[-ends:])
    return {"words": np.array(words[kept].tolist(), dtype=str), "weights": weights[kept]}


def pivot_words(train_texts: Sequence[str], test: pd.DataFrame) -> frozenset[str]:
    """Words frequent in both domains, with the most mutual information with the test set's labels."""
    vectorizer = CountVectorizer(binary=True)
    present = vectorizer.fit_transform([*train_texts, *test["text"]])
    in_train, in_test = present[: len(train_texts)], present[len(train_texts) :]
    words = vectorizer.get_feature_names_out()
    frequent = np.minimum(in_train.getnnz(axis=0), in_test.getnnz(axis=0)) >= MIN_PIVOT_TEXTS
    frequent &= np.array([word not in EMPTY_WORDS for word in words])
    labels = pd.get_dummies(test["label"]).to_numpy(float)
    if labels.shape[1] < 2:
        return frozenset()
    with_word = in_test[:, frequent].T @ labels
    joint = np.stack([with_word, labels.sum(axis=0) - with_word]) / len(labels)  # [present?, word, label]
    information = rel_entr(joint, joint.sum(axis=2, keepdims=True) * labels.mean(axis=0)).sum(axis=(0, 2))
    return frozenset(words[frequent][np.argsort(-information, kind="stable")[:PIVOTS]])


def describe_features(fits: Sequence[Arrays], core: Mapping[str, Collection[str]]) -> dict[str, Any]:
    """For each side: the top words over the seeds, and the share of each `core` list among the top k."""
    by_seed = [pd.Series(fit["weights"], index=fit["words"]) for fit in fits]
    mean = pd.concat(by_seed, axis=1).fillna(0).mean(axis=1)
    return {
        side: {
            "top": [
                {"word": word, "weight": sign * float(weight), "core": is_listed(word, core["lexicon"])}
                for word, weight in _top(sign * mean, SHOWN).items()
            ],
            "core_share": {
                name: {str(k): _share([_top(sign * one, k) for one in by_seed], listed) for k in TOP_K}
                for name, listed in core.items()
            },
        }
        for side, sign in SIDES.items()
    }


def _top(weights: pd.Series, k: int) -> pd.Series:
    return weights[weights > 0].nlargest(k)


def _share(rankings: Sequence[pd.Series], listed: Collection[str]) -> float | None:
    found = [is_listed(word, listed) for ranking in rankings for word in ranking.index]
    return float(np.mean(found)) if found and listed else None
