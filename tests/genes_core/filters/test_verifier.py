"""Calibration and verdicts, on a reader whose answers are known."""

import zlib
from dataclasses import replace

import numpy as np
import pytest

from genes_core import Models, Prompt, Settings
from genes_core.filters.calibration import calibrate
from genes_core.filters.statements import statements
from genes_core.filters.verifier import Verifier, load_verifier
from genes_core.models.store import ModelStore
from genes_core.settings import Calibration, Check

SETTINGS = Settings(preset="cpu", models=Models(verifier="reader"))
CUES = {"positive": "lovely", "negative": "awful", "toxic": "idiot"}


class Reader:
    """Says yes where a text has the cue of a word in the statement, with a little noise."""

    def scores(self, texts, statement, weights=()):
        if weights:
            return self.features(texts, statement) @ weights
        cues = [cue for word, cue in CUES.items() if word in statement]
        return np.array([12 * any(cue in text for cue in cues) - 8 + noise(text) for text in texts])

    def features(self, texts, statement):
        return np.array([["parcel" in text, noise(text)] for text in texts], float)


def noise(text):
    return zlib.crc32(text.encode()) % 100 / 100


def calibrated(classes, words, settings=SETTINGS, rows=60):
    store = ModelStore("auto", {"reader": Reader()})
    texts = [f"Row {n} is {words[n % len(words)]}." for n in range(rows)]
    calibration = calibrate(settings, store, texts, [n % len(words) for n in range(rows)], classes)
    return load_verifier(replace(settings, calibration=calibration), store, classes)


def test_a_neutral_or_mixed_text_has_neither_sentiment():
    verifier = calibrated(["negative", "positive"], ["awful", "lovely"])
    assert (verifier.calibration.accuracy, verifier.calibration.from_names) == (1, True)
    odds = verifier.log_odds(["So lovely.", "A table.", "Lovely? lovely and awful."], [1] * 3)
    assert (odds > verifier.needed(1, -np.inf, SETTINGS)).tolist() == [True, False, False]


def test_a_new_text_that_has_no_label_gets_none_even_where_a_check_is_lax():
    checks = (
        Check(label="negative", statement="negative"),
        Check(label="positive", statement="positive", bias=6),
    )
    verifier = Verifier(Reader(), Calibration(checks=checks), ["negative", "positive"]).for_new_texts()
    positive = np.exp(verifier.log_probs(["So lovely.", "So awful.", "A table.", "lovely and awful"]))[:, 1]
    assert positive == pytest.approx([0.95, 0.05, 0.5, 0.5], abs=0.03)


def test_a_normal_label_is_the_absence_of_the_other():
    verifier = calibrated(["normal", "toxic"], ["fine", "an idiot"])
    assert list(verifier.checks) == [1]
    assert np.exp(verifier.log_probs(["A table.", "You idiot."])).round().tolist() == [[1, 0], [0, 1]]


def test_three_labels_with_a_neutral_one():
    verifier = calibrated(["negative", "neutral", "positive"], ["awful", "there", "lovely"], rows=90)
    probabilities = np.exp(verifier.log_probs(["An awful day.", "A day.", "A lovely day."]))
    assert probabilities.argmax(1).tolist() == [0, 1, 2]
    assert probabilities.sum(1) == pytest.approx(1)


def test_numbers_for_labels_are_matched_with_a_stock_statement():
    calibration = calibrated(["0", "1"], ["fine", "an idiot"]).calibration
    assert [(check.label, check.statement) for check in calibration.checks] == [("1", "This text is toxic.")]
    assert (calibration.accuracy, calibration.from_names) == (1, False)


def test_labels_that_no_statement_tells_apart_get_a_trained_check():
    verifier = calibrated(["billing", "delivery"], ["an invoice", "a parcel"], rows=240)
    assert not verifier.calibration.from_names and verifier.calibration.checks[0].weights
    assert verifier.log_probs(["My parcel is late.", "A wrong sum."]).argmax(1).tolist() == [1, 0]


def test_few_rows_go_by_the_names_and_numbers_then_verify_nothing():
    assert calibrated(["negative", "positive"], ["awful", "lovely"], rows=6).calibration.accuracy is None
    assert calibrated(["0", "1"], ["awful", "lovely"], rows=6) is None


def test_names_and_definitions_come_from_the_prompt():
    prompt = Prompt(names={"1": "rude"}, definitions={"1": "The writer is impolite."})
    none, rude = statements(replace(SETTINGS, prompt=prompt), ["0", "1"])
    assert not none and rude[:2] == ["The writer is impolite.", "This text is rude."]


def test_a_twin_must_rise_above_its_source():
    calibration = Calibration(checks=(Check(label="toxic", statement="toxic"),), typical=(2.0, 2.0))
    verifier = Verifier(Reader(), calibration, ["normal", "toxic"])
    assert [verifier.needed(0, source, SETTINGS) for source in (-5, 1.5)] == [1, 2.5]
