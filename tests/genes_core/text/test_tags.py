from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core.text.slips import slips
from genes_core.text.tags import tags, without
from genes_core.text.words import condensed, lower_words

PIECES = [
    "soup",
    "Cold",
    " ",
    " ",
    ",",
    "#fail",
    "#SoBad",
    "👎",
    "👩‍👩‍👧",
    ":(",
    "@sam",
    "https://example.com/a#b",
    ".",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join)


def test_tags_are_read_as_words():
    text = "Slow #SoBad 👎🏽 :( https://example.com/a#b &#39;"
    assert list(tags(text).values()) == ["So Bad", "thumbs down sign", "sad face"]
    assert without(text, tags(text)) == "Slow https://example.com/a#b &#39;"
    assert without("so👎bad", [(2, 3)]) == "so bad"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(TEXTS)
def test_removing_tags_and_condensing_keep_every_word(text):
    assert not tags(without(text, tags(text)))
    assert lower_words(without(text, tags(text))) == lower_words(condensed(text)) == lower_words(text)


def test_links_and_runs_of_names_are_condensed():
    assert condensed("@a @b @c see https://example.com/x.") == "@a see [URL]."


def test_slips():
    assert [slips(t) for t in ("Said said team", "a awful day", "It is the.", "An hour at a university")] == [
        1,
        1,
        1,
        0,
    ]
