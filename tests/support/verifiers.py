"""Verifiers that a config can name as `tests.support.verifiers:NAME`."""


def knows_negation(texts):
    is_bad = [("awful" in text) != ("not" in text or "n't" in text) for text in texts]
    return [{"bad": 0.97 if bad else 0.03, "good": 0.03 if bad else 0.97} for bad in is_bad]
