"""The Hugging Face classifiers that people use, as tiny models with random weights."""

import json
import string

import numpy as np
import pytest
import sentencepiece
import torch
import transformers

from genes_core import GenesError
from genes_core.hub import find_classifier, head_for
from genes_core.model_names import as_name
from genes_core.models.classifier import Classifier, load_classifier
from genes_core.models.last_layer import only_verdict
from tests.support.small_bert import write_small_bert

TEXTS = ["the soup is awful", "the cook seems lovely and the soup seems lovely too", "awful"]
SHAPE = {"hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
SHAPE |= {"initializer_range": 0.2}


def save(folder, config):
    torch.manual_seed(0)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    return str(folder)


def pieces(folder, file, symbols):
    with (folder / file).open("wb") as out:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXTS * 5),
            model_writer=out,
            vocab_size=40,
            hard_vocab_limit=False,
            control_symbols=symbols,
            minloglevel=2,
        )


def xlnet(folder):
    pieces(folder, "spiece.model", ["<cls>", "<sep>", "<pad>", "<mask>"])
    shape = {"d_model": 64, "n_layer": 1, "n_head": 2, "d_inner": 64, "initializer_range": 0.2}
    return save(folder, transformers.XLNetConfig(vocab_size=64, **shape))


def deberta(folder):
    pieces(folder, "spm.model", ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"])
    attention = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "conv_kernel_size": 3}
    return save(
        folder, transformers.DebertaV2Config(vocab_size=64, pooler_hidden_size=64, **SHAPE | attention)
    )


def xlm_roberta(folder):
    pieces(folder, "sentencepiece.bpe.model", [])
    return save(folder, transformers.XLMRobertaConfig(vocab_size=64, **SHAPE))


def bertweet(folder):
    tokens = [letter + end for letter in string.ascii_lowercase for end in ("", "@@")]
    (folder / "vocab.txt").write_text("".join(f"{token} 1\n" for token in tokens))
    (folder / "bpe.codes").write_text("z z 1\n")
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "BertweetTokenizer"}))
    return save(folder, transformers.RobertaConfig(vocab_size=64, max_position_embeddings=258, **SHAPE))


def small_bert(folder, **head):
    write_small_bert(folder)
    return save(folder, transformers.BertConfig(vocab_size=16, **SHAPE | head))


def scores(name, label):
    answers = transformers.pipeline("text-classification", name, device="cpu")(TEXTS, top_k=None)
    return [next(one["score"] for one in answer if one["label"] == label) for answer in answers]


@pytest.mark.parametrize("write", [xlnet, deberta, xlm_roberta, bertweet])
def test_it_agrees_with_transformers_and_its_gradients_ignore_padding(write, tmp_path):
    name = write(tmp_path)
    exact = Classifier.load(name, "float32")
    assert np.exp(exact.log_probs(TEXTS)[:, 1]) == pytest.approx(scores(name, "LABEL_1"), abs=1e-4)
    together, alone = exact.gradients(TEXTS, [1, 1, 1])[0], exact.gradients(TEXTS[:1], [1])[0]
    assert together.sizes == pytest.approx(alone.sizes, abs=1e-3)
    assert len(together.spans) == len(together.tokens) and together.spans.max() == len(TEXTS[0])
    fast = Classifier.load(name)
    assert np.isfinite(fast.log_probs([TEXTS[1] * 40, ""])).all()
    assert fast.gradients([TEXTS[1] * 40], [0])[0].sizes.max() > 0


def test_each_head_of_a_multi_label_model_is_a_classifier(tmp_path):
    heads = {"id2label": {0: "rude", 1: "spam"}, "problem_type": "multi_label_classification"}
    name = small_bert(tmp_path, **heads)
    for named, head in ((name, "rude"), (f"{name}#spam", "spam")):
        classifier = Classifier.load(named, "float32")
        assert classifier.classes == find_classifier(named).classes == (f"not {head}", head)
        assert np.exp(classifier.log_probs(TEXTS)[:, 1]) == pytest.approx(scores(name, head), abs=1e-4)
        assert classifier.gradients(TEXTS, [1, 0, 1])[0].sizes.max() > 0
    assert head_for(name, ["label", "Spam"]) == "spam"
    with pytest.raises(GenesError, match="no output 'ham', only rude, spam"):
        find_classifier(f"{name}#ham")


def test_a_single_logit_is_the_log_odds_also_in_a_pipeline_object(tmp_path):
    name = small_bert(tmp_path, num_labels=1)
    for named in (name, as_name(transformers.pipeline("text-classification", name, device="cpu"))):
        classifier = load_classifier(named, "float32")
        assert classifier.classes == find_classifier(named).classes == ("LABEL_0", "LABEL_1")
        assert np.exp(classifier.log_probs(TEXTS)[:, 1]) == pytest.approx(scores(name, "LABEL_0"), abs=1e-4)


def test_a_folder_with_no_tokenizer_is_refused(tmp_path):
    with pytest.raises(GenesError, match="has no tokenizer"):
        Classifier.load(save(tmp_path, transformers.BertConfig(vocab_size=16, **SHAPE)))


@pytest.mark.parametrize("write", [deberta, xlm_roberta, small_bert])
def test_the_last_layer_finishes_only_the_verdict_and_gives_the_same_logits(write, tmp_path):
    model = Classifier.load(write(tmp_path), "float32").model
    ids, widths = torch.tensor([[2, 7, 8, 9, 3]]), []
    last = model.base_model.encoder.layer[-1].intermediate
    last.register_forward_pre_hook(lambda _, inputs: widths.append(inputs[0].shape[1]))
    with only_verdict(model):
        short = model(ids).logits
    assert short == pytest.approx(model(ids).logits, abs=1e-5)
    assert widths == [1, 5]
