"""The smallest real models that the product runs on."""

from dataclasses import replace

from genes_core import Models, Settings
from genes_core.models.store import ModelStore

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MODELS = Models(
    proposer="google/flan-t5-small",
    encoder="distilbert/distilroberta-base",
    fluency="distilbert/distilgpt2",
    verifier="MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33",
    base="distilbert/distilroberta-base",
)
UNVERIFIED = replace(MODELS, verifier="none")
STORE = ModelStore("auto")  # shared, so that each model and its word lists are made once


def tiny_settings(**overrides):
    return Settings(**{"discriminator": SST2, "preset": "cpu", "models": MODELS} | overrides)
