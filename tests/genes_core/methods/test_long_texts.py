"""How the sentences of long texts are edited, on small real models."""

import re

from genes_core import Generator
from genes_core.text.edits import removed_words
from tests.support.tiny import MODELS, STORE, UNVERIFIED, tiny_settings

NEUTRAL = "On Monday we walked to the harbour and back. " * 4


def twins(texts, label, **overrides):
    return Generator(tiny_settings(**{"models": UNVERIFIED} | overrides), store=STORE)(texts, label)


def test_every_sentence_of_the_old_label_is_edited():
    text = f"The room was horrible. {NEUTRAL}The food was terrible. {NEUTRAL}The staff were awful."
    (result,) = twins([text], "negative", models=MODELS)
    assert result.text.count(NEUTRAL) == 2 and not re.search("horrible|terrible|awful", result.text)


def test_long_texts_leave_the_short_ones_of_their_block_as_they_were():
    short = [
        "The soup was cold and bland.",
        "The film was dull.",
        "Our room was dirty.",
        "The staff were very rude.",
    ]
    assert twins([*short, f"The room was horrible. {NEUTRAL * 2}"], "negative")[:-1] == twins(
        short, "negative"
    )


def test_names_and_neutral_words_stay():
    text = f"The film by Grace Bliss has a wonderful ending. {NEUTRAL * 2}The book is superb."
    results = twins([text], "positive", variants=4)
    removed = {word for result in results for word in removed_words(text, result.text)}
    assert removed & {"wonderful", "superb"}
    assert not removed & {"grace", "bliss", "the", "by", "monday"}


def test_sentences_gain_and_lose_negations():
    (lost,) = twins([f"The room was not good. {NEUTRAL * 2}"], "negative")
    assert lost.text.startswith("The room was good.")
    gained = twins([f"The room was lovely. {NEUTRAL * 2}"], "positive", variants=4)
    assert any(re.match("The room was( not|n't) lovely", result.text) for result in gained)
