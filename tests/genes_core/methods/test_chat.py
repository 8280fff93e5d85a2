"""`instruct` on a scripted endpoint, and a small local chat model."""

from dataclasses import replace

import pytest

from genes_core import Generator, GenesError, Sampler
from genes_core.hosted.prompts import plain_edit
from genes_core.methods import check_proposer
from genes_core.models.store import ModelStore
from genes_core.settings import Example, Prompt
from tests.support.chat_server import chat_server, completion
from tests.support.rudeness import RUDENESS
from tests.support.tiny import MODELS, tiny_settings

SMALL_CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_instruct_asks_again_until_a_draft_passes_the_filters():
    long = " The bus was on time, and the seats were clean and dry." * 7
    drafts = {
        f"The soup was good.{long}": [f'"The soup was daft.{long}"'],
        "The bread was good.": [
            "I cannot assist with that request.",
            "The bread was daft. @cook",
            "The bread was daft.",
        ],
        "The tea was good.": ["Bananas are yellow."] * 3,
        "The rice was good.": ["I cannot assist with that request."] * 3,
    }

    def respond(request):
        return completion(drafts[request.body["messages"][-1]["content"].partition("\n")[2]].pop(0))

    with chat_server(respond) as (url, requests):
        models = replace(MODELS, proposer=f"{url}#model", verifier=RUDENESS, precision="float32")
        pairs = Generator(
            tiny_settings(
                method="instruct", discriminator=RUDENESS, models=models, sampler=Sampler(patience=3)
            )
        )(list(drafts), "normal")
    assert [pair.status for pair in pairs] == ["kept", "kept", "not_flipped", "refused"]
    assert [pair.text for pair in pairs[:2]] == [f"The soup was daft.{long}", "The bread was daft."]
    assert len(requests) == 1 + 3 * 3


def test_a_method_needs_its_kind_of_proposer():
    with pytest.raises(GenesError, match="needs a chat model"):
        check_proposer("instruct", MODELS.proposer)
    with pytest.raises(GenesError, match="use --method instruct"):
        check_proposer("genes", SMALL_CHAT)


def test_a_local_chat_model_reads_and_writes_alike_in_any_batch():
    chat = ModelStore("float32").reader(SMALL_CHAT)
    texts = ["Lovely.", "The soup was cold, and nobody came to take it away.<|im_end|>"]
    scores = chat.scores(texts, "This text is positive.")
    assert scores[0] == pytest.approx(chat.scores(texts[:1], "This text is positive.")[0], abs=1e-3)
    assert scores[0] != pytest.approx(scores[1], abs=1e-2)

    shots = [
        Example(source_text=f"The {x} was bad.", text=f"The {x} was good.", label="") for x in ("tea", "pie")
    ]
    (reply,) = chat.reply([plain_edit(Prompt(), "positive", shots, "The soup was bad.")], 0, [0])
    assert reply.answer == "The soup was good."
