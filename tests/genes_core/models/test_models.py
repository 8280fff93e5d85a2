"""The model wrappers, against stock library calls on small real models."""

import numpy as np
import pytest
import torch
from bert_score import BERTScorer
from transformers import AutoModelForSequenceClassification, AutoTokenizer, BartConfig, GPT2Config

from genes_core.errors import GenesError
from genes_core.guides.gradient import GradientSaliency
from genes_core.measures.bertscore import bertscores
from genes_core.models.batching import Batcher
from genes_core.models.classifier import Classifier
from genes_core.models.encoder import floor_for
from genes_core.models.filler import Filler, Template
from genes_core.models.language_model import EDIT_REACH
from genes_core.models.loading import choose_precision, for_inference
from genes_core.models.rewriter import Decoding, Request, banned_tokens
from genes_core.models.store import ModelStore
from tests.support.tiny import MODELS, SST2

SOURCES = [
    "The soup was cold.",
    "A cat sat on a mat",
    " We waited an hour, and nobody came to take our order 😀 ",
]
REWRITES = ["The soup was wonderful.", "This is a cat", "We waited a minute, and somebody came."]
EXACT, INT8 = ModelStore("float32"), ModelStore("int8")
on_cpu = pytest.mark.skipif(choose_precision("auto") != "int8", reason="int8 is for CPUs with AVX2")


def our_bertscore(store, sources, texts):
    encoder = store.encoder(MODELS.encoder)
    return bertscores(encoder.embed(sources), encoder.embed(texts))


def figures(store, sources, texts):
    return (
        store.classifier(SST2).log_probs(texts),
        [surprise.mean for surprise in store.language_model(MODELS.fluency).surprise(texts)],
        our_bertscore(store, sources, texts),
    )


def test_bertscore_matches_the_package():
    scorer = BERTScorer(model_type=MODELS.encoder, num_layers=5)
    scorer._tokenizer = AutoTokenizer.from_pretrained(MODELS.encoder, add_prefix_space=True)
    theirs = scorer.score(REWRITES, SOURCES)[2].tolist()
    assert our_bertscore(EXACT, SOURCES, REWRITES) == pytest.approx(theirs, abs=1e-4)
    assert our_bertscore(EXACT, ["Some words"], [" "]) == [0]


def test_the_floor_is_converted_between_encoders():
    assert floor_for(24, 0.875) == pytest.approx(0.875)
    assert floor_for(12, 0.875) == pytest.approx(0.863, abs=5e-4)


@pytest.mark.parametrize(("store", "tolerance"), [(EXACT, 1e-4), pytest.param(INT8, 0.05, marks=on_cpu)])
def test_scores_do_not_depend_on_padding(store, tolerance):
    for beside_longer, alone in zip(
        figures(store, SOURCES, REWRITES), figures(store, SOURCES[:1], REWRITES[:1]), strict=True
    ):
        assert beside_longer[0] == pytest.approx(alone[0], abs=tolerance)


@on_cpu
def test_int8_stays_close_to_float32():
    rough, exact = (figures(store, SOURCES, REWRITES) for store in (INT8, EXACT))
    assert np.exp(rough[0]) == pytest.approx(np.exp(exact[0]), abs=0.03)
    assert rough[1] == pytest.approx(exact[1], abs=0.2)
    assert rough[2] == pytest.approx(exact[2], abs=0.004)
    slopes = [
        store.classifier(SST2).gradients(SOURCES[:1], [1])[0].slopes.flatten() for store in (INT8, EXACT)
    ]
    assert torch.cosine_similarity(*slopes, dim=0) > 0.9


def test_surprise_matches_transformers():
    model, texts = EXACT.language_model(MODELS.fluency), [SOURCES[0], REWRITES[0], "The soup", SOURCES[0]]
    for text, ours in zip(texts, model.surprise(texts), strict=True):
        ids = torch.tensor([model.tokenizer.encode(text)], device=model.model.device)
        ids = torch.nn.functional.pad(ids, (1, 0), value=model.tokenizer.bos_token_id)
        assert ours.mean == pytest.approx(float(model.model(input_ids=ids, labels=ids).loss), abs=1e-3)


@pytest.mark.parametrize("lead", ["", "We walked to the harbour and back. " * 70], ids=["short", "windows"])
@pytest.mark.parametrize("words", ["very warm", "warm", "cold", ""])
def test_an_edit_is_read_anew_only_as_far_as_it_reaches(lead, words):
    model, text = (
        EXACT.language_model(MODELS.fluency),
        "{}The soup was {} and so we sent it back to the old cook.",
    )
    before, exact = model.surprise([text.format(lead, "cold"), text.format(lead, words)])
    (near,) = model.surprise([text.format(lead, words)], [before])
    beyond = len(model.tokenizer.encode(" and so we sent it back to the old cook.")) - EDIT_REACH
    assert near.tokens == exact.tokens and len(near.losses) == len(exact.losses)
    assert near.losses[-beyond:] == before.losses[-beyond:]
    if not lead:  # a long text's windows move with its length
        assert near.losses[:-beyond] == pytest.approx(exact.losses[:-beyond], abs=1e-3)
    assert near.mean == pytest.approx(exact.mean, abs=0.15)


def test_the_filler_reads_its_primer_and_the_words_near_a_blank():
    filler, near = (
        Filler(EXACT.encoder(MODELS.encoder)),
        " that day, when we all went there by bus, the soup was ",
    )
    plain, far, primed = filler.fits(
        [
            Template((f"Monday came, and{near}", "."), [False]),
            Template((f"Awful, vile, and{near}", "."), [False]),
            Template((f"Monday came, and{near}", "."), [False], "Awful, vile. "),
        ]
    )
    assert torch.allclose(plain, far, atol=1e-3)
    assert primed[filler.numbers["disgusting"]] > plain[filler.numbers["disgusting"]] + 0.5


