"""How the words of long texts lean, on stub models."""

import pytest

from genes_core import Sampler
from genes_core.guides.sentence_steering import SentenceSteering
from genes_core.guides.vocabulary import Vocabulary
from genes_core.word_counts import WordCounts
from tests.support.stubs import EvenFiller, source, steering

SENTENCES = SentenceSteering(steering(), Sampler())


def test_only_words_that_judge_may_go():
    state = source("The soup was awful")
    assert SENTENCES.fixed_words(state).tolist() == [True, True, True, False]
    assert SENTENCES.blame([state])[0].argmax() == 3


def test_a_name_has_no_vote():
    assert not SENTENCES.votes_against(source("We met Ann Dull there")).any()
    assert SENTENCES.votes_against(source("We met dull Ann there")).any()


def test_a_negation_takes_over_the_words_it_covers():
    _, _, negation, praise = SENTENCES.leanings("It was not lovely", 1)
    assert negation == -SENTENCES.leanings("lovely", 1)[0] and praise == 0


def test_only_sentences_of_the_old_label_need_an_edit():
    assert SENTENCES.needs_edit("It was awful", 1, -4) and not SENTENCES.needs_edit("We walked home", 1, 0)


def test_words_that_the_targets_texts_lack_get_little_tilt():
    def leanings(counts):
        vocabulary = Vocabulary(steering(), EvenFiller.strings, WordCounts(counts), 1)
        return dict(
            zip(EvenFiller.words, vocabulary.lexicon(EvenFiller.words, Sampler()).leanings, strict=True)
        )

    held, free = leanings({"soup": [500, 500], "lovely": [0, 50], "dull": [50, 0]}), leanings({})
    assert held["superb"] == pytest.approx(Sampler().unused_leaning)
    assert held["superb"] < free["superb"] and held["superb"] < held["lovely"]
