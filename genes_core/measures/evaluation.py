"""Scores anyone's pairs, row by row. `summarize` turns the rows into figures with intervals."""

from collections.abc import Sequence

import numpy as np

from genes_core.guides.requirement import requirements
from genes_core.intervals import Estimate
from genes_core.labels import target_classes
from genes_core.measures.bertscore import bertscores
from genes_core.measures.bleu import SIMILAR, bleu2
from genes_core.measures.scores import (
    FLUENT,
    JUDGING_LANGUAGE_MODEL,
    PairScore,
    summarize,
)
from genes_core.models.store import ModelStore
from genes_core.records import Pair, Rating
from genes_core.settings import Settings
from genes_core.text.edits import added_words, words_changed

__all__ = ["Estimate", "Evaluator", "Pair", "PairScore", "summarize"]

PAIRS_AT_ONCE = 256  # bounds the memory that token embeddings take


class Evaluator:
    """The guiding discriminator and the attributes come from `settings`, and may be absent."""

    def __init__(
        self, settings: Settings, judge: str = "", language_model: str = JUDGING_LANGUAGE_MODEL
    ) -> None:
        self._settings = settings.resolved()
        self._judge, self._language_model = judge, language_model
        self._store = ModelStore(settings.models.precision)
        # Verdicts sit on thresholds, and a published figure should not depend on the processor.
        self._exact = ModelStore("float32")
        self._requirements = requirements(settings, self._store.classifier) if settings.discriminator else []
        if judge:
            self._exact.classifier(judge)

    @property
    def signature(self) -> str:
        parts = {
            "discriminator": self._settings.discriminator or "none",
            "judge": self._judge or "none",
            "bertscore": self._settings.models.encoder,
            "lm": self._language_model,
            "bleu2": f"13a,exp,>{SIMILAR}",
            "perplexity": f"<{FLUENT}x",
        }
        return "|".join(f"{name}:{value}" for name, value in parts.items())

    def score(self, pairs: Sequence[Pair], ratings: Sequence[Rating | None] | None = None) -> list[PairScore]:
        ratings = ratings or [None] * len(pairs)
        return [
            score
            for first in range(0, len(pairs), PAIRS_AT_ONCE)
            for score in self._score(
                pairs[first : first + PAIRS_AT_ONCE], ratings[first : first + PAIRS_AT_ONCE]
            )
        ]

    def _score(self, pairs: Sequence[Pair], ratings: Sequence[Rating | None]) -> list[PairScore]:
        sources, texts = [pair.source_text for pair in pairs], [pair.text for pair in pairs]
        edited = [
            bool(text.strip()) and text.split() != source.split()
            for source, text in zip(sources, texts, strict=True)
        ]
        changed = [pair for pair, is_edited in zip(pairs, edited, strict=True) if is_edited]
        levels, judged = self._levels(changed), self._judged(changed)
        both = [pair.source_text for pair in changed] + [pair.text for pair in changed]
        vectors = self._store.encoder(self._settings.models.encoder).embed(both)
        similarity = bertscores(vectors[: len(changed)], vectors[len(changed) :])
        surprise = [s.mean for s in self._exact.language_model(self._language_model).surprise(both)]
        ratios = np.exp(np.subtract(surprise[len(changed) :], surprise[: len(changed)])).tolist()
        places = np.cumsum(edited) - 1
        return [
            PairScore(
                edited=is_edited,
                levels={name: is_edited and bool(met[place]) for name, met in levels.items()},
                judged=None if judged is None else is_edited and bool(judged[place]),
                bleu2=bleu2(source, text),
                bertscore=similarity[place] if is_edited else float(bool(text.strip())),
                perplexity_ratio=ratios[place] if is_edited else 1.0,
                added=tuple(added_words(source, text)),
                words_changed=words_changed(source, text),
                rating=rating,
            )
            for source, text, is_edited, place, rating in zip(
                sources, texts, edited, places, ratings, strict=True
            )
        ]

    def _levels(self, pairs: Sequence[Pair]) -> dict[str, np.ndarray]:
        """For each requirement, whether it and all before it are met."""
        if not self._requirements:
            return {}
        texts = [pair.text for pair in pairs]
        guide = self._store.classifier(self._settings.discriminator)
        targets = target_classes((pair.label for pair in pairs), guide.classes, self._settings.label_map)
        label, *attributes = self._requirements
        met = [
            guide.log_probs(texts).argmax(1) == targets,
            *(a.log_odds(texts, targets) > 0 for a in attributes),
        ]
        return dict(
            zip([label.name, *(a.name for a in attributes)], np.logical_and.accumulate(met), strict=True)
        )

    def _judged(self, pairs: Sequence[Pair]) -> np.ndarray | None:
        if not self._judge:
            return None
        judge = self._exact.classifier(self._judge)
        targets = target_classes((pair.label for pair in pairs), judge.classes, self._settings.label_map)
        return judge.log_probs([pair.text for pair in pairs]).argmax(1) == targets
