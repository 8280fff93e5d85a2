import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from genes_core.errors import GenesError
from pipelines.audit.arms import plan_arms, training_rows
from pipelines.audit.features import pivot_words
from pipelines.audit.lexica import EDIT_TYPES, edit_types, is_listed, load_lexica
from pipelines.audit.linear import GRID, Linear, Parameters
from pipelines.audit.settings import AuditSettings
from pipelines.audit.swaps import swap, swap_tables
from pipelines.audit.words import WOMEN
from tests.support.audit_data import LEXICA, pairs_of, reviews, study_of


@settings(derandomize=True, max_examples=8, deadline=None)
@given(seed=st.integers(0, 1000), sources=st.integers(30, 150), variants=st.integers(1, 3))
def test_no_arm_splits_a_pair_or_touches_validation(seed, sources, variants):
    train = reviews(150, seed)
    train = pd.concat([train, train[:20]], ignore_index=True)  # copies must go the same way
    one = pairs_of(train.sample(sources, random_state=seed))
    study = study_of(
        train, pd.concat(one.assign(text=one["text"] + " so" * n) for n in range(variants)), seed=seed
    )

    held = {text.split()[-1] for text in study.validation["text"]}
    assert len(held) == 30
    assert held.isdisjoint(" ".join(study.rows["text"]).split())
    for arm in plan_arms(study, AuditSettings()):
        rows = training_rows(arm, study, seed)
        twins = rows[rows >= study.n_originals]
        assert len(twins) == arm.pairs
        assert set(study.rows["source"][twins]) <= set(rows)
        assert len(set(rows)) == len(rows) == study.n_originals + arm.pairs * (arm.mode == "added")


def test_leaks_and_false_pairs_are_removed_and_counted():
    train, fresh = reviews(40), reviews(10, seed=1)
    text, twin = train["text"], train["twin"]
    faulty = pd.DataFrame(
        [(text[0], text[0], 0), (text[1], "still great", 1), (fresh["text"][0], "a twin of a test row", 0)],
        columns=["source_text", "text", "label"],
    )
    leaked = pd.DataFrame({"text": [f" {text[3].upper()}", twin[4], "a twin of a test row"], "label": 0})
    pairs = pd.concat([pairs_of(train), pairs_of(train[:1]), faulty])

    study = study_of(train, pairs, pd.concat([fresh, leaked]), validation=reviews(10, seed=2))

    assert study.counts["tests"]["test"].items() >= {"rows": 10, "leaked": 3}.items()
    assert study.counts["counterfactuals"]["twins"]["rows"] == 40
    assert study.counts["counterfactuals"]["twins"]["left_out"] == {
        "source_held_out": 0,
        "source_not_in_training": 1,
        "unedited": 1,
        "same_label": 1,
        "repeated": 1,
    }


@pytest.mark.parametrize(
    ("other", "domain"),
    [({}, "in-domain"), ({"positive_share": 0.1}, "in-domain"), ({"cue": 0.5}, "shifted")],
)
def test_a_set_is_shifted_by_its_words_and_not_by_its_balance(other, domain):
    assert (
        study_of(reviews(200), test=reviews(200, seed=1, **other)).counts["tests"]["test"]["domain"] == domain
    )


def test_pairs_of_other_data_are_refused():
    with pytest.raises(GenesError, match="source not in training: 20"):
        study_of(reviews(40), pairs_of(reviews(20, seed=5)))


def test_imbalanced_mixes_also_get_class_weights_and_types_get_equal_sizes():
    train = reviews(300, positive_share=0.2)
    pairs = pairs_of(train)
    pairs.loc[::2, "text"] = "not " + pairs["source_text"][::2]
    study = study_of(train, pairs[60:])
    arms = {arm.name: arm for arm in plan_arms(study, AuditSettings())}

    assert arms["twins: added 10%, weighted"].parent == "twins: added, weighted"
    by_type = {arm.edit_type: arm for arm in arms.values() if arm.edit_type}
    assert {arm.pairs for arm in by_type.values()} == {24}
    assert "hedges" not in by_type
    for edit_type, negated in {
        "negation": 24,
        "construct-driven": 0,
        "half driven, half agnostic": 12,
    }.items():
        texts = study.rows["text"][training_rows(by_type[edit_type], study, 0)]
        assert texts.str.startswith("not ").sum() == negated


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("It was horrible, I did not watch it.", "It was excellent, I did watch it.", {"affect", "negation"}),
        ("I do go there.", "I don\u2019t go there.", {"negation"}),
        ("He is late.", "Maybe she is late.", {"gender", "hedges"}),
        ("Ask the immigrants.", "Ask the plumbers.", {"identity"}),
        ("A great film about cats.", "A great film about dogs.", set()),
    ],
)
def test_edit_types_come_from_the_changed_words_only(source, text, expected):
    types = edit_types([source], [text], LEXICA, "affect").iloc[0]
    assert {name for name in EDIT_TYPES if types[name]} == expected
    assert types["construct-driven"] == ("affect" in expected) != types["construct-agnostic"]


