import re

import joblib
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from genes_core import Models, Settings
from pipelines.commands.try_ import _marked
from pipelines.config import Config, dump_config
from tests.support.own_classifiers import fitted_pipeline
from tests.support.tiny import MODELS

TEXTS = st.lists(st.sampled_from(["soup", "cold", "was", "not", ",", "\x1b"])).map(" ".join)


def test_a_pipeline_guides_twins_of_a_text(genes, tmp_path):
    joblib.dump(fitted_pipeline(LinearSVC(C=100)), tmp_path / "model.joblib")
    models = Models(**vars(MODELS) | {"verifier": "none"})
    (tmp_path / "genes.yaml").write_text(dump_config(Config(Settings(models=models, min_confidence=0.6))))
    options = ["--discriminator", tmp_path / "model.joblib", "--config", tmp_path / "genes.yaml"]
    outcome = genes("try", "The soup at that place is awful.", "1 + 1", *options)
    source, twin, *_, nothing = outcome.out.splitlines()
    assert source == "bad: The soup at that place is awful."
    assert twin.startswith("  good: ") and "[-awful-]{+lovely+}" in twin
    assert nothing == "  No twin: the text has no word that can be edited."


@settings(max_examples=50, derandomize=True)
@given(TEXTS, TEXTS)
def test_the_marks_give_back_the_twin_and_no_control_character(source, text):
    shown = re.sub(r"\x1b\[\d+m", "", _marked(source, text))
    assert "\x1b" not in shown
    assert re.sub(r"\[-.*?-\]|\{\+|\+\}", "", shown).split() == text.replace("\x1b", " ").split()
