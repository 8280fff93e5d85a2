"""Turns arms and seeds into tasks. Workers import torch only for the tasks that need it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import joblib
import numpy as np
import pandas as pd
import ray

from pipelines.audit.arms import Arm, training_rows
from pipelines.audit.features import Arrays
from pipelines.audit.linear import GRID, Linear, Parameters
from pipelines.audit.pipeline import fit_pipeline
from pipelines.audit.settings import AuditSettings
from pipelines.audit.study import Study
from pipelines.audit.tasks import CachedRunner, Task, task_key
from pipelines.cluster.shipping import ShippedModel

MAUVE_ROWS = 500

# For each arm and seed: `probabilities` of `study.test_texts`, and `words` and `weights` if worked out.
Fits = dict[str, list[Arrays]]


def fit_linear_arms(
    arms: Sequence[Arm], study: Study, settings: AuditSettings, runner: CachedRunner
) -> tuple[Fits, Parameters]:
    linear, keys = ray.put(Linear(study, study.test_texts)), _Keys(study)
    if settings.c is None:
        # One search, on the originals, serves every arm: otherwise a gain could come from the parameters.
        rows = np.arange(study.n_originals)
        searches = [
            Task(task_key("search", keys.of(rows), weighted), Linear.search, (linear, rows, weighted))
            for weighted in (False, True)
        ]
        parameters = GRID[np.sum([one["scores"] for one in runner.run("Searching", searches)], 0).argmax()]
    else:
        parameters = Parameters(c=settings.c)

    def task(arm: Arm, seed: int) -> Task:
        rows = training_rows(arm, study, seed)  # seeds that pick the same rows share a fit
        key = task_key("linear", keys.of(rows), keys.tests, arm.weighted, asdict(parameters))
        return Task(key, Linear.fit, (linear, rows, arm.weighted, parameters))

    return _fit_all("Fitting", task, arms, settings, runner), parameters


def fit_encoder_arms(
    arms: Sequence[Arm],
    study: Study,
    settings: AuditSettings,
    runner: CachedRunner,
    base: ShippedModel,
    revision: str,
) -> Fits:
    shared, keys = (ray.put(study), settings, base), _Keys(study)
    training = [revision, settings.preset, asdict(settings.training)]

    def task(arm: Arm, seed: int) -> Task:
        rows, explain = training_rows(arm, study, seed), seed == settings.seed and not arm.parent
        options = (arm.weighted, seed, explain)
        key = task_key(
            "encoder", keys.of(rows), keys.tests, training, options, explain * settings.explained_rows
        )
        return Task(key, _fit_encoder, (*shared, rows, *options))

    return _fit_all("Fine-tuning", task, arms, settings, runner)


def fit_pipeline_arms(
    arms: Sequence[Arm], study: Study, settings: AuditSettings, runner: CachedRunner, pipeline: Any
) -> Fits:
    shared, keys = (ray.put(study), ray.put(pipeline)), _Keys(study)
    fingerprint = joblib.hash(pipeline)

    def task(arm: Arm, seed: int) -> Task:
        rows = training_rows(arm, study, seed)
        key = task_key("pipeline", keys.of(rows), keys.tests, fingerprint, arm.weighted, seed)
        return Task(key, fit_pipeline, (*shared, rows, arm.weighted, seed))

    return _fit_all("Fitting", task, arms, settings, runner)


def _fit_all(
    doing: str,
    task: Callable[[Arm, int], Task],
    arms: Sequence[Arm],
    settings: AuditSettings,
    runner: CachedRunner,
) -> Fits:
    results = iter(runner.run(doing, [task(arm, seed) for arm in arms for seed in settings.each_seed]))
    return {arm.name: [next(results) for _ in settings.each_seed] for arm in arms}


def compare_domains(
    study: Study, seed: int, runner: CachedRunner, model: ShippedModel, revision: str
) -> dict[str, dict[str, float]]:
    """MAUVE of the originals, and of each set of counterfactuals, with each test set."""
    texts = study.rows["text"]
    trains = {"originals": texts[: study.n_originals]}
    trains |= {f"counterfactuals of {name}": texts[twins.index] for name, twins in study.twins.items()}
    samples = [
        [one.sample(min(len(one), MAUVE_ROWS), random_state=seed).tolist() for one in side]
        for side in (trains.values(), [test["text"] for test in study.tests.values()])
    ]
    (result,) = runner.run("MAUVE", [Task(task_key("mauve", revision, samples), _mauve, (model, *samples))])
    rows = result["mauve"].tolist()
    return {name: dict(zip(study.tests, row, strict=True)) for name, row in zip(trains, rows, strict=True)}


class _Keys:
    """Hashes of content, not of positions: a new set of counterfactuals leaves the others' fits standing."""

    def __init__(self, study: Study) -> None:
        self._rows = pd.util.hash_pandas_object(study.rows, index=False).to_numpy()
        self.tests = task_key(list(study.test_texts), study.classes, study.positive)

    def of(self, rows: np.ndarray) -> str:
        return task_key(self._rows[rows].tobytes().hex())


def _fit_encoder(study: Study, settings: AuditSettings, base: ShippedModel, *fit: Any) -> Arrays:
    from pipelines.audit.encoder import fit_encoder

    return fit_encoder(study, settings, base.unpack(), *fit)


def _mauve(model: ShippedModel, trains: list[list[str]], tests: list[list[str]]) -> Arrays:
    from pipelines.audit.similarity import mauve_scores

    return mauve_scores(model.unpack(), trains, tests)
