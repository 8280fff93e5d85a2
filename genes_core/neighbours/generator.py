"""Labelled texts in; twins and neighbours out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from genes_core.errors import GenesError
from genes_core.generator import Generator
from genes_core.labels import Labels
from genes_core.models.store import ModelStore
from genes_core.neighbours.labelling import labelled, neighbours_of
from genes_core.records import FLIP, Pair, Row
from genes_core.settings import FOOLED, Settings


class NeighbourGenerator:
    """Makes every kind in `settings.kinds`."""

    def __init__(self, settings: Settings, store: ModelStore | None = None) -> None:
        store = store or ModelStore(settings.models.precision)
        self._twins = Generator(settings, store=store)
        self._settings, self._classifier = self._twins.settings, store.classifier(settings.discriminator)
        if not (verifier := self._twins.verifier):
            raise GenesError("The verifier cannot tell what the labels mean: set prompt.definitions.")
        self._verifier, self.predict = verifier.for_new_texts(), self._twins.predict

    def generate(self, rows: Sequence[Row]) -> list[Pair]:
        """At least one result for each row, in order. A row's variants are numbered across the kinds."""
        settings = self._settings
        twins = self._twins.generate(rows) if settings.samples else []
        self._verifier.forget()
        found: dict[str, list[Pair]] = defaultdict(list)
        for pair in (
            *(twins if settings.makes(FLIP) else []),
            *(self._fooled(twins) if settings.makes(FOOLED) else []),
            *neighbours_of(rows, self._verifier, settings, self._classifier),
        ):
            found[pair.id].append(replace(pair, variant=len(found[pair.id])))
        nothing = {
            "status": "skipped",
            "reason": "it offers no edit in English, or none was chosen",
            "kind": "",
        }
        return [pair for row in rows for pair in found[row.id] or [Pair.of(row, row.text, "", **nothing)]]

    def _fooled(self, twins: Sequence[Pair]) -> list[Pair]:
        settings = self._settings
        labels = Labels(self._verifier.classes, settings.to, settings.label_map)
        doubted = [replace(twin, kind=FOOLED, p_target=None) for twin in twins if twin.status == "unverified"]
        pairs = labelled(doubted, [pair.text for pair in doubted], self._verifier, settings)
        return [pair for pair in pairs if labels.index(pair.label) == labels.index(pair.source_label)]
