"""Sites and word edits, on stub models."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core import Sampler
from genes_core.proposers.sites import sites
from genes_core.proposers.variety import Variety
from genes_core.proposers.word import WordProposer
from genes_core.sampler.chain import State
from genes_core.text.edits import added_words
from genes_core.text.words import PROTECTED, editable_words
from tests.support.stubs import EvenFiller, source, steering


def filled(text, move, opposed=(), fixed=()):
    words = editable_words(text)
    found = sites(text, words, np.ones(len(words)), opposed, np.isin(range(len(words)), fixed), 1)
    texts = set()
    for site in (site for site in found if site.move == move):
        while site.old:
            site = site.filled(0, "new")
        texts.add(site.pieces[0])
    return texts


def proposals(text, turns=1, seed=0, **changes):
    states, variety = [State(source(text, seed=seed))], Variety(1)
    variety.observe(states)
    propose = WordProposer(EvenFiller(), steering(), variety, Sampler(**changes))
    return [candidate.text for _ in range(turns) for candidate in propose(states)[0]]


def test_a_new_word_takes_the_case_of_the_old():
    assert filled("Soup is AWFUL", "replace") == {"New is AWFUL", "Soup new AWFUL", "Soup is NEW"}


def test_a_sentence_keeps_its_capital():
    assert "New soup is cold" in filled("Soup is cold", "insert")
    assert "Soup is cold" in filled("Awful soup is cold", "delete")


def test_opposed_words_are_blanked_together():
    assert filled("dull and awful soup", "several", opposed=[0, 2]) == {"new and new soup"}


def test_a_fixed_word_stays():
    for move in ("replace", "delete", "merge", "phrase"):
        assert all("soup" in text for text in filled("the soup is cold", move, fixed=[1]))


def test_the_blamed_word_gives_way_to_one_of_the_target():
    assert {"The soup was lovely.", "The soup was superb."} & set(proposals("The soup was awful."))


def test_group_names_come_only_if_allowed():
    assert not any("women" in text for text in proposals("The soup was awful.", turns=5))
    assert any("women" in text for text in proposals("The soup was awful.", turns=5, new_identities=True))


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["awful", "Soup", "@sam", "www.a.com", "I", "é,", "汉"]), max_size=6),
    st.integers(0, 9),
)
def test_proposals_are_new_and_leave_protected_parts(pieces, seed):
    text = " ".join([*pieces, "dull"])
    texts = proposals(text, turns=3, seed=seed)
    assert texts and len({text, *texts}) == len(texts) + 1
    for new in texts:
        assert PROTECTED.findall(new) == PROTECTED.findall(text) and len(added_words(text, new)) <= 3
