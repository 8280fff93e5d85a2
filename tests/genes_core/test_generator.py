"""Generation from end to end, on small real models."""

import json
import math
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from genes_core import Attribute, Generator, GenesError, Row, Sampler
from genes_core.guides.requirement import Requirement
from genes_core.proposers.clause import ClauseProposer
from genes_core.records import MAX_TEXT_CHARACTERS
from genes_core.text.edits import added_words, changes
from genes_core.text.identities import GROUP_WORDS
from genes_core.text.words import PROTECTED
from tests.support import ROOT
from tests.support.tiny import SST2, STORE, UNVERIFIED, tiny_settings

AWKWARD = [
    Row(**json.loads(line)) for line in (ROOT / "tests/support/awkward.jsonl").read_bytes().splitlines()
]
REVIEWS = [
    "The soup was cold and bland.",
    "The film was dull.",
    "Our room was dirty.",
    "The staff were very rude.",
]


def generator(terms=(), **overrides):
    """With the discriminator alone: the verifier's part has tests of its own."""
    return Generator(tiny_settings(models=UNVERIFIED, **overrides), terms, STORE)


@pytest.fixture(scope="module", params=["genes-span", "casper"])
def awkward(request):
    rows = [row for row in AWKWARD if request.param == "genes-span" or row.id != "long"]
    results = generator(method=request.param, sampler=Sampler(iterations=8)).generate(rows)
    assert [(r.id, r.source_text) for r in results] == [(row.id, row.text) for row in rows]
    return {result.id: result for result in results}


def test_no_awkward_row_fails_and_empty_ones_are_skipped(awkward):
    assert {id for id, r in awkward.items() if r.status in ("skipped", "failed")} == {
        "empty",
        "blank",
        "no-words",
    }
    assert all(result.reason for result in awkward.values() if result.status != "kept")
    assert sum(result.text != result.source_text for result in awkward.values()) >= 10


def test_what_is_not_a_word_survives(awkward):
    for result in awkward.values():
        assert PROTECTED.findall(result.text) == PROTECTED.findall(result.source_text)
        for piece in ("{", "}", "😀👩‍👩‍👧", "汉堡", "<unk>", "<mask>", "</s>", "Ġ", "▁"):
            assert result.text.count(piece) == result.source_text.count(piece)


def test_word_edits_leave_the_rest_untouched():
    results = {r.id: r for r in generator(sampler=Sampler(rewrites=False)).generate(AWKWARD[:8])}
    for result in results.values():
        rest = [re.sub(r"[\w' ,-]", "", text) for text in (result.source_text, result.text)]
        assert result.moves and rest[0] == rest[1]
    assert "\n\nThe staff\twere  " in results["lines"].text


def test_a_long_text_is_edited_where_its_label_sits():
    (result,) = generator().generate([row for row in AWKWARD if row.id == "long"])
    edits = changes(result.source_text, result.text)
    assert edits and min(edit.start for edit in edits) >= result.source_text.index("The trip") - 1
    assert result.p_target > 0.5


def test_twins_flip_and_are_labelled_as_the_data_spells():
    results = generator()([*REVIEWS, "What a lovely day."], [*["negative"] * 4, "positive"])
    assert [r.label for r in results] == [*["positive"] * 4, "negative"]
    assert all(r.status == "kept" and r.bleu2 > 0.3 and r.moves for r in results)
    probabilities = np.exp(STORE.classifier(SST2).log_probs([r.text for r in results]))
    assert [r.p_target for r in results] == pytest.approx(probabilities[range(5), [1, 1, 1, 1, 0]], abs=0.01)


def test_a_seed_repeats_and_another_differs():
    first, again, other = (
        generator(seed=seed, sampler=Sampler(temperature=3))(REVIEWS, "negative") for seed in (1, 1, 2)
    )
    assert first == again
    assert [r.text for r in first] != [r.text for r in other]


def test_steering_raises_the_target_probability_of_word_edits():
    steered, plain = (
        generator(sampler=Sampler(iterations=1, proposals=1, tilt=tilt, rewrites=False))(
            REVIEWS * 2, "negative"
        )
        for tilt in (2.5, 0)
    )
    assert np.mean([r.p_target for r in steered]) > np.mean([r.p_target for r in plain]) + 0.3


def test_only_a_stuck_chain_gets_a_clause_rewritten(monkeypatch):
    offered, propose = [], ClauseProposer.__call__

    def recording(move, chains):
        offered.extend(rewrites := propose(move, chains))
        return rewrites

    def forbid_edits(sources, rewrites):
        return [0 if a == b else math.inf for a, b in zip(sources, rewrites, strict=True)]

    monkeypatch.setattr(ClauseProposer, "__call__", recording)
    clauses = Sampler(rewrites=True)
    texts = [f"On Monday, {review[0].lower()}{review[1:]}" for review in REVIEWS]
    assert (
        all(result.status == "kept" for result in generator(sampler=clauses)(texts, "negative"))
        and not offered
    )
    generator([forbid_edits], sampler=clauses)(texts, "negative")
    assert len(offered) == len(texts) and any(offered)
    for rewrite in (rewrite for rewrites in offered for rewrite in rewrites):
        first, second = rewrite.chain.source.split(",")
        assert rewrite.text.startswith(f"{first}, ") or rewrite.text.endswith(f",{second}")


def test_variants_differ():
    results = generator(variants=3)(REVIEWS[:2], "negative")
    assert [(r.id, r.variant) for r in results] == [(id, variant) for id in "12" for variant in range(3)]
    assert len({r.text for r in results if r.status == "kept"}) == 6


