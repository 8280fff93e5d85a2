"""What every method draws on: its models, its steering and the terms of Eq. 2."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

from genes_core.filters.rules import (
    Filter,
    Objection,
    has_label,
    is_edited,
    is_flipped,
    is_similar,
    is_verified,
)
from genes_core.filters.verifier import Verifier, load_verifier
from genes_core.guides.gradient import GradientSaliency
from genes_core.guides.guide import Guide, Lexicon, Saliency
from genes_core.guides.occlusion import OcclusionSaliency
from genes_core.guides.requirement import probability, requirements
from genes_core.guides.second_opinion import blended
from genes_core.guides.sentence_steering import SentenceSteering
from genes_core.guides.steering import Steering
from genes_core.guides.vocabulary import Vocabulary
from genes_core.labels import Labels
from genes_core.methods import method_named
from genes_core.methods.terms import (
    UserTerm,
    attribute_term,
    bertscore_term,
    bleu_term,
    fluency_term,
    protection_term,
    user_term,
)
from genes_core.models.classifier import Classifier
from genes_core.models.encoder import Encoder, floor_for
from genes_core.models.filler import Filler
from genes_core.models.language_model import LanguageModel
from genes_core.models.languages import ENGLISH, Languages
from genes_core.models.loading import best_device
from genes_core.models.rewriter import Rewriter
from genes_core.models.store import ModelStore
from genes_core.sampler.chain import Chain, State
from genes_core.sampler.energy import Energy, Term
from genes_core.settings import NO_MODEL, PRESET_MODELS, Settings
from genes_core.text.protection import protection
from genes_core.text.words import lower_words
from genes_core.word_counts import WordCounts


class Toolkit:
    """Each model is loaded when it is first asked for, by its name in `Models`."""

    def __init__(self, settings: Settings, store: ModelStore, terms: Sequence[UserTerm] = ()) -> None:
        self.settings, self.sampler, self.store = settings, settings.sampler, store
        self.protected = protection(settings.protect.words, settings.protect.patterns)
        self.user_terms = [*[protection_term(self.protected)] * bool(self.protected), *map(user_term, terms)]
        self.requirements = requirements(settings, store.classifier)

    @property
    def encoder(self) -> Encoder:
        return self.store.encoder(self.settings.models.encoder)

    @property
    def fluency(self) -> LanguageModel:
        return self.store.language_model(self.settings.models.fluency)

    @property
    def proposer(self) -> Rewriter:
        return self.store.rewriter(self.settings.models.proposer)

    @property
    def filler(self) -> Filler:
        return self.store.once(
            (Filler, self.encoder, self.is_english), partial(Filler, self.encoder, self.is_english)
        )

    @property
    def languages(self) -> Languages:
        return self.store.model(Languages, "languages")

    @property
    def is_english(self) -> bool:
        return set(self.settings.languages) <= {ENGLISH} and not self.encoder.is_multilingual

    def foreign(self, text: str) -> str:
        """The language of a text that the models cannot write."""
        wanted = self.settings.languages
        if not wanted and (method_named(self.settings.method).chats or not self.is_english):
            return ""
        return self.languages.foreign(text, wanted or [ENGLISH])

    def fluency_terms(self) -> list[Term]:
        """None for other languages than English, unless the user names a model that knows them."""
        name = self.settings.models.fluency
        is_unfit = name == NO_MODEL or (not self.is_english and name == PRESET_MODELS["cpu"].fluency)
        return [] if is_unfit else [fluency_term(self.fluency, self.sampler)]

    @cached_property
    def verifier(self) -> Verifier | None:
        return load_verifier(self.settings, self.store, self.requirements[0].options[0][0].classes)

    @cached_property
    def filters(self) -> list[Filter]:
        if method_named(self.settings.method).writes_anew:
            return [is_edited, has_label(self.verifier, self.settings)]
        verified = [is_verified(self.verifier, self.settings)] if self.verifier else []
        return [is_edited, is_flipped(self.settings, not self.verifier), is_similar(self.floor), *verified]

    @property
    def floor(self) -> float:
        return floor_for(self.encoder.layers, self.sampler.floor)

    def steering(self, writer: Filler | Rewriter, local: bool = False) -> Steering:
        guides = [guide for needed in self.requirements for guide, _ in needed.options]
        saliencies = {g: self.store.once((g, writer), partial(_saliency, g, writer.strings)) for g in guides}
        return Steering(self.requirements, saliencies, local)

    def verified_steering(self) -> Steering:
        """The filler's steering, with the verifier's view of words where it has gradients."""
        plain, verifier, filler = self.steering(self.filler), self.verifier, self.filler
        if not (verifier and self.sampler.verifier_share and hasattr(verifier.reader, "classifier")):
            return plain
        asked = {n: verifier.reader.classifier(c.statement, c.weights) for n, c in verifier.checks.items()}
        table = cache(lambda: next(iter(asked.values())).embed_strings(filler.strings))

        def of_yes(guide: Classifier) -> Lexicon:
            return GradientSaliency(guide, filler.strings, table()).lexicon(1)

        checks = {n: self.store.once((Lexicon, g, filler), partial(of_yes, g)) for n, g in asked.items()}

        def lexicon(target: int) -> Lexicon:
            share, first = self.sampler.verifier_share, plain.lexicon(target)
            make = partial(blended, first, checks, share, plain.guide, filler.strings, target)
            return self.store.once((*asked.items(), plain.guide, filler, target, share), make)

        return replace(plain, lexicons={target: lexicon(target) for target in range(len(verifier.classes))})

    def sentence_steering(self, texts: Sequence[str], targets: Sequence[int]) -> SentenceSteering:
        plain, name, lexicons = self.steering(self.filler), self.settings.discriminator, {}
        counts = self.store.once((WordCounts, name), lambda: WordCounts.load(name))
        for target in dict.fromkeys(targets):
            own = (text for text, its in zip(texts, targets, strict=True) if its == target)
            words = [word for word, _ in Counter(w for text in own for w in lower_words(text)).most_common()]
            make = partial(Vocabulary, plain, self.filler.strings, counts, target)
            lexicons[target] = self.store.once((plain.guide, self.filler, target), make).lexicon(
                words, self.sampler
            )
        return SentenceSteering(replace(plain, lexicons=lexicons), self.sampler)

    def paper_energy(self, floor: float) -> Energy:
        attributes = [attribute_term(needed, self.sampler.beta1) for needed in self.requirements]
        return Energy([self.bleu(twins_only=False), *attributes, *self.user_terms, self.bertscore(floor)])

    def bleu(self, twins_only: bool) -> Term:
        return bleu_term(self.sampler.beta2 * (1 - self.sampler.alpha), twins_only)

    def bertscore(self, floor: float) -> Term:
        return bertscore_term(self.encoder, self.sampler.beta2 * self.sampler.alpha, floor)

    def stops_early(self, state: State) -> bool:
        """The paper's rule, if `stop_at` is set."""
        best, enough = state.best, self.sampler.stop_at
        if best is None or enough is None or best.scores.get("bertscore", 1) < self.floor:
            return False
        return all(probability(best.scores[needed.name]) > enough for needed in self.requirements)


@dataclass(frozen=True)
class Block:
    """What a method builds the kernel of one block from."""

    tools: Toolkit
    labels: Labels
    sentences: SentenceSteering | None = None  # set where the chains are sentences of long texts
    objections: dict[Chain, Objection] = field(default_factory=dict)  # a proposer's, ahead of any filter's


def _saliency(guide: Guide, strings: Sequence[str]) -> Saliency:
    if isinstance(guide, Classifier):
        return GradientSaliency(guide, strings)
    return OcclusionSaliency(guide, strings, best_device())