def test_the_end_of_a_long_text_counts():
    filler = "We walked to the harbour and back. " * 70
    good, bad = EXACT.classifier(SST2).log_probs(
        [f"{filler}It was wonderful.", f"{filler}It was a miserable waste."]
    )
    assert good[1] > bad[1] + 0.1
    assert len(EXACT.encoder(MODELS.encoder).embed([filler])[0]) > 512


def test_special_tokens_in_a_text_are_plain_text():
    encoder = EXACT.encoder(MODELS.encoder)
    assert set(encoder.tokens(["a <mask> and </s>"])[0]).isdisjoint(encoder.tokenizer.all_special_ids)
    filler = Filler(encoder)
    fits = filler.fits([Template(("It printed <mask>, so I drank a cup of ", "."), [False])])
    assert len(fits) == 1 and filler.words[fits[0].argmax()] in ("coffee", "tea")


@pytest.mark.parametrize(
    "config",
    [
        GPT2Config(n_layer=1, n_embd=24, n_head=2, vocab_size=50265),
        BartConfig(d_model=32, encoder_layers=1, decoder_layers=1, num_labels=3),
    ],
    ids=["gpt2", "bart"],
)
def test_other_architectures_give_gradients_and_ignore_padding(config):
    tokenizer = EXACT.encoder(MODELS.encoder).tokenizer
    model = for_inference(AutoModelForSequenceClassification.from_config(config), tokenizer, "float32")
    classifier = Classifier(model, tokenizer)
    assert classifier.log_probs(SOURCES)[0] == pytest.approx(classifier.log_probs(SOURCES[:1])[0], abs=1e-4)
    assert all(gradient.sizes.max() > 0 for gradient in classifier.gradients(SOURCES, [1, 0, 1]))


def test_a_bare_language_model_is_no_discriminator():
    with pytest.raises(GenesError, match="not a classifier"):
        EXACT.classifier(MODELS.base)


def test_a_batch_halves_when_memory_runs_out_and_loses_no_row():
    def run(batch):
        if len(batch) > 3:
            raise torch.OutOfMemoryError
        return [index * 10 for index in batch]

    assert Batcher(torch.device("cpu")).map(run, [5, 9, 2] * 7) == [index * 10 for index in range(21)]


def ask(text):
    return f'Rewrite "{text}" so that it is positive.'


def requests(texts, costs=None):
    rewriter = EXACT.rewriter(MODELS.proposer)
    return [Request(prompt, costs) for prompt in rewriter.encode([ask(text) for text in texts])]


@pytest.fixture(scope="module")
def costs_of_negative_tokens():
    return (
        -GradientSaliency(EXACT.classifier(SST2), EXACT.rewriter(MODELS.proposer).strings).lexicon(1).leanings
    )


def test_the_decoder_matches_transformers():
    rewriter = EXACT.rewriter(MODELS.proposer)
    drafts = [rewriter.tokens(text) for text in REWRITES]
    for source, draft, ours in zip(
        SOURCES, drafts, rewriter.log_probs(requests(SOURCES), drafts, Decoding(1, 0)), strict=True
    ):
        prompt, labels = (
            torch.tensor([ids], device=rewriter.model.device) for ids in (rewriter.tokens(ask(source)), draft)
        )
        logits = rewriter.model(input_ids=prompt, labels=labels).logits[0]
        logits[:, banned_tokens(rewriter.tokenizer, logits.shape[1])] = -torch.inf
        assert ours == pytest.approx(float(logits.log_softmax(1)[range(len(draft)), draft].sum()), abs=1e-3)


def test_a_steered_draft_has_the_probability_that_the_way_back_would_give_it(costs_of_negative_tokens):
    rewriter, decoding, rng = EXACT.rewriter(MODELS.proposer), Decoding(0.8, 0.1), np.random.default_rng(0)
    asked, uniforms = (
        requests(SOURCES, costs_of_negative_tokens),
        [rng.random(shape) for shape in [(4, 24), (3, 30), (5, 40)]],
    )
    drawn = rewriter.sample(asked, uniforms, decoding)
    pairs = [
        (request, draft) for request, drafts in zip(asked, drawn, strict=True) for draft in drafts if draft
    ]
    rescored = rewriter.log_probs(
        [request for request, _ in pairs], [draft.tokens for _, draft in pairs], decoding
    )
    assert len(pairs) >= 6 and rescored == pytest.approx([draft.log_prob for _, draft in pairs], abs=0.01)
    alone = rewriter.sample(asked[:1], uniforms[:1], decoding)[0]
    assert [draft and draft.tokens for draft in alone] == [draft and draft.tokens for draft in drawn[0]]


def test_steering_raises_the_target_probability_of_real_drafts(costs_of_negative_tokens):
    rewriter = EXACT.rewriter(MODELS.proposer)
    texts = ["The soup was cold.", "The film was dull.", "Our room was dirty.", "The staff were slow."]
    uniforms = list(np.random.default_rng(0).random((4, 12, 14)))

    def mean_probability(gamma):
        drawn = rewriter.sample(requests(texts, costs_of_negative_tokens), uniforms, Decoding(1, gamma))
        written = [rewriter.spell(draft.tokens) for drafts in drawn for draft in drafts if draft]
        return np.exp(EXACT.classifier(SST2).log_probs(written)[:, 1]).mean()

    assert mean_probability(0.1) > mean_probability(0) + 0.1
