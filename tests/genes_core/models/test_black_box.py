import pickle
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from genes_core import GenesError, Settings
from genes_core.errors import ClassifierError
from genes_core.hub import find_classifier
from genes_core.labels import Labels
from genes_core.model_names import as_name, runs_code
from genes_core.models.black_box import BlackBox
from tests.support.own_classifiers import LABELS, MODULE, TEXTS, fitted_pipeline


def probabilities(classifier, texts=TEXTS[:2]):
    return np.exp(BlackBox.load(as_name(classifier)).log_probs(texts))


@pytest.mark.parametrize(("suffix", "dump"), [("skops", skops.io.dump), ("joblib", joblib.dump)])
@pytest.mark.parametrize("last", [None, LinearSVC(), CalibratedClassifierCV(LinearSVC())], ids=repr)
def test_a_saved_pipeline_gives_its_own_verdicts(tmp_path, suffix, dump, last):
    file = tmp_path / f"model.{suffix}"
    dump(pipeline := fitted_pipeline(last), file)
    assert find_classifier(str(file)).classes == ("bad", "good")
    assert np.array(["bad", "good"])[probabilities(file, TEXTS).argmax(1)].tolist() == LABELS
    if hasattr(pipeline, "predict_proba"):
        assert probabilities(file) == pytest.approx(pipeline.predict_proba(TEXTS[:2]))


def test_a_skops_file_that_would_run_code_is_refused(tmp_path):
    skops.io.dump(make_pipeline(FunctionTransformer(print), fitted_pipeline()), tmp_path / "model.skops")
    with pytest.raises(GenesError, match=r"does not load.*builtins\.print"):
        find_classifier(str(tmp_path / "model.skops"))


def test_a_function_is_found_in_the_working_directory_and_its_revision_follows_it(tmp_path, monkeypatch):
    (tmp_path / "house_rules.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = find_classifier("house_rules:predict")
    assert probabilities("house_rules:predict") == pytest.approx(np.array([[0.9, 0.1], [0.1, 0.9]]))
    (tmp_path / "house_rules.py").write_text(MODULE + "# retrained\n")
    assert before.classes == ("bad", "good")
    assert find_classifier("house_rules:predict").revision != before.revision


FORMS = {
    "dicts": lambda ps: [{"a": 1 - p, "b": p} for p in ps],
    "dicts in any order": lambda ps: [{"a": 1 - p, "b": p} if p == 0.5 else {"b": p, "a": 1 - p} for p in ps],
    "array": lambda ps: np.c_[1 - ps, ps],
    "lists": lambda ps: [[1 - p, p] for p in ps],
    "one score": lambda ps: ps,
    "one named score": lambda ps: {"rude": ps},
    "independent scores": lambda ps: pd.DataFrame({"rude": ps, "spam": 0.9}),
    "transformers": lambda ps: [[{"label": "b", "score": p}, {"label": "a", "score": 1 - p}] for p in ps],
}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(list(FORMS)), st.lists(st.floats(0, 1), max_size=5))
def test_every_form_of_answer_gives_the_same_finite_log_probabilities(form, scores):
    known = {str(number): score for number, score in enumerate(scores)}
    box = BlackBox(lambda texts: FORMS[form](np.array([known.get(text, 0.5) for text in texts])), "f")
    log_probs = box.log_probs(list(known))
    assert np.isfinite(log_probs).all() and log_probs.shape == (len(scores), 2)
    assert np.exp(log_probs[:, 1]) == pytest.approx(scores, abs=1e-6)


@pytest.mark.parametrize(
    "last", [OneVsRestClassifier(LinearSVC()), RandomForestClassifier(9, random_state=0)]
)
def test_one_head_of_a_multi_label_pipeline(last):
    flags = np.array([["cook" in text, "awful" in text] for text in TEXTS], int)
    box = BlackBox.load(as_name(fitted_pipeline(last, flags), head="1"))
    assert box.log_probs(TEXTS).argmax(1).tolist() == flags[:, 1].tolist()


@pytest.mark.parametrize("spelling", [("0", "1"), ("False", "True"), ("non-rude", "Rude"), ("no", "yes")])
def test_a_head_takes_the_usual_spellings_of_yes_and_no(spelling):
    labels = Labels(BlackBox(lambda texts: {"rude": [0.2] * len(texts)}, "f").classes, "", {}, spelling)
    assert tuple(labels.name(labels.target(label)) for label in spelling) == spelling[::-1]


@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        ("absent.joblib", "no file absent.joblib"),
        ("absent_module:predict", "No module named"),
        ("math:pi", "is no classifier"),
        (lambda texts: ["bad"] * len(texts), "probability of every label"),
        (lambda texts: [[2.0, -1.0]] * len(texts), "probability of every label"),
        (lambda texts: [[0.5, 0.5]], "probability of every label"),
        (lambda text: text.lower(), "fails on a list of texts"),
    ],
)
def test_what_is_no_classifier_is_refused_in_one_line(classifier, message):
    with pytest.raises(GenesError, match=message) as refusal:
        find_classifier(Settings(discriminator=classifier).discriminator)
    assert "\n" not in str(refusal.value)


def test_only_files_functions_and_objects_count_as_code():
    assert all(map(runs_code, ["a.joblib", "s3://b/a.skops", "a.b:c", "a:b#rude", as_name(len)]))
    assert not any(map(runs_code, ["", "org/model", "s3://bucket", "org/model#rude", "C:\\model"]))


def test_an_objects_name_outlasts_its_process_and_two_objects_stay_apart():
    first, second = as_name(fitted_pipeline()), as_name(fitted_pipeline())
    assert first == "<Pipeline>" == second and first != second
    assert len(pickle.loads(pickle.dumps({first: 1, second: 2, as_name(first.model): 3}))) == 2


def test_an_error_on_one_text_does_not_quote_it():
    box = BlackBox(lambda texts: [{}[text] if text == "secret" else 0.5 for text in texts], "ours")
    with pytest.raises(ClassifierError, match=r"^ours raised KeyError on a text\.$"):
        box.log_probs(["secret"])
