"""Loads each model once, when it is first needed."""

from collections.abc import Callable, Mapping
from typing import Any

from genes_core.hub import find_model, is_chat_model, is_endpoint
from genes_core.models.black_box import BlackBox
from genes_core.models.classifier import Classifier, load_classifier
from genes_core.models.encoder import Encoder
from genes_core.models.entailment import Entailment
from genes_core.models.label_reader import LabelReader
from genes_core.models.language_model import LanguageModel
from genes_core.models.rewriter import Rewriter
from genes_core.settings import Precision


class ModelStore:
    def __init__(self, precision: Precision, given: Mapping[str, Any] | None = None) -> None:
        """`given` holds models that are already in memory, by the names that settings use for them."""
        self.precision, self._given = precision, dict(given or {})
        self._held: dict[object, Any] = {}

    def classifier(self, name: str) -> Classifier | BlackBox:
        if name in self._given:
            return self._given[name]
        return self.once((Classifier, name), lambda: load_classifier(name, self.precision))

    def encoder(self, name: str) -> Encoder:
        return self.model(Encoder, name)

    def language_model(self, name: str) -> LanguageModel:
        return self.model(LanguageModel, name)

    def rewriter(self, name: str) -> Rewriter:
        return self.model(Rewriter, name)

    def chat(self, name: str) -> Any:
        # The other methods run where neither requests nor pydantic is installed.
        from genes_core.hosted.client import Client
        from genes_core.models.chat import ChatModel

        if is_endpoint(name) and name not in self._given:
            return self.once((Client, name), lambda: Client.named(name))
        return self.model(ChatModel, name)

    def give(self, name: str, model: Any) -> None:
        self._given[name] = model

    def reader(self, name: str) -> Any:
        """What a verifier asks: its `scores(texts, statement)` are the log-odds that the statement holds."""
        if name in self._given:
            return (
                self._given[name] if hasattr(self._given[name], "scores") else LabelReader(self._given[name])
            )
        if is_chat_model(name):
            return self.chat(name)
        info = find_model(name)
        if info.architecture.startswith("T5") or "entailment" in map(str.lower, info.classes):
            return self.model(Entailment, name)
        return LabelReader(self.classifier(name))

    def model(self, kind: Any, name: str) -> Any:
        return self._given.get(name) or self.once((kind, name), lambda: kind.load(name, self.precision))

    def once[T](self, key: object, make: Callable[[], T]) -> T:
        if key not in self._held:
            self._held[key] = make()
        return self._held[key]
