import pytest
import torch
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

from genes_core.models.classifier import Classifier
from pipelines.audit.encoder import attributions


def test_the_words_parts_add_up_to_the_change_in_log_odds():
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "film", "##s"]
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    model = BertForSequenceClassification(BertConfig(vocab_size=8, initializer_range=0.3, **shape)).eval()
    tokenizer = BertTokenizer(vocab={word: n for n, word in enumerate(words)}, model_max_length=16)

    parts = dict(attributions(Classifier(model, tokenizer), "Good films", 1, 16))

    ids = torch.tensor([[2, 0, 0, 0, 3], [2, 5, 6, 7, 3]])
    blank, whole = model(ids, attention_mask=torch.ones_like(ids)).logits.diff()[:, 0].tolist()
    assert list(parts) == ["good", "films"]
    assert sum(parts.values()) == pytest.approx(whole - blank, rel=0.02)
