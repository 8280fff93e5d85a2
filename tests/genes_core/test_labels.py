import pytest

from genes_core import GenesError
from genes_core.labels import Labels, target_classes


def test_each_model_takes_its_own_part_of_a_shared_label_map():
    shared = {"rude": "toxic", "normal": "neutral"}
    assert target_classes(["rude", "Normal"], ["normal", "rude"], shared) == [1, 0]
    assert target_classes(["rude", "Normal"], ["TOXIC", "NEUTRAL"], shared) == [0, 1]
    assert target_classes(["rude"], ["LABEL_0", "LABEL_1"], {"rude": "1"}) == [1]
    with pytest.raises(GenesError, match="'rude' is not one of"):
        target_classes(["rude"], ["bad", "good"], shared)


def test_a_sweep_can_carry_its_judges_entries():
    labels = Labels(["normal", "rude"], "", {"rude": "toxic", "normal": "neutral"}, ["rude", "normal"])
    assert labels.name(labels.target("rude")) == "normal"
    assert target_classes(["normal"], ["TOXIC", "NEUTRAL"], labels.full_map()) == [1]


def test_a_misspelt_entry_is_refused():
    with pytest.raises(GenesError, match="Did you mean 'hate'"):
        Labels(["hate", "normal", "offensive"], "normal", {"offensive": "hatee"})


def test_the_absence_of_one_of_two_labels_is_the_other():
    assert target_classes(["positive", "not positive"], ["NEGATIVE", "POSITIVE"], {}) == [1, 0]
    with pytest.raises(GenesError, match="not one of"):
        target_classes(["not positive"], ["negative", "neutral", "positive"], {})


def test_a_model_of_0_and_1_suits_the_two_sides_of_a_label():
    labels = Labels(["0", "1"], "", {}, ["rude", "not rude"])
    assert labels.full_map() == {"not rude": "0", "rude": "1"}
