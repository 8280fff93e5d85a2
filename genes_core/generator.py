"""Labelled texts in, label-flipped twins out."""

import re
from collections.abc import Sequence

from genes_core.errors import GenesError
from genes_core.filters.rules import is_edited, is_flipped, is_similar
from genes_core.guides.requirement import LABEL, probability
from genes_core.labels import Labels
from genes_core.methods import method_named
from genes_core.methods.documents import Document, edit_documents
from genes_core.methods.terms import UserTerm
from genes_core.methods.toolkit import Block, Toolkit
from genes_core.models.store import ModelStore
from genes_core.records import MAX_TEXT_CHARACTERS, Pair, Row, Status
from genes_core.settings import Settings
from genes_core.text.words import passages


class Generator:
    """Holds the models. `terms` are added to the energy: each maps sources and rewrites to numbers >= 0."""

    def __init__(
        self, settings: Settings, terms: Sequence[UserTerm] = (), store: ModelStore | None = None
    ) -> None:
        if not settings.discriminator:
            raise GenesError("A Generator needs a discriminator. `genes train` makes one.")
        self.settings = settings.resolved()
        self._terms, self._method = terms, method_named(settings.method)
        self._store = store or ModelStore(self.settings.models.precision)
        self._classes = self._store.classifier(settings.discriminator).classes
        Labels(self._classes, settings.to, settings.label_map)  # a bad label should fail before more loading
        self._tools = Toolkit(self.settings, self._store, terms)
        for role in self._method.models(settings.sampler):
            getattr(self._tools, role)
        self._filters = [is_edited, is_flipped(settings), is_similar(self._tools.floor)]

    def with_settings(self, settings: Settings) -> "Generator":
        """A generator that shares the loaded models."""
        same_precision = settings.models.precision == self._store.precision
        return Generator(settings, self._terms, self._store if same_precision else None)

    def __call__(self, texts: Sequence[str], labels: Sequence[object] | str) -> list[Pair]:
        """Rows are numbered from 1, like a table without ids. One label may stand for all."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        labels = [labels] * len(texts) if isinstance(labels, str) else list(labels)
        if len(labels) != len(texts):
            raise GenesError(f"There are {len(texts)} texts but {len(labels)} labels.")
        pairs = enumerate(zip(texts, labels, strict=True), 1)
        return self.generate(
            [Row(str(number), _as_text(text), _as_text(label)) for number, (text, label) in pairs]
        )

    def generate(self, rows: Sequence[Row]) -> list[Pair]:
        """One result for each row and variant, in order."""
        labels = Labels(self._classes, self.settings.to, self.settings.label_map, {r.label: 0 for r in rows})
        results: dict[int, list[Pair]] = {}
        sources = [number for number, row in enumerate(rows) if labels.is_source(row.label)]
        for first in range(0, len(sources), self.settings.block_rows):
            block = [n for n in sources[first : first + self.settings.block_rows] if not _flaw(rows[n])]
            results |= zip(block, self._contained([rows[number] for number in block], labels), strict=True)
        return [
            result
            for number, row in enumerate(rows)
            for result in results.get(number)
            or self._without_edit(row, labels, "skipped", _flaw(row) or "already has the target label")
        ]

    def predict(self, texts: Sequence[str]) -> list[int]:
        """The index of the class that the discriminator gives each text."""
        return self._store.classifier(self.settings.discriminator).log_probs(texts).argmax(1).tolist()

    def _contained(self, rows: Sequence[Row], labels: Labels) -> list[list[Pair]]:
        """Halves a block that raises, until the error belongs to one row."""
        try:
            return self._block(rows, labels) if rows else []
        except GenesError:
            raise
        except Exception as error:
            if len(rows) == 1:
                self._check_health(rows[0].label, labels)
                # The message could quote the text, so only the type is told.
                return [self._without_edit(rows[0], labels, "failed", type(error).__name__)]
        middle = len(rows) // 2
        return self._contained(rows[:middle], labels) + self._contained(rows[middle:], labels)

    def _check_health(self, label: str, labels: Labels) -> None:
        """An error that any row would meet, such as a lost GPU, must stop the run and not fail every row."""
        try:
            self._block([Row("health", "This one is an ordinary sentence.", label)], labels)
        except Exception as error:
            raise GenesError(f"Generation fails on any text: {error!r}") from error

    def _block(self, rows: Sequence[Row], labels: Labels) -> list[list[Pair]]:
        settings = self.settings
        variants = [
            [
                Document(row, variant, labels.target(row.label), settings.seed)
                for variant in range(settings.variants)
            ]
            for row in rows
        ]
        documents = [document for siblings in variants for document in siblings]
        edit_documents(documents, self._method, Block(self._tools, labels))
        results: list[list[Pair]] = []
        for siblings in variants:
            results.append([])
            for document in siblings:
                results[-1].append(self._result(document, labels, results[-1]))
        return results

    def _result(self, document: Document, labels: Labels, earlier: Sequence[Pair]) -> Pair:
        outcome = document.outcome(self._tools)
        status, reason = next(filter(None, (check(outcome) for check in self._filters)), ("kept", ""))
        if status == "kept" and any(result.text == outcome.text for result in earlier):
            status, reason = "duplicate", "the same as an earlier variant"
        return Pair(
            id=document.row.id,
            variant=document.variant,
            source_text=document.row.text,
            source_label=document.row.label,
            text=outcome.text,
            label=labels.name(document.target),
            status=status,
            reason=reason,
            method=self.settings.method,
            p_target=probability(outcome.scores[LABEL]),
            bertscore=outcome.scores.get("bertscore"),
            bleu2=outcome.scores["bleu2"],
            energy=outcome.energy,
            iterations=document.iterations,
            moves=",".join(outcome.moves),
        )

    def _without_edit(self, row: Row, labels: Labels, status: Status, reason: str) -> list[Pair]:
        target = labels.name(labels.target(row.label)) if row.label.strip() else ""
        variants = range(self.settings.variants)
        return [
            Pair.of(
                row,
                row.text,
                target,
                variant=variant,
                method=self.settings.method,
                status=status,
                reason=reason,
            )
            for variant in variants
        ]


def _flaw(row: Row) -> str:
    if not row.text.strip():
        return "the text is empty"
    if not row.label.strip():
        return "the label is missing"
    if len(row.text) > MAX_TEXT_CHARACTERS:
        return f"the text is over {MAX_TEXT_CHARACTERS:,} characters"
    if re.search("[\\ud800-\\udfff]", row.text):
        return "the text holds half of a character, which no model can read"
    return "" if passages(row.text) else "the text has no word that can be edited"


def _as_text(value: object) -> str:
    return "" if value is None or value != value else str(value)  # pandas marks a gap with NaN
