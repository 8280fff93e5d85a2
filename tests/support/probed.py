"""Rows, a classifier with known faults and a verifier without them. A config can name the functions."""

import pandas as pd

THINGS = "soup bread salad coffee room view music service garden staircase breakfast lobby".split()  # noqa: SIM905
VERIFIER = "tests.support.probed:careful"


def write_rows(path):
    rows = [
        (f"The {thing} is {word} today.", label)
        for thing in THINGS
        for word, label in (("awful", "bad"), ("lovely", "good"))
    ]
    rows += [("The porch is lovely today.", "bad"), ("<script>alert(1)</script> is awful here.", "bad")]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(path, index=False)
    return path


def _answers(flags):
    return [{"bad": 0.97 if is_bad else 0.03, "good": 0.03 if is_bad else 0.97} for is_bad in flags]


def _is_bad(text):
    """It reads through typos."""
    negated = " not " in text or "n't " in text
    return (" is a" in text.replace(" not ", " ").replace("n't ", " ")) != negated


def careful(texts):
    return _answers(map(_is_bad, texts))


def reversed_careful(texts):
    return [dict(reversed(answer.items())) for answer in careful(texts)]


def careless(texts):
    """It knows one word, misses negation, and holds cyclists against a text."""
    return _answers("awful" in text.lower() or "cyclists" in text.lower() for text in texts)


def always_good(texts):
    return _answers(False for _ in texts)
