"""From the fitted models' predictions to the figures of audit.json."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from genes_core.intervals import draw_weights, from_draws
from pipelines.audit.arms import BASELINES, Arm, training_rows
from pipelines.audit.features import describe_features, pivot_words
from pipelines.audit.fits import Fits
from pipelines.audit.lexica import Lexica, word_key
from pipelines.audit.metrics import MACRO_F1, METRICS, bootstrap, macro_f1, mcnemar
from pipelines.audit.settings import AuditSettings
from pipelines.audit.study import DOMAINS, GROUP, Study
from pipelines.audit.verdict import confirm, decide


class Predictions:
    def __init__(
        self, arms: Sequence[Arm], fits: Fits, study: Study, lexica: Lexica, settings: AuditSettings
    ) -> None:
        self._arms, self._fits, self._study = arms, fits, study
        self._lexica, self._settings = lexica, settings
        self._names = [arm.name for arm in arms]
        self._probabilities = np.array([[fit["probabilities"] for fit in fits[name]] for name in self._names])
        self._rng = np.random.default_rng(settings.seed)
        self._seed_weights = np.hstack(list(draw_weights(settings.seeds, settings.resamples, self._rng)))

    def figures(self, parameters: dict[str, Any]) -> dict[str, Any]:
        tests = self._study.tests
        validation = self._draws(self._study.validation)  # first, so that no test set moves its resamples
        draws = {name: self._draws(test) for name, test in tests.items()}
        verdict = decide(self._arms, validation[:, MACRO_F1])
        return {
            "verdict": verdict,
            "domains": self._domains(verdict, draws),
            "arms": {arm.name: self._describe(arm) | {"parameters": parameters} for arm in self._arms},
            "validation": self._scores(validation, self._study.validation),
            "tests": {name: self._scores(draws[name], test) for name, test in tests.items()},
            "average": self._scores(_average(np.array(list(draws.values())))),
            "identity_rows": {name: int(self._harmless_with_identity(t).sum()) for name, t in tests.items()},
            "features": self._features(),
            "robustness": {
                name: {kind: self._robustness(tests[name], texts) for kind, texts in kinds.items()}
                for name, kinds in self._study.swapped.items()
            },
            "groups": {name: groups for name, test in tests.items() if (groups := self._groups(test))},
        }

    def _domains(self, verdict: dict[str, Any], draws: dict[str, np.ndarray]) -> dict[str, Any]:
        """Validation judges its own domain, and the other domain's test sets judge that one."""
        own, domains = self._study.counts["validation"]["domain"], {}
        for domain in DOMAINS:
            names = [name for name in draws if self._study.counts["tests"][name]["domain"] == domain]
            if domain == own:
                domains[domain] = verdict | {"on": ["validation"]}
            elif names:
                means = np.mean([draws[name][:, MACRO_F1] for name in names], axis=0)
                domains[domain] = {**confirm(verdict, self._names, means), "on": names}
        return domains

    def _describe(self, arm: Arm) -> dict[str, Any]:
        rows = len(training_rows(arm, self._study, self._settings.seed))
        return {**asdict(arm), "rows": rows, "share": arm.pairs / rows}

    def _of(self, texts: pd.Series) -> np.ndarray:
        """Probabilities [arms, seeds, texts, classes]."""
        return self._probabilities[:, :, self._study.test_texts.get_indexer(texts)]

    def _right(self, table: pd.DataFrame) -> np.ndarray:
        return self._of(table["text"]).argmax(-1) == table["label"].to_numpy()

    def _draws(self, table: pd.DataFrame) -> np.ndarray:
        truth, identity = table["label"].to_numpy(), self._harmless_with_identity(table)
        return bootstrap(
            truth, self._of(table["text"]), self._study.positive, identity, self._seed_weights, self._rng
        )

    def _harmless_with_identity(self, table: pd.DataFrame) -> np.ndarray:
        mentions = np.array([self._lexica.mentions("identity", text) for text in table["text"]])
        return mentions & (table["label"].to_numpy() != self._study.positive)

    def _scores(self, draws: np.ndarray, table: pd.DataFrame | None = None) -> dict[str, Any]:
        """For each arm: its metrics, and how they differ from each baseline's."""
        by_arm = dict(zip(self._names, draws, strict=True))
        scores = {
            name: {"metrics": _estimates(own), "change": {b: _estimates(own - by_arm[b]) for b in BASELINES}}
            for name, own in by_arm.items()
        }
        if table is not None:
            right = dict(zip(self._names, self._right(table), strict=True))
            for name, own in right.items():
                scores[name]["mcnemar"] = {b: mcnemar(own, right[b]) for b in BASELINES}
        return scores

    def _features(self) -> dict[str, Any]:
        originals = self._study.rows["text"][: self._study.n_originals].tolist()
        core = {"lexicon": self._lexica.types[self._settings.construct]}
        for name, test in self._study.tests.items():
            core[f"pivots of {name}"] = frozenset(map(word_key, pivot_words(originals, test)))
        explained = {name: [fit for fit in fits if "words" in fit] for name, fits in self._fits.items()}
        return {name: describe_features(fits, core) for name, fits in explained.items() if fits}

    def _robustness(self, test: pd.DataFrame, swapped: pd.Series) -> dict[str, Any]:
        """Macro-F1 on the rows that a swap changes, before and after it."""
        rows = test.loc[swapped.index]
        truth = rows["label"].to_numpy()
        both = (self._of(texts).argmax(-1) for texts in (rows["text"], swapped))
        arms = {
            arm: {
                "macro_f1_before": float(np.mean([macro_f1(truth, seed) for seed in before])),
                "macro_f1_after": float(np.mean([macro_f1(truth, seed) for seed in after])),
                "changed": float((before != after).mean()),
            }
            for arm, before, after in zip(self._names, *both, strict=True)
            if len(rows)
        }
        return {"rows": len(rows), "arms": arms}

    def _groups(self, test: pd.DataFrame) -> dict[str, Any]:
        right = pd.DataFrame(self._right(test).mean(axis=1).T, columns=self._names)
        return {
            column.removeprefix(GROUP): {
                value: {"rows": len(rows), "accuracy": rows.mean().to_dict()}
                for value, rows in right.groupby(test[column])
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
