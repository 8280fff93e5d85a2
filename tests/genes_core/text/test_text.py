import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core.errors import GenesError
from genes_core.labels import Labels
from genes_core.text.edits import added_words, changes, removed_words, words_changed
from genes_core.text.plain import PlainText
from genes_core.text.words import MAX_PASSAGE_CHARACTERS, editable_words, passages

PIECES = ["the", "soup", "Was", "cold", "isn't", "naïve", "汉堡", "😀", "{x}", " @sam", "<mask>", "<br />"]
PIECES += ["https://example.com/a?b=1", "X1", ".", ",", "!", " ", " ", " ", "  ", "\n", "\t", "7"]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
quick = settings(max_examples=200, derandomize=True, deadline=None)


def can_spell(word):
    return word.isascii() and word not in "{}<"


def editable(text):
    return [text[start:end] for start, end in editable_words(text)]


def test_links_names_and_markup_are_not_editable():
    text = "@shop_help your <b>page</b> https://example.com/a_b?x=1 or example.org isn't &amp; [URL] ok #fail"
    assert editable(text) == ["your", "page", "or", "isn't", "ok"]


def test_words_keep_their_accents_whole():
    assert editable("crème nai\u0308ve 汉堡 b2b well-made") == ["crème", "nai\u0308ve", "well-made"]


def test_a_dot_in_a_link_ends_no_sentence():
    linked = "The soup at site.com/page.Html was cold."
    text = f"{linked} " + "We walked to the harbour and back.<br />" * 8
    assert [text[slice(*span)] for span in passages(text)][:2] == [
        linked,
        "We walked to the harbour and back.",
    ]


@quick
@given(st.lists(texts, max_size=12).map(" ".join))
def test_passages_hold_every_editable_word_once(text):
    inside = [
        (start + a, start + b) for start, end in passages(text) for a, b in editable_words(text[start:end])
    ]
    assert inside == editable_words(text)


def test_sentences_without_a_space_between_them_are_told_apart():
    text = "The soup was cold.We left at 9.30 with J.Doe in tow." * 8
    assert {text[slice(*span)] for span in passages(text)} == {
        "The soup was cold.",
        "We left at 9.30 with J.Doe in tow.",
    }


def test_a_masked_word_is_one_word():
    assert editable("a d@rned, d**ned h#ck") == ["a", "d@rned", "d**ned", "h#ck"]


def test_a_link_is_not_made_editable_by_cutting_it():
    assert passages("https://example.com/" + "some/word/" * 80) == []


@pytest.mark.parametrize("text", ["on and " * 500, "on,and," * 500, "on " + "😀" * 900 + " and"])
def test_a_text_without_sentences_is_still_divided(text):
    spans = passages(text)
    assert len(spans) > 1 and all(end - start <= MAX_PASSAGE_CHARACTERS for start, end in spans)


@quick
@given(texts)
def test_a_plain_text_can_be_spelt_and_restores_to_its_original(text):
    plain = PlainText(text, can_spell)
    assert plain.text.isascii() and not re.search(r"[\n\t{<@]|  ", plain.text)
    assert plain.restore(plain.text) == text


@quick
@given(texts, texts)
def test_a_replaced_word_changes_nothing_else(before, after):
    plain = PlainText(f"{before}\n\nawful  {after}", can_spell)
    assert plain.restore(plain.text.replace("awful", "lovely")) == f"{before}\n\nlovely  {after}"


@pytest.mark.parametrize(
    ("rewrite", "restored"),
    [
        ("The X1 was not cold. Really", "The 汉堡 was not cold.\n\nReally"),
        ("The X1 was cold. Not Really", "The 汉堡 was cold.\n\nNot Really"),
        ("The X1 cold. Really", "The 汉堡 cold.\n\nReally"),
        ("X1 was cold. Really!", "汉堡 was cold.\n\nReally!"),
        ("The soup was cold. Really", None),
        ("The X1 was X2. Really", None),
        ("The X1 X1 was cold. Really", None),
    ],
)
def test_insertions_deletions_and_placeholders(rewrite, restored):
    assert PlainText("The 汉堡 was cold.\n\nReally", can_spell).restore(rewrite) == restored


@quick
@given(texts, texts)
def test_changes_turn_the_source_into_the_rewrite(source, text):
    rebuilt = source
    for change in reversed(changes(source, text)):
        rebuilt = rebuilt[: change.start] + text[change.new_start : change.new_end] + rebuilt[change.end :]
    assert "".join(rebuilt.split()) == "".join(text.split())


def test_word_counts():
    source, text = "The soup was cold, so cold.", "the soup was not cold, so Lovely."
    assert (added_words(source, text), removed_words(source, text)) == (["not", "lovely"], ["cold"])
    assert words_changed(source, text) == 2


def test_labels_are_spelt_as_the_data_does():
    labels = Labels(["NEGATIVE", "POSITIVE"], "", {}, ["negative"])
    assert labels.name(labels.target(" Negative")) == "positive"
    mapped = Labels(["NEGATIVE", "POSITIVE"], "1", {"0": "negative", "1": "positive"})
    assert (mapped.name(mapped.target("0.0")), mapped.is_source("True")) == ("1", False)


def test_three_labels_need_a_target_and_unknown_labels_are_named():
    with pytest.raises(GenesError, match="--to"):
        Labels(["a", "b", "c"], "", {}).target("a")
    with pytest.raises(GenesError, match="'spam'"):
        Labels(["a", "b"], "", {}, ["spam"])
