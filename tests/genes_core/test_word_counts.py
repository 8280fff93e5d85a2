import pytest

from genes_core import GenesError
from genes_core.word_counts import FILE, WordCounts

TEXTS = [*["Dull, dull soup"] * 30, *["lovely soup"] * 10, "Sam's lovely soup"]
COUNTS = WordCounts.of(TEXTS, [0] * 30 + [1] * 11, 2)


def test_texts_are_counted_and_rare_words_are_left_out():
    assert COUNTS.texts == {"soup": [30, 11], "dull": [30, 0], "lovely": [0, 11]}


def test_evidence_allows_for_labels_of_unequal_size():
    assert COUNTS.evidence("soup", 1) == pytest.approx(0, abs=0.05)
    assert COUNTS.evidence("lovely", 1) == pytest.approx(-COUNTS.evidence("lovely", 0))
    assert COUNTS.evidence("lovely", 1) > 1
    assert (COUNTS.rate("dull", 0), COUNTS.rate("dull", 1), COUNTS.rate("unseen", 0)) == (50_000, 0, 0)


def test_counts_are_stored_with_a_model_and_may_be_absent(tmp_path):
    assert WordCounts.load(str(tmp_path)).texts == WordCounts.load("some/hub-model").texts == {}
    COUNTS.save(tmp_path)
    assert WordCounts.load(str(tmp_path)) == COUNTS
    (tmp_path / FILE).write_text("{")
    with pytest.raises(GenesError, match="damaged"):
        WordCounts.load(str(tmp_path))
