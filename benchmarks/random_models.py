"""Models of the `gpu` preset's shapes, with random weights and made-up words. Nothing is downloaded."""

import itertools
from typing import Any

import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from genes_core.models.loading import for_inference

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = ["".join(parts) for parts in itertools.islice(itertools.product(_SYLLABLES, repeat=3), 51_000)]
TOY_VOCABULARY = 600
SPECIAL = {
    "pad_token": "<pad>",
    "eos_token": "</s>",
    "unk_token": "<unk>",
    "cls_token": "<s>",
    "mask_token": "<mask>",
}


def random_models(toy: bool) -> dict[str, tuple[Any, Any]]:
    """Each role's model and tokenizer. A `toy` has one narrow layer and few words."""
    narrow = 64 if toy else 1

    def one_or(real: int) -> int:
        return 1 if toy else real

    def words(real: int) -> int:
        return TOY_VOCABULARY if toy else real

    roberta = transformers.RobertaConfig(
        vocab_size=words(50265),
        hidden_size=1024 // narrow,
        intermediate_size=4096 // narrow,
        num_hidden_layers=24,
        num_attention_heads=one_or(16),
        max_position_embeddings=514,
        pad_token_id=0,
    )
    t5 = transformers.T5Config(
        vocab_size=words(32128),
        d_model=1024 // narrow,
        d_ff=2816 // narrow,
        num_layers=one_or(24),
        num_heads=one_or(16),
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
    )
    gpt2 = transformers.GPT2Config(
        vocab_size=words(50257),
        n_layer=one_or(6),
        n_embd=768 // narrow,
        n_head=one_or(12),
        bos_token_id=1,
        eos_token_id=1,
    )
    deberta = transformers.DebertaV2Config(
        vocab_size=words(128_100),
        hidden_size=768 // narrow,
        intermediate_size=3072 // narrow,
        num_hidden_layers=one_or(12),
        num_attention_heads=one_or(12),
        relative_attention=True,
        position_buckets=256,
        share_att_key=True,
        pos_att_type=["p2c", "c2p"],
        norm_rel_ebd="layer_norm",
        position_biased_input=False,
        pooler_hidden_size=768 // narrow,
        id2label={0: "entailment", 1: "not_entailment"},
    )
    byte_level = _tokenizer("Ġ", words(50257), pre_tokenizers.ByteLevel(add_prefix_space=True), "<s> $A </s>")
    built = {
        "classifier": (transformers.RobertaForSequenceClassification(roberta), byte_level),
        "encoder": (transformers.RobertaForMaskedLM(roberta), byte_level),
        "verifier": (transformers.DebertaV2ForSequenceClassification(deberta), byte_level),
        "fluency": (transformers.GPT2LMHeadModel(gpt2), byte_level),
        "proposer": (
            transformers.T5ForConditionalGeneration(t5),
            _tokenizer("▁", words(32100), pre_tokenizers.Metaspace(), "$A </s>"),
        ),
    }
    for role in ("classifier", "encoder"):  # their configuration keeps a depth that BERTScore knows
        del built[role][0].roberta.encoder.layer[one_or(24) :]
    return {
        role: (for_inference(model, tokenizer, "float32" if role == "fluency" else "auto"), tokenizer)
        for role, (model, tokenizer) in built.items()
    }


def _tokenizer(space: str, size: int, splitter: Any, template: str) -> Any:
    pieces = [*SPECIAL.values(), *(space + word for word in WORDS)][:size]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    tokenizer.pre_tokenizer = splitter
    markers = [(marker, vocabulary[marker]) for marker in ("<s>", "</s>")]
    tokenizer.post_processor = processors.TemplateProcessing(
        single=template, pair=f"{template} $B </s>", special_tokens=markers
    )
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, sep_token="</s>", **SPECIAL)
