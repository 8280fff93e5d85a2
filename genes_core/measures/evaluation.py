"""Scores anyone's pairs, row by row. `summarize` turns the rows into figures with intervals."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import batched

import numpy as np

from genes_core.errors import GenesError
from genes_core.guides.requirement import requirements
from genes_core.labels import class_index, target_classes
from genes_core.measures.bertscore import bertscores
from genes_core.measures.bleu import bleu2
from genes_core.measures.scores import JUDGING_LANGUAGE_MODEL, PairScore, summarize
from genes_core.models.store import ModelStore
from genes_core.records import Pair
from genes_core.settings import Settings
from genes_core.text.edits import added_words, words_changed

__all__ = ["Evaluator", "Pair", "summarize"]

PAIRS_AT_ONCE = 256  # bounds the memory that token embeddings take


class Evaluator:
    """The guiding discriminator and the attributes come from `settings`, and may be absent."""

    def __init__(
        self,
        settings: Settings,
        judge: str = "",
        language_model: str = JUDGING_LANGUAGE_MODEL,
        store: ModelStore | None = None,
    ) -> None:
        self._settings = settings.resolved()
        self._judge, self._language_model = judge, language_model
        self._store = store or ModelStore(settings.models.precision)
        # Verdicts sit on thresholds, and a published figure should not depend on the processor.
        self._exact = ModelStore("float32")
        self._requirements = requirements(settings, self._store.classifier) if settings.discriminator else []
        if judge:
            self._exact.classifier(judge)

    def score(self, pairs: Sequence[Pair]) -> list[PairScore]:
        return [score for some in batched(pairs, PAIRS_AT_ONCE) for score in self._score(some)]

    def _score(self, pairs: Sequence[Pair]) -> list[PairScore]:
        changed = [pair for pair in pairs if pair.text.split() not in ([], pair.source_text.split())]
        levels = self._levels(changed)
        both = [pair.source_text for pair in changed] + [pair.text for pair in changed]
        vectors = self._store.encoder(self._settings.models.encoder).embed(both)
        similarity = bertscores(vectors[: len(changed)], vectors[len(changed) :])
        surprise = [s.mean for s in self._exact.language_model(self._language_model).surprise(both)]
        ratios = np.exp(np.subtract(surprise[len(changed) :], surprise[: len(changed)])).tolist()
        if self._judge:  # a pair's label must be known, though a source's need not be
            classes = self._exact.classifier(self._judge).classes
            target_classes({pair.label for pair in changed}, classes, self._settings.label_map)
        judged = self._judged([(pair.text, pair.label) for pair in changed])
        sources_judged = self._judged([(pair.source_text, pair.source_label) for pair in pairs])
        places = {id(pair): place for place, pair in enumerate(changed)}

        def score(pair: Pair, source_judged: bool | None) -> PairScore:
            unedited = PairScore(
                edited=False,
                levels=dict.fromkeys(levels, False),
                judged=False if self._judge else None,
                bleu2=bleu2(pair.source_text, pair.text),
                bertscore=float(bool(pair.text.strip())),
                perplexity_ratio=1.0,
                added=tuple(added_words(pair.source_text, pair.text)),
                words_changed=words_changed(pair.source_text, pair.text),
                source_judged=source_judged,
            )
            if (place := places.get(id(pair))) is None:
                return unedited
            return replace(
                unedited,
                edited=True,
                levels={name: bool(met[place]) for name, met in levels.items()},
                judged=judged[place],
                bertscore=similarity[place],
                perplexity_ratio=ratios[place],
            )

        return list(map(score, pairs, sources_judged))

    def _levels(self, pairs: Sequence[Pair]) -> dict[str, np.ndarray]:
        """For each requirement, whether it and all before it are met."""
        if not self._requirements:
            return {}
        texts = [pair.text for pair in pairs]
        guide = self._store.classifier(self._settings.discriminator)
        targets = target_classes((pair.label for pair in pairs), guide.classes, self._settings.label_map)
        met = [guide.log_probs(texts).argmax(1) == targets]
        met += [attribute.log_odds(texts, targets) > 0 for attribute in self._requirements[1:]]
        return dict(
            zip([one.name for one in self._requirements], np.logical_and.accumulate(met), strict=True)
        )

    def _judged(self, labelled: Sequence[tuple[str, str]]) -> list[bool | None]:
        """Whether the judge gives each text its label. None for a label that it does not know."""
        if not self._judge:
            return [None] * len(labelled)
        judge, classes = self._exact.classifier(self._judge), {}
        for label in {label for _, label in labelled}:
            with suppress(GenesError):
                classes[label] = class_index(label, judge.classes, self._settings.label_map)
        texts = list(dict.fromkeys(text for text, label in labelled if label in classes))
        predicted = dict(zip(texts, judge.log_probs(texts).argmax(1).tolist(), strict=True))
        return [predicted[text] == classes[label] if label in classes else None for text, label in labelled]
