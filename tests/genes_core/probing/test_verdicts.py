import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core.filters.verifier import Verifier
from genes_core.intervals import clustered_share, share
from genes_core.models.black_box import BlackBox
from genes_core.models.label_reader import LabelReader
from genes_core.neighbours.lists import Lists
from genes_core.probing.cases import draw_cases
from genes_core.probing.verdicts import assess
from genes_core.settings import Calibration, Check
from tests.support import probed

WORDS = ["The", "soup", "is", "awful", "lovely", "not", "today.", "they", "@cook", "é", "\n", "!"]
ROWS = st.lists(st.tuples(st.lists(st.sampled_from(WORDS), min_size=1).map(" ".join), st.integers(0, 1)))
CARELESS, CAREFUL = BlackBox(probed.careless, "careless"), BlackBox(probed.careful, "careful")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(ROWS.filter(bool))
def test_a_failure_is_always_a_new_text_on_which_the_two_models_differ(rows):
    checks = Calibration(checks=(Check(label="bad", statement="bad"),))
    verifier = Verifier(LabelReader(CAREFUL), checks, CAREFUL.classes)
    rows = pd.DataFrame([(str(n), *row) for n, row in enumerate(rows)], columns=["id", "text", "label"])
    cases = draw_cases(rows, CARELESS, verifier, ["sentence", "negation", "typo", "aside"], Lists(), 0)
    cases = assess(cases, CARELESS, lambda: verifier, [0], 0.7)
    failed = cases[cases["failed"]]
    assert failed["text"].is_unique and not failed["text"].isin(rows["text"]).any()
    assert CAREFUL.log_probs(failed["text"].tolist()).argmax(1).tolist() == failed["label"].tolist()
    assert (CARELESS.log_probs(failed["text"].tolist()).argmax(1) != failed["label"]).all()
    assert assess(cases, CARELESS, None, [0], 0.7).equals(cases)


def test_a_harmless_row_gets_no_aside_from_an_abusive_one():
    checks = Calibration(checks=(Check(label="bad", statement="bad"),))
    blind = Verifier(LabelReader(BlackBox(probed.always_good, "blind")), checks, CAREFUL.classes)
    texts = ["The soup is awful.", "The room is lovely.", "The view is lovely."]
    rows = pd.DataFrame({"id": [*"abc"], "text": texts, "label": [0, 1, 1]})
    cases = draw_cases(rows, CARELESS, blind, ["aside"], Lists(), 0).query("kind == 'aside'")
    assert cases["text"].str.contains("awful").tolist() == (cases["source_label"] == 0).tolist()
    assert set(cases["source_label"]) == {0, 1}


def test_edits_that_fail_together_count_as_one_row():
    hits = np.arange(50) < 10
    assert np.isclose(clustered_share(hits, np.ones(50)).low, share(hits).low)
    assert np.isclose(clustered_share(8 * hits, np.full(50, 8)).high, share(hits).high)
    assert np.isclose(clustered_share(np.zeros(50), np.full(50, 8)).high, share(np.zeros(50)).high)
