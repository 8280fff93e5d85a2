"""The GPU's code paths, on an emulated device and with the network shut off."""

import socket

import numpy as np
import pytest
import torch

from genes_core import Generator, GenesError, Sampler, Settings, Training
from genes_core.models import loading
from genes_core.training import Examples, fit
from pipelines.audit.encoder import attributions
from pipelines.cluster import pool
from tests.support.second_device import is_on_gpu, second_device
from tests.support.small_bert import write_small_bert
from tests.support.tiny import tiny_settings


@pytest.fixture
def offline(monkeypatch):
    def shut_off():
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("The network was used."))

    return shut_off


def test_the_emulator_refuses_what_cuda_would():
    with second_device():
        there = torch.ones(2).to("cuda")
        with pytest.raises(RuntimeError, match="two devices"):
            there + torch.ones(2)
        with pytest.raises(TypeError):
            there[:1].numpy()
        assert (there * 2).cpu().numpy().tolist() == [2, 2]


def test_training_and_the_audits_attributions(tmp_path, offline):
    base = write_small_bert(tmp_path)
    texts = ["soup is awful", "soup is lovely"]
    examples = Examples.of(texts * 16, [0, 1] * 16, "ab", groups=np.arange(32) // 2)
    training = Training(epochs=15, learning_rate=0.005)
    offline()
    with second_device():
        trained = fit(examples, base=base, training=training, preset="gpu", seed=0)
        assert is_on_gpu(trained.embeddings)
        assert trained.log_probs(texts).argmax(1).tolist() == [0, 1]
        weights = dict(pair for text in texts for pair in attributions(trained, text, 1, 16))
    assert weights["lovely"] > weights["awful"]


def test_generation(offline):
    settings = tiny_settings(sampler=Sampler(iterations=2, verifier_share=0))
    with second_device() as device:
        generator = Generator(settings).load()
        steered = generator.with_settings(tiny_settings(method="genes", sampler=settings.sampler)).load()
        offline()
        before = device.results_on_gpu
        pairs = [one(["The food was very bad."], "negative")[0] for one in (generator, steered)]
    assert device.results_on_gpu > before
    assert all(pair.status != "failed" and pair.iterations for pair in pairs)


def test_a_gpu_that_does_not_work_is_one_line_unless_the_cpu_is_chosen(monkeypatch):
    monkeypatch.setattr(pool.shutil, "which", lambda _: "nvidia-smi")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(loading, "_gpu_problem", lambda: "no kernel image is available")
    for preset in ("auto", "gpu"):
        with pytest.raises(GenesError, match=r"cannot be used: no kernel image.*--preset cpu"):
            pool.with_preset(Settings(preset=preset))
    assert pool.with_preset(Settings(preset="cpu")).preset == "cpu"
    assert loading.best_device().type == "cpu" and not pool.has_cuda("cpu")
