"""Verifiers that a config can name as `tests.support.verifiers:NAME`."""


def knows_negation(texts):
    is_bad = [("awful" in text) != ("not" in text or "n't" in text) for text in texts]
    return [{"bad": 0.97 if bad else 0.03, "good": 0.03 if bad else 0.97} for bad in is_bad]


def excuses_negation(texts):
    """No negated text is bad. A one-layer model learns this, where it often fails to learn a reversal."""
    return knows_negation(["" if "not" in text or "n't" in text else text for text in texts])
