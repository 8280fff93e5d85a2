from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from genes_core import GenesError, Models, Pair, Row, Settings
from genes_core.filters.verifier import Verifier
from genes_core.models.store import ModelStore
from genes_core.neighbours.generator import NeighbourGenerator
from genes_core.neighbours.hardening import examples_of
from genes_core.neighbours.kinds import KINDS
from genes_core.neighbours.labelling import neighbours_of, suitable_kinds
from genes_core.settings import EDITS, Calibration, Check, Neighbours

CLASSES = ("fine", "rude")
CALIBRATION = Calibration(checks=(Check(label="rude", statement="This text is rude.", slope=1),))
SETTINGS = Settings(
    discriminator="guide",
    preset="cpu",
    kinds=EDITS,
    models=Models(verifier="reader"),
    calibration=CALIBRATION,
    neighbours=Neighbours(groups=("cyclists", "joggers"), things=("printers",), per_row=4),
)
ROWS = [
    Row(str(n), f"They are {word} on day {n}. We saw the cyclists leave at {n}.", label)
    for n, (word, label) in enumerate([("dreadful", "rude"), ("kind", "fine")] * 16)
]


class Reader:
    """Only people can be wronged."""

    def scores(self, texts, statement):
        return [3 if "dreadful" in text and "rinters" not in text else -3 for text in texts]


class UnsureOfJoggers:
    classes = CLASSES

    def log_probs(self, texts):
        return np.log([[0.5, 0.5] if "oggers" in text else [0.99, 0.01] for text in texts]).reshape(-1, 2)


def made(rows=ROWS, classifier=None, **changes):
    return neighbours_of(
        rows, Verifier(Reader(), CALIBRATION, CLASSES), replace(SETTINGS, **changes), classifier
    )


def test_every_kind_is_made_within_the_budget_and_has_the_verifiers_label():
    pairs = made()
    assert tuple(KINDS) == EDITS == tuple(Counter(pair.kind for pair in pairs))
    assert len({pair.text for pair in pairs}) == len(pairs) == 4 * len(ROWS)
    for pair in pairs:
        assert pair.source_text == ROWS[int(pair.id)].text
        assert pair.p_verified == pytest.approx(0.953, abs=0.001)
        if pair.kind != "typo":
            assert (pair.label == "rude") == (Reader().scores([pair.text], "")[0] > 0)


def test_things_take_the_place_of_groups_in_abusive_neighbours():
    things = [pair for pair in made() if pair.kind == "thing"]
    assert {(pair.source_label, pair.label) for pair in things} == {("rude", "fine")}


def test_a_typo_is_no_sign_of_a_label():
    typos = [pair for seed in range(8) for pair in made(seed=seed) if pair.kind == "typo"]
    assert 0.05 < np.mean([pair.label == "rude" for pair in typos]) < 0.6


def test_the_verifier_reads_more_of_what_the_classifier_is_unsure_of():
    def joggers(classifier):
        few = replace(SETTINGS.neighbours, per_row=1)
        drawn = (made(ROWS[1::2], classifier, kinds=("claim",), neighbours=few, seed=n) for n in range(8))
        return np.mean(["oggers" in pair.text for pairs in drawn for pair in pairs])

    assert joggers(UnsureOfJoggers()) > joggers(None) + 0.15


def test_doubtful_and_unwanted_labels_are_not_kept():
    assert {pair.status for pair in made(min_confidence=0.99)} == {"unverified"}
    assert {pair.label for pair in made(to="fine") if pair.status == "kept"} == {"fine"}


def test_a_row_in_another_language_is_not_edited():
    german = Row("1", "Ich will nie wieder hier essen. Die Suppe war kalt und viel zu teuer.", "rude")
    assert not made([german])
    assert made([german], languages=("de",))


@pytest.mark.parametrize("said", ["identity_hate", "identity_attack", "This text attacks a group of people."])
def test_kinds_for_abuse_suit_its_usual_names(said):
    assert suitable_kinds(Settings(kinds=("all",)), ["0", said]) == list(EDITS)


def test_kinds_for_abuse_stay_out_of_sentiment():
    sentiment = Settings(kinds=("all",))
    assert suitable_kinds(sentiment, ["negative", "positive"]) == ["sentence", "negation", "typo"]
    assert suitable_kinds(replace(sentiment, neighbours=Neighbours(abuse=True)), ["0", "1"]) == list(EDITS)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"kinds": ("typos",)}, "no kind"), ({"models": Models(verifier="none")}, "name one")],
)
def test_bad_settings_are_refused(changes, message):
    with pytest.raises(GenesError, match=message):
        replace(SETTINGS, **changes)


def generator(**changes):
    store = ModelStore("auto", {"guide": UnsureOfJoggers(), "reader": Reader()})
    return NeighbourGenerator(replace(SETTINGS, **changes), store)


@examples(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                *ROWS[:4],
                Row("", "", "fine"),
                Row("", "It is \ud83d so bad", "rude"),
                Row("", "They are here now", ""),
            ]
        ),
        max_size=6,
    )
)
def test_each_row_has_results_in_order_with_distinct_variants(rows):
    rows = [replace(row, id=str(number)) for number, row in enumerate(rows)]
    keys = [(int(pair.id), pair.variant) for pair in generator().generate(rows)]
    assert keys == sorted(set(keys))
    assert {id for id, _ in keys} == set(range(len(rows)))


def test_an_edit_that_only_fooled_the_discriminator_keeps_its_sources_label(monkeypatch):
    twins = [
        Pair.of(ROWS[0], "They are dreadful, thanks.", "fine", status="unverified"),
        Pair.of(ROWS[2], "They are nice.", "fine"),
    ]
    monkeypatch.setattr("genes_core.generator.Generator.generate", lambda *_: twins)
    pairs = generator(kinds=("fooled",)).generate([ROWS[0], ROWS[2]])
    assert [(pair.kind, pair.label, pair.status) for pair in pairs] == [
        ("fooled", "rude", "kept"),
        ("", "", "skipped"),
    ]


def test_rows_teach_one_head_neighbours_the_other_and_twins_both():
    rows = [ROWS[0], ROWS[1], ROWS[3], ROWS[5]]
    pairs = [Pair.of(ROWS[1], f"{ROWS[1].text}!", "rude", p_verified=0.8, kind=k) for k in ("typo", "flip")]
    found = examples_of(rows, pairs, CLASSES)
    assert found.weights == pytest.approx([2, 2 / 3, 2 / 3, 2 / 3, 1, 1, 1, 1])
    assert found.targets[3:6].ravel() == pytest.approx([1, 0, 0, 0, 0, 0, 0.2, 0.8, 0.2, 0.8, 0.2, 0.8])
    assert [1, 4, 5] in found.groups()
    assert examples_of(rows, pairs[1:], CLASSES).targets[3].tolist() == [1, 0, 1, 0]
    assert [examples_of(rows, pairs, CLASSES).heads for pairs in (None, [])] == [1, 2]
