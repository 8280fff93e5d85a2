"""From the fitted models' predictions to the figures of audit.json."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from genes_core.intervals import draw_weights, from_draws
from pipelines.audit.arms import BASELINES, Arm, training_rows
from pipelines.audit.features import describe_features, pivot_words
from pipelines.audit.fits import Fitted
from pipelines.audit.lexica import Lexica, word_key
from pipelines.audit.metrics import MACRO_F1, METRICS, bootstrap, macro_f1, mcnemar
from pipelines.audit.probes import Probes
from pipelines.audit.settings import AuditSettings
from pipelines.audit.study import GROUP, Study
from pipelines.audit.verdict import decide


class Findings:
    def __init__(
        self,
        arms: Sequence[Arm],
        fitted: Mapping[str, Fitted],
        study: Study,
        probes: Probes,
        lexica: Lexica,
        settings: AuditSettings,
    ) -> None:
        self._arms, self._fitted, self._study, self._probes = arms, fitted, study, probes
        self._lexica, self._settings = lexica, settings
        self._names = [arm.name for arm in arms]
        # [arms, seeds, probes, classes]
        self._probabilities = np.array(
            [[fit["probabilities"] for fit in fitted[n].seeds] for n in self._names]
        )
        self._predicted = self._probabilities.argmax(axis=-1)
        self._rng = np.random.default_rng(settings.seed)
        self._seed_weights = np.hstack(list(draw_weights(settings.seeds, settings.resamples, self._rng)))

    def figures(self) -> dict[str, Any]:
        tests = self._study.tests
        validation = self._draws(self._study.validation)  # first, so that no test set moves its resamples
        draws = {name: self._draws(test) for name, test in tests.items()}
        return {
            "verdict": decide(self._arms, validation[:, MACRO_F1]),
            "arms": {arm.name: self._describe(arm) for arm in self._arms},
            "validation": self._scores(validation, self._study.validation),
            "tests": {name: self._scores(draws[name], test) for name, test in tests.items()},
            "average": self._scores(_average(np.array(list(draws.values())))),
            "identity_rows": {name: int(self._harmless_with_identity(t).sum()) for name, t in tests.items()},
            "features": self._features(),
            "robustness": {name: self._robustness(name, test) for name, test in tests.items()},
            "groups": {name: groups for name, test in tests.items() if (groups := self._groups(test))},
        }

    def _describe(self, arm: Arm) -> dict[str, Any]:
        rows = len(training_rows(arm, self._study, self._settings.seed))
        return {
            **asdict(arm),
            "rows": rows,
            "share": arm.pairs / rows,
            "parameters": self._fitted[arm.name].parameters,
        }

    def _draws(self, table: pd.DataFrame) -> np.ndarray:
        probabilities = self._probabilities[:, :, self._probes.positions(table["text"])]
        truth, identity = table["label"].to_numpy(), self._harmless_with_identity(table)
        return bootstrap(truth, probabilities, self._study.positive, identity, self._seed_weights, self._rng)

    def _harmless_with_identity(self, table: pd.DataFrame) -> np.ndarray:
        mentions = np.array([self._lexica.mentions("identity", text) for text in table["text"]])
        return mentions & (table["label"].to_numpy() != self._study.positive)

    def _predictions(self, texts: pd.Series) -> np.ndarray:
        """[arms, seeds, texts]"""
        return self._predicted[:, :, self._probes.positions(texts)]

    def _scores(self, draws: np.ndarray, table: pd.DataFrame | None = None) -> dict[str, Any]:
        """For each arm: its metrics, and how they differ from each baseline's."""
        baselines = {name: self._names.index(name) for name in BASELINES}
        scores = {
            name: {
                "metrics": _estimates(draws[arm]),
                "change": {baseline: _estimates(draws[arm] - draws[b]) for baseline, b in baselines.items()},
            }
            for arm, name in enumerate(self._names)
        }
        if table is not None:
            right = self._predictions(table["text"]) == table["label"].to_numpy()
            for arm, name in enumerate(self._names):
                scores[name]["mcnemar"] = {
                    baseline: mcnemar(right[arm], right[b]) for baseline, b in baselines.items()
                }
        return scores

    def _features(self) -> dict[str, Any]:
        originals = self._study.rows["text"][: self._study.n_originals].tolist()
        core = {"lexicon": self._lexica.types[self._settings.construct]}
        for name, test in self._study.tests.items():
            core[f"pivots of {name}"] = frozenset(map(word_key, pivot_words(originals, test)))
        explained = {
            name: [fit for fit in self._fitted[name].seeds if "words" in fit] for name in self._names
        }
        return {name: describe_features(fits, core) for name, fits in explained.items() if fits}

    def _robustness(self, name: str, test: pd.DataFrame) -> dict[str, Any]:
        """Macro-F1 on the rows that a swap changes, before and after it."""
        kinds: dict[str, Any] = {}
        for kind, swapped in self._probes.swapped[name].items():
            rows = test.loc[swapped.index]
            kinds[kind] = {"rows": len(rows), "arms": {}}
            if rows.empty:
                continue
            truth = rows["label"].to_numpy()
            both = zip(self._names, self._predictions(rows["text"]), self._predictions(swapped), strict=True)
            for arm, before, after in both:
                kinds[kind]["arms"][arm] = {
                    "macro_f1_before": float(np.mean([macro_f1(truth, seed) for seed in before])),
                    "macro_f1_after": float(np.mean([macro_f1(truth, seed) for seed in after])),
                    "changed": float((before != after).mean()),
                }
        return kinds

    def _groups(self, test: pd.DataFrame) -> dict[str, Any]:
        right = (self._predictions(test["text"]) == test["label"].to_numpy()).mean(axis=1)
        return {
            column.removeprefix(GROUP): {
                value: {
                    "rows": len(rows),
                    "accuracy": dict(zip(self._names, right[:, rows].mean(axis=1).tolist(), strict=True)),
                }
                for value, rows in test.groupby(column).indices.items()
            }
            for column in test
            if column.startswith(GROUP)
        }


def _estimates(draws: np.ndarray) -> dict[str, Any]:
    return {name: one and asdict(one) for name, one in zip(METRICS, map(from_draws, draws), strict=True)}


def _average(draws: np.ndarray) -> np.ndarray:
    """The mean of [tests, arms, metrics, draws] over the test sets on which each metric is defined."""
    defined = ~np.isnan(draws[..., :1])
    with np.errstate(invalid="ignore"):
        return np.where(defined, draws, 0).sum(axis=0) / defined.sum(axis=0)
