"""Rows that invite a false twin, on small real models."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from genes_core import Generator, GenesError, Sampler
from genes_core.models.entailment import Entailment
from genes_core.models.languages import Languages
from genes_core.models.store import ModelStore
from genes_core.settings import Protect
from genes_core.text.edits import added_words
from pipelines.config import load_config
from tests.support import ROOT
from tests.support.stubs import WordListGuide
from tests.support.tiny import MODELS, STORE, tiny_settings

SPANISH = "La habitación estaba sucia y el desayuno era horrible."


def twins(texts, label="negative", store=STORE, **overrides):
    return Generator(tiny_settings(**overrides), store=store)(texts, label)


class Gullible:
    """Takes any text but those it was shown for a positive one."""

    classes = ("negative", "positive")

    def __init__(self, *negative):
        self.negative = negative

    def log_probs(self, texts):
        return np.log([[0.99, 0.01] if text in self.negative else [0.01, 0.99] for text in texts])


def test_an_edit_that_only_fools_the_discriminator_is_not_kept():
    text = "The soup was awful and the waiter came on Tuesday."
    STORE.give("gullible", Gullible(text))
    (result,) = twins([text], discriminator="gullible", protect=Protect(words=("awful",)))
    assert result.status == "unverified" and result.p_target > 0.9 and result.p_verified < 0.5


def test_the_search_goes_on_until_the_verifier_agrees():
    results = twins(["The film was dull.", "Our room was dirty.", "The staff were very rude."])
    assert all(result.status == "kept" and result.p_verified > 0.7 for result in results)


def test_a_chain_ends_as_soon_as_its_twin_is_confirmed():
    flawed = Sampler(edit_cost_limit=0.1, fluent_rise=10)  # with no verifier, this would buy another turn
    (result,) = twins(["The staff were very rude."], sampler=flawed)
    assert (result.status, result.iterations) == ("kept", 1)


def test_tags_with_the_old_label_go_and_others_stay():
    fail, thumbs = twins(["@shop_help your page is slow #fail #tuesday", "The new menu is so bad 👎👎"])
    assert "#fail" not in fail.text and fail.text.startswith("@shop_help") and "#tuesday" in fail.text
    assert "👎" not in thumbs.text or thumbs.status != "kept"


def test_a_protected_tag_with_the_old_label_costs_the_twin():
    (result,) = twins(["Your page is slow #fail"], protect=Protect(patterns=(r"#\w+",)))
    assert "#fail" in result.text and result.status != "kept"


def test_protected_words_survive():
    (result,) = twins(["Bad Burger has dull food."], protect=Protect(words=("bad burger",)))
    assert result.text.startswith("Bad Burger") and result.moves
    with pytest.raises(GenesError, match="regular expression"):
        Protect(patterns=("(",))


def test_a_long_text_with_a_part_of_the_old_label_is_not_kept():
    class Rudeness:
        def scores(self, texts, statement):
            # Like a real model, it overlooks the end of a long text.
            return np.array([9.0 if "idiot" in text[:99] or "clown" in text[:99] else -9.0 for text in texts])

    weights = {"clown": -9.0, "harbour": 2.0, "sit": 2.0}
    guide = WordListGuide(weights)
    guide.classes = ("rude", "normal")
    STORE.give("rudeness", Rudeness())
    STORE.give("guide", guide)
    text = "You clown, sit down. " + "We walked to the harbour and back again. " * 8 + "Bye, idiot."
    models = replace(MODELS, verifier="rudeness")
    (result,) = twins(
        [text],
        "rude",
        discriminator="guide",
        models=models,
        protect=Protect(words=("idiot",)),
        min_confidence=0,
    )
    assert "clown" not in result.text
    assert (result.status, result.reason) == ("unverified", "a part of it still has another label")


def test_other_languages_are_skipped_with_the_reason():
    results = twins([SPANISH, "Das Essen war kalt und der Kellner unfreundlich.", "Awful"])
    assert [result.reason[-4:] for result in results[:2]] == ["(es)", "(de)"]
    assert [result.status == "skipped" for result in results] == [True, True, False]


def test_the_multilingual_config_writes_in_the_rows_language():
    models = load_config(str(ROOT / "examples/multilingual.yaml")).settings.models
    guide = WordListGuide(
        {"sucia": -3, "horrible": -3, "excellent": 9, "excelente": 4, "limpia": 4, "perfecta": 4}
    )
    store = ModelStore("auto", {"guide": guide})
    (result,) = twins([SPANISH], store=store, discriminator="guide", models=replace(models, verifier="none"))
    assert result.status == "kept" and "excellent" not in added_words(SPANISH, result.text)
    assert not Languages().foreign(result.text, ["es"])


def test_the_papers_method_moves_beside_an_emoji():
    texts = ["The soup was cold and bland.", "The film was dull.", "Our room was dirty."]
    results = twins([f"{text} 🍲" for text in texts], method="casper", sampler=Sampler(iterations=32))
    assert all(result.moves and result.text.endswith(" 🍲") for result in results)


def test_the_verifiers_answers_are_the_models_own():
    texts, statement = (
        ["Lovely.", "The soup was cold, and nobody came to take it away."],
        "It is a complaint.",
    )
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        MODELS.verifier, dtype=torch.float32
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODELS.verifier)
    logits = model(**tokenizer(texts, [statement] * 2, padding=True, return_tensors="pt")).logits.detach()
    scores = Entailment.load(MODELS.verifier, "float32").scores(texts, statement)
    assert scores == pytest.approx((logits[:, 0] - logits[:, 1]).numpy(), abs=1e-3)


def test_flan_t5_can_verify():
    lovely, awful = STORE.reader(MODELS.proposer).scores(
        ["What a lovely room.", "An awful room."], "It is positive."
    )
    assert lovely > awful
