"""The words that a classifier leans on. Reading each word alone is far cheaper than reading texts."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from genes_core.guides.guide import Guide, log_odds
from genes_core.text.words import Span, editable_words, lower_words

WORDS_LEFT_OUT = 3  # of a text, one at a time, to find its cue
LEAST_EFFECT = 0.1  # in log-odds


class Leanings:
    def __init__(self, classifier: Guide, texts: Iterable[str]) -> None:
        self._classifier = classifier
        words = list(dict.fromkeys(word for text in texts for word in lower_words(text)))
        log_probs = classifier.log_probs([f"{word}." for word in words])
        self._of = dict(zip(words, log_probs - log_probs.mean(1, keepdims=True), strict=True))

    def strongest(self, text: str, label: int) -> list[Span]:
        """The text's words, from the one that leans furthest towards the label."""
        spans = editable_words(text)
        leanings = [self._of[word][label] if word in self._of else -np.inf for word in lower_words(text)]
        return [spans[number] for number in np.argsort(np.negative(leanings), kind="stable")]


def with_cues(cases: pd.DataFrame, classifier: Guide) -> pd.DataFrame:
    """Gives each failure the word behind it, `cue`, and the label that this word stands for, `cue_label`.

    For a typo, that is the word which held up the right verdict until it was misspelt.
    """
    failed = cases[cases["failed"]]
    is_typo = failed["kind"] == "typo"
    labels = failed["predicted"].mask(is_typo, failed["label"])
    words = _cues(classifier, failed["text"].mask(is_typo, failed["before"]).tolist(), labels.tolist())
    found = pd.Series(words, failed.index, str)
    is_intact = [word in lower_words(text) for word, text in zip(words, failed["text"], strict=True)]
    return cases.assign(
        cue=found.mask(is_typo & np.array(is_intact, bool), "").reindex(cases.index, fill_value=""),
        cue_label=labels.reindex(cases.index, fill_value=-1),
    )


def _cues(classifier: Guide, texts: Sequence[str], predicted: Sequence[int]) -> list[str]:
    """For each text, the word without which the classifier is least sure of its verdict, if there is one."""
    leanings = Leanings(classifier, texts)
    trials = [
        (number, start, end)
        for number, text in enumerate(texts)
        for start, end in leanings.strongest(text, predicted[number])[:WORDS_LEFT_OUT]
    ]
    whole = log_odds(classifier, texts, predicted)
    without = log_odds(
        classifier,
        [" ".join(f"{texts[number][:start]} {texts[number][end:]}".split()) for number, start, end in trials],
        [predicted[number] for number, *_ in trials],
    )
    best = [(LEAST_EFFECT, "")] * len(texts)
    for (number, start, end), odds in zip(trials, without, strict=True):
        best[number] = max(best[number], (whole[number] - odds, texts[number][start:end].lower()))
    return [word for _, word in best]
