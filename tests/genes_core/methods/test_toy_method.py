"""A whole new method, with its own guide and proposer, needs nothing outside this file."""

import numpy as np

from genes_core import Generator
from genes_core.methods import METHODS, Method
from genes_core.models.store import ModelStore
from genes_core.sampler.acceptance import descend
from genes_core.sampler.chain import Kernel
from tests.support.tiny import UNVERIFIED, tiny_settings


class ExclamationGuide:
    classes = ("calm", "excited")

    def log_probs(self, texts):
        return np.log([[0.01, 0.99] if text.endswith("!") else [0.99, 0.01] for text in texts])


def repunctuate(states):
    return [[s.current.then(s.current.text[:-1] + mark, "mark") for mark in ".?!"] for s in states]


def kernel(block):
    return Kernel(repunctuate, block.tools.paper_energy(floor=0), descend(0), lambda state: state.stalls > 0)


def test_a_toy_method_runs_with_the_usual_filters(monkeypatch):
    monkeypatch.setitem(METHODS, "toy", Method(kernel))
    store = ModelStore("auto", {"marks": ExclamationGuide()})
    generator = Generator(tiny_settings(method="toy", discriminator="marks", models=UNVERIFIED), store=store)
    (pair,) = generator(["We are going home now."], "calm")
    assert (pair.text, pair.label, pair.status) == ("We are going home now!", "excited", "kept")
    assert (pair.method, pair.moves) == ("toy", "mark")
