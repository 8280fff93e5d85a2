from dataclasses import replace
from types import SimpleNamespace

import torch

from genes_core import Row
from genes_core.models.encoder import Encoder
from tests.support.rudeness import RUDENESS
from tests.support.scripted_trials import scripted_sweep
from tests.support.tiny import UNVERIFIED, tiny_settings
from tuning.trainable import TrialRunner


def test_a_worker_loads_the_encoder_once_for_generating_and_for_scoring(monkeypatch):
    loads, load = [], Encoder.load
    monkeypatch.setattr(Encoder, "load", lambda *arguments: loads.append(arguments) or load(*arguments))
    settings = tiny_settings(
        discriminator=RUDENESS, method="prompt", models=replace(UNVERIFIED, precision="float32")
    )
    sweep = replace(scripted_sweep(UNVERIFIED.fluency, trials=1), settings=settings)
    generator, score = TrialRunner.load(SimpleNamespace(_threads=torch.get_num_threads()), sweep)
    assert len(score(generator.generate([Row("1", "The soup was good.", "normal")]))) == len(loads) == 1
