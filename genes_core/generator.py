"""Labelled texts in, label-flipped twins out."""

import re
from collections.abc import Sequence
from dataclasses import replace

from genes_core.errors import GenesError
from genes_core.filters.calibration import calibrate, can_calibrate
from genes_core.filters.verifier import VERIFIED, Verifier
from genes_core.guides.requirement import LABEL, probability
from genes_core.labels import Labels
from genes_core.methods import method_named
from genes_core.methods.document import Document
from genes_core.methods.documents import edit_documents, outcomes_of
from genes_core.methods.terms import UserTerm
from genes_core.methods.toolkit import Block, Toolkit
from genes_core.models.store import ModelStore
from genes_core.records import FLIP, MAX_TEXT_CHARACTERS, Pair, Pairs, Row, Status
from genes_core.sampler.chain import Candidate
from genes_core.settings import Calibration, Settings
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
        self.classes = self._store.classifier(settings.discriminator).classes
        Labels(self.classes, settings.to, settings.label_map)  # a bad label should fail before more loading
        self._tools = Toolkit(self.settings, self._store, terms)

    @property
    def verifier(self) -> Verifier | None:
        return self._tools.verifier

    def calibrate(self, texts: Sequence[str], labels: Sequence[object]) -> Calibration:
        """Fits the verifier to labelled texts, for all later calls, and says how well it does on them."""
        rows = [row for row in _rows(texts, labels) if row.label.strip()]
        known = Labels(self.classes, self.settings.to, self.settings.label_map, {r.label: 0 for r in rows})
        named = replace(self.settings, label_map=known.full_map())
        class_ids = [known.index(row.label) for row in rows]
        calibration = calibrate(named, self._store, [row.text for row in rows], class_ids, self.classes)
        self.settings = replace(self.settings, calibration=calibration)
        self._tools = Toolkit(self.settings, self._store, self._terms)
        return calibration

    def load(self) -> "Generator":
        """Loads now what the first rows would, so that their time and their faults are their own."""
        tools = self._tools
        tools.encoder, tools.verifier, tools.languages  # noqa: B018
        if "fluency" in self._method.models(self.settings.sampler):
            tools.fluency_terms()
        if "proposer" in self._method.models(self.settings.sampler) and not self._method.chats:
            tools.proposer  # noqa: B018
        return self

    def with_settings(self, settings: Settings) -> "Generator":
        """A generator that shares the loaded models."""
        same_precision = settings.models.precision == self._store.precision
        return Generator(settings, self._terms, self._store if same_precision else None)

    def __call__(self, texts: Sequence[str], labels: Sequence[object] | str) -> list[Pair]:
        """One label may stand for all. The first call with enough rows of each label calibrates on them."""
        rows = _rows(texts, labels)
        if not self.settings.calibration and can_calibrate([row.label for row in rows]):
            self.calibrate([row.text for row in rows], [row.label for row in rows])
        return self.generate(rows)

    def generate(self, rows: Sequence[Row]) -> list[Pair]:
        """One result for each row and variant, in order."""
        labels = Labels(self.classes, self.settings.to, self.settings.label_map, {r.label: 0 for r in rows})
        results: dict[int, list[Pair]] = {}
        sources = [number for number, row in enumerate(rows) if self._method.takes(labels, row.label)]
        for first in range(0, len(sources), self.settings.block_rows):
            block = [n for n in sources[first : first + self.settings.block_rows] if not self._flaw(rows[n])]
            results |= zip(block, self._contained([rows[number] for number in block], labels), strict=True)
        not_taken = f"{'lacks' if self._method.writes_anew else 'already has'} the target label"
        return Pairs(
            result
            for number, row in enumerate(rows)
            for result in results.get(number)
            or self._without_edit(row, labels, "skipped", self._flaw(row) or not_taken)
        )

    def predict(self, texts: Sequence[str]) -> list[int]:
        """The index of the class that the discriminator gives each text."""
        return self._store.classifier(self.settings.discriminator).log_probs(texts).argmax(1).tolist()

    def _flaw(self, row: Row) -> str:
        if flaw := _flaw(row):
            return flaw
        language = self._tools.foreign(row.text)
        return f"the text is in a language that the models cannot write ({language})" if language else ""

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
        if self.verifier:
            self.verifier.forget()
        block = Block(self._tools, labels)
        edit_documents(documents, self._method, block)
        outcomes = dict(zip(documents, outcomes_of(documents, self._tools), strict=True))
        results: list[list[Pair]] = []
        for siblings in variants:
            results.append([])
            for document in siblings:
                results[-1].append(self._result(document, outcomes[document], block, results[-1]))
        return results

    def _result(self, document: Document, outcome: Candidate, block: Block, earlier: Sequence[Pair]) -> Pair:
        objections = filter(None, (check(outcome) for check in self._tools.filters))
        status, reason = block.objections.get(outcome.chain) or next(objections, ("kept", ""))
        if status == "kept" and any(result.text == outcome.text for result in earlier):
            status, reason = "duplicate", "the same as an earlier variant"
        return Pair(
            id=document.row.id,
            variant=document.variant,
            source_text=document.row.text,
            source_label=document.row.label,
            text=outcome.text,
            label=block.labels.name(document.target),
            status=status,
            reason=reason,
            method=self.settings.method,
            p_target=probability(outcome.scores[LABEL]),
            p_verified=probability(outcome.scores[VERIFIED]) if VERIFIED in outcome.scores else None,
            bertscore=outcome.scores.get("bertscore"),
            bleu2=outcome.scores["bleu2"],
            energy=outcome.energy,
            iterations=document.iterations,
            moves=",".join(outcome.moves),
            kind=self.settings.method if self._method.writes_anew else FLIP,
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


def _rows(texts: Sequence[str], labels: Sequence[object] | str) -> list[Row]:
    """Numbered from 1, like a table without ids."""
    texts = [texts] if isinstance(texts, str) else list(texts)
    labels = [labels] * len(texts) if isinstance(labels, str) else list(labels)
    if len(labels) != len(texts):
        raise GenesError(f"There are {len(texts)} texts but {len(labels)} labels.")
    pairs = enumerate(zip(texts, labels, strict=True), 1)
    return [Row(str(number), _as_text(text), _as_text(label)) for number, (text, label) in pairs]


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
