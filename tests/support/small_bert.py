"""A one-layer BERT with a dozen words, which learns a toy task in a second."""

WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] cook soup seems is awful lovely"


def write_small_bert(folder, **config):
    import torch
    import transformers

    vocabulary = {word: index for index, word in enumerate(WORDS.split())}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=32).save_pretrained(folder)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(vocabulary), **shape | config)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)
