"""A trial runner whose rows flip by a known rule, to test the sweep on real Ray without models."""

import os
import random
from pathlib import Path

from genes_core import GenesError, Pair, Row, Sampler, Settings
from genes_core.measures.scores import PairScore
from tuning.records import Sweep
from tuning.space import parse_space
from tuning.trainable import TrialRunner

DEADLY_BETA2, REFUSED_BETA2 = 666.0, 667.0


def pair_score(flipped=True, **others):
    usual = {"judged": None, "bleu2": 0.8, "bertscore": 0.95, "perplexity_ratio": 1.0, "added": ()}
    return PairScore(edited=True, levels={"label": flipped}, words_changed=1, **usual | others)


def scripted_sweep(folder, *, trials, space=None, beta2=10.0, blocks=6):
    """A row flips when beta1 / 50 is above its own fixed draw. Each load of the models leaves a file."""
    rows = [Row(str(number), str(random.Random(number).random()), "a") for number in range(blocks * 16 + 96)]
    return Sweep(
        settings=Settings(sampler=Sampler(beta1=12.0, beta2=beta2)),
        space=parse_space(space or {"beta1": {"low": 1, "high": 50}}),
        trials=trials,
        search_blocks=[rows[start : start + 16] for start in range(0, blocks * 16, 16)],
        unseen_blocks=[rows[blocks * 16 :]],
        language_model=str(folder),
    )


class ScriptedModels:
    def __init__(self, sampler=None):
        self._sampler = sampler

    def with_settings(self, settings):
        return ScriptedModels(settings.sampler)

    def generate(self, rows):
        if self._sampler.beta2 == DEADLY_BETA2:
            os._exit(1)
        if self._sampler.beta2 == REFUSED_BETA2:
            raise GenesError("The script refuses.")
        texts = ["flipped" if self._sampler.beta1 / 50 > float(row.text) else "" for row in rows]
        return [
            Pair.of(row, text, "b", method="genes-span", iterations=2)
            for row, text in zip(rows, texts, strict=True)
        ]

    def score(self, texts):
        return [pair_score(bool(text)) for text in texts]


class ScriptedRunner(TrialRunner):
    def load(self, sweep):
        Path(sweep.language_model, f"loaded-by-{os.getpid()}").touch(exist_ok=False)
        models = ScriptedModels()
        return models, lambda results: models.score(result.text for result in results)