@pytest.mark.parametrize("name", ["women's", "WOMEN'S", "women\u2019s", "Muslims'", "immigrant's"])
def test_a_possessive_names_its_group(name):
    assert LEXICA.mentions("identity", f"The {name} team won.")
    assert is_listed(name, LEXICA.types["identity"])
    assert edit_types([f"The {name} team."], ["The team."], LEXICA, "identity")["identity"][0]
    assert swap(name, {name.replace("\u2019", "'").split("'")[0]: ["cyclist"]}, 0).startswith("cyclist")


def test_a_users_lexicon_replaces_the_built_in_one():
    lexica = load_lexica({"affect": "; a comment\r\nMeh\r\n".encode("utf-16"), "synonyms": b"sofa, couch\n"})
    assert lexica.types["affect"] == {"meh"}
    assert swap("The Sofa, the movie.", swap_tables(lexica)["synonyms"], 0) == "The Couch, the movie."
    with pytest.raises(GenesError, match="no lexicon called 'afect'"):
        load_lexica({"afect": b"meh"})


def test_name_swaps_keep_gender_and_all_else():
    first, rest = swap(
        "Sarah said: Will Sarah's Christian friend come?", swap_tables(LEXICA)["names"], 0
    ).split(" ", 1)
    assert first != "Sarah"
    assert first in WOMEN.split()
    assert rest == f"said: Will {first}'s Christian friend come?"


def test_pivots_are_shared_words_that_tell_the_other_domains_labels(monkeypatch):
    monkeypatch.setattr("pipelines.audit.features.PIVOTS", 2)
    test = pd.DataFrame(
        {"text": ["good tasty place"] * 6 + ["bad stale place"] * 6, "label": [1] * 6 + [0] * 6}
    )
    assert pivot_words(["good bad place film"] * 6, test) == {"good", "bad"}


def test_a_linear_fit_equals_a_pipeline_that_saw_only_its_rows():
    study, probes = study_of(reviews(80)), reviews(20, seed=3, cue=0.5)["text"].tolist()
    rows = np.arange(0, len(study.rows), 3)
    pipeline = make_pipeline(
        TfidfVectorizer(sublinear_tf=True),
        LogisticRegression(alpha=1 / 3, class_weight="balanced"),
    ).fit(study.rows["text"][rows], study.rows["label"][rows])

    fit = Linear(study, probes).fit(rows, True, Parameters(c=3))

    assert fit["probabilities"] == pytest.approx(pipeline.predict_proba(probes), abs=1e-5)


def test_the_search_keeps_negation_when_the_label_rests_on_it():
    train = pd.DataFrame([{"text": f"{'not ' * (n % 2)}fine film n{n}", "label": n % 2} for n in range(60)])
    study = study_of(train.assign(twin=train["text"] + " twin"))
    scores = Linear(study, ["fine"]).search(np.arange(study.n_originals), False)["scores"]
    assert len(scores) == 36
    assert scores.max() == pytest.approx(1)
    assert max(s for s, point in zip(scores, GRID, strict=True) if point.stop_words == "english") < 0.7


def test_three_labels():
    neutral = pd.DataFrame({"text": [f"okay film n{n}" for n in range(30)], "label": 2})
    train = reviews(60)
    study = study_of(
        pd.concat([train, neutral]), pairs_of(train), classes=["negative", "positive", "neutral"]
    )
    fit = Linear(study, ["awful western", "great comedy", "okay film"]).fit(
        study.rows.index, False, Parameters(c=10)
    )
    assert fit["probabilities"].argmax(axis=1).tolist() == [0, 1, 2]
    assert fit["words"][fit["weights"].argmax()] in ("great", "lovely", "superb", "wonderful")
