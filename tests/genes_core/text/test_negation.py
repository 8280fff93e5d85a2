import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core.text.edits import added_words, removed_words
from genes_core.text.negation import affirmations, is_negator, negations, scope
from genes_core.text.words import PROTECTED, editable_words, lower_words

WORDS = [
    "I",
    "it's",
    "was",
    "Is",
    "not",
    "can't",
    "DON'T",
    "never",
    "loved",
    "but",
    "soup,",
    "@is",
    "é",
    "\n",
]
sentences = st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join)


def edited(edit, text):
    return [new for _, new in edit(text, editable_words(text))]


@pytest.mark.parametrize(
    ("text", "negated"),
    [
        ("The soup was lovely.", ["The soup was not lovely.", "The soup wasn't lovely."]),
        ("I love it.", ["I don't love it."]),
        ("We enjoyed it.", ["We never enjoyed it."]),
        ("It\u2019s fine.", ["It\u2019s not fine."]),
        ("YOU CAN EAT", ["YOU CAN'T EAT"]),
        ("It was not good.", []),
        ("So it was.", []),
    ],
)
def test_a_sentence_gains_a_negation(text, negated):
    assert edited(negations, text) == negated


@pytest.mark.parametrize(
    ("text", "affirmed"),
    [
        ("It was not good.", ["It was good."]),
        ("I don't like it.", ["I like it."]),
        ("Don't go.", ["Do go."]),
        (
            "It won\u2019t last, and I cannot say.",
            ["It will last, and I cannot say.", "It won\u2019t last, and I can say."],
        ),
        ("Not good.", []),
    ],
)
def test_a_sentence_loses_a_negation(text, affirmed):
    assert edited(affirmations, text) == affirmed


@pytest.mark.parametrize(
    ("text", "covered"), [("not very good, just dull", 2), ("not good but cheap", 1), ("not a b c d e", 4)]
)
def test_a_negation_covers_a_few_words_of_its_clause(text, covered):
    assert scope(text, editable_words(text), 0) == range(1, 1 + covered)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(sentences)
def test_an_edit_changes_one_word_and_one_negation(text):
    def count(text):
        return sum(map(is_negator, lower_words(text)))

    for edit, step in ((negations, 1), (affirmations, -1)):
        for new in edited(edit, text):
            assert max(len(added_words(text, new)), len(removed_words(text, new))) == 1
            assert count(new) == count(text) + step
            assert PROTECTED.findall(new) == PROTECTED.findall(text)
