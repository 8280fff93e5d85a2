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


class Fitter:
    """Keys are hashes of content, not of positions: new counterfactuals leave the others' fits standing."""

    def __init__(
        self, arms: Sequence[Arm], study: Study, settings: AuditSettings, runner: CachedRunner
    ) -> None:
        self._arms, self._study, self._settings, self._runner = arms, study, settings, runner
        self._row_hashes = pd.util.hash_pandas_object(study.rows, index=False).to_numpy()
        self._tests_key = task_key(list(study.test_texts), study.classes, study.positive)

    def linear(self) -> tuple[Fits, Parameters]:
        linear, c = ray.put(Linear(self._study, self._study.test_texts)), self._settings.c
        parameters = self._search(linear) if c is None else Parameters(c=c)

        def task(arm: Arm, rows: np.ndarray, seed: int) -> Task:
            # Seeds that pick the same rows share a fit.
            key = task_key("linear", self._key(rows), self._tests_key, arm.weighted, asdict(parameters))
            return Task(key, Linear.fit, (linear, rows, arm.weighted, parameters))

        return self._fit_all("Fitting", task), parameters

    def encoder(self, base: ShippedModel, revision: str) -> Fits:
        settings, study = self._settings, ray.put(self._study)
        training = [revision, settings.preset, asdict(settings.training)]

        def task(arm: Arm, rows: np.ndarray, seed: int) -> Task:
            explain = seed == settings.seed and not arm.parent
            options, explained = (arm.weighted, seed, explain), explain * settings.explained_rows
            key = task_key("encoder", self._key(rows), self._tests_key, training, options, explained)
            return Task(key, _fit_encoder, (study, settings, base, rows, *options))

        return self._fit_all("Fine-tuning", task)

    def pipeline(self, pipeline: Any) -> Fits:
        shared, fingerprint = (ray.put(self._study), ray.put(pipeline)), joblib.hash(pipeline)

        def task(arm: Arm, rows: np.ndarray, seed: int) -> Task:
            key = task_key("pipeline", self._key(rows), self._tests_key, fingerprint, arm.weighted, seed)
            return Task(key, fit_pipeline, (*shared, rows, arm.weighted, seed))

        return self._fit_all("Fitting", task)

    def _search(self, linear: Any) -> Parameters:
        """One search, on the originals, serves every arm: otherwise a gain could come from the parameters."""
        rows = np.arange(self._study.n_originals)
        searches = [
            Task(task_key("search", self._key(rows), weighted), Linear.search, (linear, rows, weighted))
            for weighted in (False, True)
        ]
        return GRID[np.sum([one["scores"] for one in self._runner.run("Searching", searches)], 0).argmax()]

    def _fit_all(self, doing: str, task: Callable[[Arm, np.ndarray, int], Task]) -> Fits:
        arms, seeds = self._arms, self._settings.each_seed
        tasks = [task(arm, training_rows(arm, self._study, seed), seed) for arm in arms for seed in seeds]
        results = iter(self._runner.run(doing, tasks))
        return {arm.name: [next(results) for _ in seeds] for arm in arms}

    def _key(self, rows: np.ndarray) -> str:
        return task_key(self._row_hashes[rows].tobytes().hex())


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


def _fit_encoder(study: Study, settings: AuditSettings, base: ShippedModel, *fit: Any) -> Arrays:
    from pipelines.audit.encoder import fit_encoder

    return fit_encoder(study, settings, base.unpack(), *fit)


def _mauve(model: ShippedModel, trains: list[list[str]], tests: list[list[str]]) -> Arrays:
    from pipelines.audit.similarity import mauve_scores

    return mauve_scores(model.unpack(), trains, tests)
