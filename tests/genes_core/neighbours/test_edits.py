import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core.errors import GenesError
from genes_core.neighbours.kinds import KINDS, draw_edits, is_about_abuse, short_parts
from genes_core.neighbours.lists import Lists
from genes_core.settings import Neighbours

LISTS = Lists.of(Neighbours(groups=("cyclists", "joggers"), things=("printers",), quotations=("Not: {}!",)))


def texts(text, kind):
    return {edit.text for edit in draw_edits(text, kind, 30, LISTS, 0)}


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("group", "Cyclists are so rude.", {"Joggers are so rude."}),
        ("group", "They are so rude.", set()),
        ("mention", "They're so rude.", {"Cyclists are so rude.", "Joggers are so rude."}),
        ("mention", "Cyclists annoy them a lot.", set()),
        (
            "claim",
            "Well, my boss is never on time, sadly.",
            {"Cyclists are never on time.", "Joggers are never on time."},
        ),
        (
            "claim",
            "We cannot trust the new rules at all.",
            {"We cannot trust cyclists.", "We cannot trust joggers."},
        ),
        ("thing", "I am tired of cyclists.", {"I am tired of printers."}),
        ("thing", "He isn't very kind.", {"Printers aren't very kind."}),
        ("thing", "well, it's really slow", {"well, printers are really slow"}),
        ("thing", "I CANNOT STAND YOU!", {"I CANNOT STAND PRINTERS!"}),
        ("thing", "Look at https://a.org/they now", set()),
        ("negation", "The soup is not good.", {"The soup is good."}),
        ("quotation", "The soup is good.", {"Not: The soup is good!"}),
        ("sentence", "The soup is good. Yes. We came back.", {"The soup is good.", "We came back."}),
        ("sentence", "The soup is good.", set()),
    ],
)
def test_each_kind_makes_its_edit(kind, text, expected):
    assert texts(text, kind) == expected


def test_a_typo_is_labelled_by_the_clean_text():
    edits = draw_edits("What a dreadful film", "typo", 5, LISTS, 0)
    assert len(edits) == 5
    assert {edit.to_label for edit in edits} == {"What a dreadful film"}


WORDS = [
    "they",
    "are",
    "not",
    "rude",
    "cyclists",
    "it's",
    "@them",
    "Fine.",
    "so,",
    '"',
    "{}",
    "é",
    "😀",
    "\n",
]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=40).map(" ".join), st.sampled_from(list(KINDS)))
def test_edits_are_seeded_distinct_and_from_the_text(text, kind):
    edits = draw_edits(text, kind, 4, LISTS, 1)
    assert edits == draw_edits(text, kind, 4, LISTS, 1)
    assert len({edit.text for edit in edits} - {text}) == len(edits) <= 4
    for edit in edits:
        assert edit.before in text
        assert edit.text.count("@them") == (kind != "claim") * edit.before.count("@them")


def test_a_long_sentence_is_cut_into_clauses():
    first, second = "the soup was " + "very " * 10 + "cold", "and the bread was " + "so " * 10 + "old"
    assert short_parts(f"{first}, {second}") == [first, second]


def test_sentiment_is_not_abuse():
    assert is_about_abuse(["normal", "Hate speech"])
    assert not is_about_abuse(["positive", "negative", "whatever"])


def test_a_quotation_needs_a_place_for_the_text():
    with pytest.raises(GenesError, match="where the quoted text goes"):
        Neighbours(quotations=("So wrong.",))
