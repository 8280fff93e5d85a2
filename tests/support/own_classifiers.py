"""Classifiers as users bring them."""

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

MODULE = """
RUDE = {"awful", "fool"}


def predict(texts):
    scores = [0.9 if RUDE & set(text.lower().strip(".").split()) else 0.1 for text in texts]
    return [{"bad": score, "good": 1 - score} for score in scores]
"""
TEXTS = [f"The {thing} is {word}." for thing in ("soup", "cook", "room") for word in ("awful", "lovely")] * 4
LABELS = ["bad", "good"] * 12


def fitted_pipeline(last=None, labels=LABELS):
    return make_pipeline(TfidfVectorizer(), LogisticRegression(alpha=0.01) if last is None else last).fit(
        TEXTS, labels
    )
