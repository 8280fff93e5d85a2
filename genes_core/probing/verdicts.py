"""Decides which cases are failures. The classifier is asked first, and the verifier only where one is likely.

A verifier that merely disagrees with a classifier is often the one that is wrong. So a failure needs the
user's label on its side too: the verifier must agree with that label on the text before the edit.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from genes_core.filters.verifier import Verifier
from genes_core.guides.guide import Guide
from genes_core.probing.cases import ROW, TURNING

UNASKED = -1
TEXTS_A_STEP = 128

Progress = Callable[[int, int], None]


def assess(
    cases: pd.DataFrame,
    classifier: Guide,
    verifier: Callable[[], Verifier],
    checked: Collection[int],
    confidence: float,
    progress: Progress = lambda done, total: None,
) -> pd.DataFrame:
    """Adds `predicted`, `failed`, and the verifier's `label` and `p_verified`, unless it gave them before.

    `checked` holds the labels that the verifier looks for. Any other is their absence, which no edit removes.
    A person's `mark` of yes or no outweighs the verifier.
    """
    blank = {"label": UNASKED, "p_verified": np.nan, "mark": ""}
    cases = cases.assign(**{name: value for name, value in blank.items() if name not in cases})
    texts, predicted = cases["text"].tolist(), []
    for first in range(0, len(texts), 8 * TEXTS_A_STEP):
        predicted += classifier.log_probs(texts[first : first + 8 * TEXTS_A_STEP]).argmax(1).tolist()
        progress(len(predicted) // 2, len(texts))
    cases["predicted"] = predicted

    def verify(wanted: pd.Series, share: float) -> None:
        new = cases["text"][cases["text"].isin(wanted) & (cases["label"] == UNASKED)]
        new = new.loc[new.str.len().sort_values(kind="stable").index]
        for first in range(0, len(new), TEXTS_A_STEP):
            step = new.iloc[first : first + TEXTS_A_STEP]
            labels, probabilities = _verdicts(verifier(), step.tolist())
            cases.loc[step.index, "label"], cases.loc[step.index, "p_verified"] = labels, probabilities
            progress(int(len(texts) * (share + (first + len(step)) / len(new) / 4)), len(texts))

    should_turn = cases["kind"].isin(TURNING) & cases["source_label"].isin(checked)
    is_suspect = (cases["predicted"] == cases["source_label"]) == should_turn
    verify(cases["before"][is_suspect], 0.5)
    before = cases.drop_duplicates("text").set_index("text").reindex(cases["before"]).set_axis(cases.index)
    is_suspect &= (before["label"] == cases["source_label"]) & (before["p_verified"] >= 0.5)
    verify(cases["text"][is_suspect], 0.75)
    is_sure = is_suspect & (cases["p_verified"] >= confidence) & (cases["kind"] != ROW)
    counts = (cases["mark"] == "yes") | (is_sure & (cases["mark"] == ""))
    return cases.assign(failed=counts & (cases["label"] != cases["predicted"]))


def doubtful_rows(cases: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """The rows to which the classifier and the verifier both give one label, and the user another."""
    rows = cases[(cases["kind"] == ROW) & (cases["predicted"] != cases["source_label"])]
    rows = rows[
        rows["is_labelled"] & (rows["label"] == rows["predicted"]) & (rows["p_verified"] >= confidence)
    ]
    return rows.sort_values("p_verified", ascending=False, kind="stable")


def _verdicts(verifier: Verifier, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The label that each text has to the exclusion of the others, and its probability."""
    odds = np.array(
        [verifier.log_odds(texts, [label] * len(texts)) for label in range(len(verifier.classes))]
    )
    return odds.argmax(0), expit(odds.max(0))