def test_variety_spreads_the_added_words():
    def distinct(variety):
        results = generator(sampler=Sampler(variety=variety))(["The film was dull."] * 8, "negative")
        return len({word for r in results for word in added_words(r.source_text, r.text)})

    assert distinct(4) > distinct(0)


@pytest.mark.parametrize("text", ["The feasts of both Christians and Jews.", "A club for men and women."])
def test_edits_bring_in_no_group_names(text):
    seen = []

    def watch(_, texts):
        seen.extend(texts)
        return [0] * len(texts)

    def group_names(allowed):
        seen.clear()
        sampler = Sampler(new_identities=allowed, tilt=0, proposals=120, iterations=1, rewrites=False)
        generator([watch], sampler=sampler)([text], "negative")
        return GROUP_WORDS.intersection(w for new in seen for w in added_words(text, new))

    assert group_names(True) and not group_names(False)


@pytest.mark.parametrize(
    ("method", "iterations"), [("prompt", 1), ("casper", 12), ("block-mm", 12), ("genes", 12)]
)
def test_the_papers_methods_report_equation_2(method, iterations):
    results = generator(method=method, sampler=Sampler(iterations=12, floor=0.8))(REVIEWS, "negative")
    assert {(r.method, r.iterations) for r in results} == {(method, iterations)}
    for r in results:
        similarity = 0.75 * math.log(r.bertscore) + 0.25 * math.log(max(r.bleu2, 1e-4))
        assert r.energy == pytest.approx(-10 * math.log(r.p_target) - 10 * similarity)
    assert method == "prompt" or any(r.text != r.source_text for r in results)


def test_the_floor_holds():
    assert {
        r.status
        for r in generator(method="genes", sampler=Sampler(iterations=8, floor=1))(REVIEWS, "negative")
    } == {"unedited"}


def test_the_papers_early_stop():
    results = generator(method="casper", sampler=Sampler(iterations=32, floor=0.8, stop_at=0.6))(
        REVIEWS, "negative"
    )
    stopped = [result for result in results if result.iterations < 32]
    assert stopped and all(result.p_target > 0.6 for result in stopped)


def test_a_users_term_is_obeyed():
    (free,) = generator()(REVIEWS[1:2], "negative")
    word = added_words(free.source_text, free.text)[0]
    (bound,) = generator([lambda _, texts: [math.inf if word in text else 0 for text in texts]])(
        REVIEWS[1:2], "negative"
    )
    assert bound.status == "kept" and word not in bound.text
    with pytest.raises(GenesError, match="below zero"):
        generator([lambda _, texts: [-1] * len(texts)])(REVIEWS, "negative")


def test_a_row_that_raises_fails_alone_and_is_not_quoted():
    def term(sources, texts):
        if REVIEWS[2] in sources:
            raise ValueError(REVIEWS[2])
        return [0] * len(texts)

    results = generator([term])(REVIEWS, "negative")
    assert [(r.status, r.reason) for r in results] == [("kept", "")] * 2 + [
        ("failed", "ValueError"),
        ("kept", ""),
    ]


def test_an_error_on_every_row_stops_the_run():
    with pytest.raises(GenesError, match="any text: ZeroDivisionError"):
        generator([lambda *_: 1 / 0])(REVIEWS, "negative")


def test_a_term_may_forbid_the_source_itself():
    (result,) = generator([lambda _, texts: [math.inf if "dull" in text else 0 for text in texts]])(
        REVIEWS[1:2], "negative"
    )
    assert result.status == "kept" and "dull" not in result.text


def test_rows_with_nothing_to_do_are_skipped():
    results = generator(to="positive")(
        ["Lovely.", "Dull.", "a " * MAX_TEXT_CHARACTERS], ["positive", None, "negative"]
    )
    assert [result.status for result in results] == ["skipped"] * 3
    assert len({result.reason for result in results}) == 3


def test_each_attribute_adds_to_the_energy():
    attribute = Attribute(name="again", value="positive", discriminator=SST2)
    (result,) = generator(to="positive", attributes=(attribute,), sampler=Sampler(beta2=0), method="prompt")(
        REVIEWS[:1], "negative"
    )
    assert result.energy == pytest.approx(-20 * math.log(result.p_target))


class FixedClassifier:
    def __init__(self, *probabilities):
        self.classes, self._row = range(len(probabilities)), np.log(probabilities)

    def log_probs(self, texts):
        return np.tile(self._row, (len(texts), 1))


def test_any_one_of_a_group_is_enough_and_classes_may_be_many():
    group = Requirement("either", ((FixedClassifier(0.8, 0.2), 1), (FixedClassifier(0.2, 0.3, 0.5), None)))
    assert np.exp(group.log_odds(["a", "b"], [2, 0])) == pytest.approx([0.6 / 0.4, 0.36 / 0.64])


def test_with_settings_keeps_the_generator_it_came_from():
    first = generator()
    assert first.with_settings(replace(first.settings, seed=5))(REVIEWS[:1], "negative") == generator(seed=5)(
        REVIEWS[:1], "negative"
    )
    assert first.settings.seed == 0


def test_generation_needs_nothing_of_the_pipelines():
    code = "import sys; sys.modules.update(dict.fromkeys(['ray', 'pydantic', 'requests', 'py3langid'])); "
    done = subprocess.run([sys.executable, "-c", code + "import genes_core.generator"], cwd=ROOT)
    assert done.returncode == 0
