"""Every setting of generation and training, with its default. A config file has the same shape."""

from dataclasses import dataclass, field, replace
from typing import Literal

from genes_core.errors import GenesError
from genes_core.model_names import as_name
from genes_core.records import FLIP
from genes_core.settings.calibration import Calibration
from genes_core.settings.calibration import Check as Check
from genes_core.settings.sampler import Sampler
from genes_core.settings.section import Section, bounded, one_of
from genes_core.text.protection import protection

Preset = Literal["auto", "cpu", "gpu"]
Precision = Literal["auto", "float32", "int8", "bfloat16"]


@dataclass(frozen=True, kw_only=True)
class Models(Section):
    """Hub names or folders. An empty name stands for the preset's model."""

    proposer: str = ""  # Flan-T5, or a chat model; one behind an endpoint is URL#MODEL
    encoder: str = ""  # a masked language model: BERTScore, and the word filler
    fluency: str = ""  # a causal language model, or "none"
    verifier: str = ""  # an entailment model, Flan-T5, a chat model or a classifier; or "none"
    base: str = ""  # what discriminators are fine-tuned from
    precision: Precision = one_of("auto", Precision)


@dataclass(frozen=True, kw_only=True)
class Training(Section):
    """Fine-tuning of one classifier. None stands for the preset's value."""

    epochs: float | None = bounded(None, 0.01, 1000)
    learning_rate: float | None = bounded(None, 0, 1)
    batch_size: int = bounded(16, 1)
    weight_decay: float = bounded(0.01, 0)
    max_rows: int | None = bounded(None, 10)  # a seeded sample of this size, if there are more
    max_tokens: int = bounded(256, 8)
    held_out: float = bounded(0.1, 0.01, 0.5)


@dataclass(frozen=True, kw_only=True)
class Attribute(Section):
    """A further property that rewrites must have, beyond the label. It needs `to`."""

    name: str
    value: str  # the discriminator's label to aim for
    discriminator: str = ""  # empty: train one from `column`
    column: str = ""  # empty: the column called `name`
    given: dict[str, str] = field(default_factory=dict)  # train only on rows with these column values
    group: str = ""  # of the attributes that share a group, any one is enough
    training: Training | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "discriminator", as_name(self.discriminator))


@dataclass(frozen=True, kw_only=True)
class Example(Section):
    """A few-shot example: `text` is `source_text` edited to have `label`."""

    source_text: str
    text: str
    label: str


@dataclass(frozen=True, kw_only=True)
class Prompt(Section):
    """What the language model is told about the task."""

    names: dict[str, str] = field(default_factory=dict)  # label -> what to call it
    definitions: dict[str, str] = field(default_factory=dict)  # label -> a sentence that defines it
    examples: tuple[Example, ...] = ()
    shots: int = bounded(5, 0, 20)
    traits: tuple[str, ...] = ()  # of the label, for `toxicraft`. With none, the model names them


@dataclass(frozen=True, kw_only=True)
class Neighbours(Section):
    """What neighbours are made from. An empty list stands for the built-in one."""

    groups: tuple[str, ...] = ()  # of people, in the plural
    things: tuple[str, ...] = ()  # in the plural
    quotations: tuple[str, ...] = ()  # sentences that condemn or endorse the text put in place of {}
    per_row: float | None = bounded(None, 0.01, 100)  # on average, of all kinds together; None: the command's
    abuse: bool | None = None  # whether the labels are about abuse; None reads their names and definitions

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(phrase.strip() for phrase in (*self.groups, *self.things)):
            raise GenesError("groups and things must not hold an empty entry.")
        if not all("{}" in frame for frame in self.quotations):
            raise GenesError("Each of quotations needs {} where the quoted text goes.")


@dataclass(frozen=True, kw_only=True)
class Protect(Section):
    """What edits leave alone, beyond links, @names and markup."""

    words: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        protection(self.words, self.patterns)


FOOLED = "fooled"  # the sampler's edit that flipped the discriminator, but kept its label
EDITS = ("sentence", "claim", "mention", "group", "thing", "negation", "quotation", "typo")
KINDS = (FLIP, FOOLED, *EDITS)
NO_MODEL = "none"
VERIFIER = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
PRESET_MODELS = {
    "cpu": Models(
        proposer="google/flan-t5-base",
        encoder="distilbert/distilroberta-base",
        fluency="distilbert/distilgpt2",
        verifier=VERIFIER,
        base="distilbert/distilroberta-base",
    ),
    "gpu": Models(
        proposer="google/flan-t5-large",
        encoder="FacebookAI/roberta-large",
        fluency="distilbert/distilgpt2",
        verifier=VERIFIER,
        base="FacebookAI/roberta-large",
    ),
}
PRESET_BLOCK_ROWS = {"cpu": 32, "gpu": 512}


@dataclass(frozen=True, kw_only=True)
class Settings(Section):
    """Everything that decides what text comes out."""

    discriminator: str = ""
    to: str = ""  # only make this label; empty makes both directions
    label_map: dict[str, str] = field(default_factory=dict)  # the data's label -> the discriminator's
    attributes: tuple[Attribute, ...] = ()
    method: str = "genes-span"  # one of `genes_core.methods.METHODS`
    kinds: tuple[str, ...] = ()  # of KINDS, or "all"; empty makes twins alone
    languages: tuple[
        str, ...
    ] = ()  # that the models write; empty is English, or any for a multilingual encoder
    preset: Preset = one_of("auto", Preset)
    seed: int = bounded(0, 0, 2**32 - 1)
    variants: int = bounded(1, 1, 100)
    min_confidence: float = bounded(0.7, 0, 1)  # least probability of the target for a kept row
    models: Models = Models()
    sampler: Sampler = Sampler()
    prompt: Prompt = Prompt()
    neighbours: Neighbours = Neighbours()
    protect: Protect = Protect()
    training: Training = Training()
    calibration: Calibration | None = None  # a job makes it from the labelled rows

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "discriminator", as_name(self.discriminator))  # it may be the model itself
        if self.attributes and not self.to:
            raise GenesError("Attributes describe one target label: name it with --to.")
        if self.method == "toxicraft" and not self.to:
            raise GenesError(
                "toxicraft writes texts of one label, from the rows that have it. Name it with --to."
            )
        if unknown := [kind for kind in self.kinds if kind not in (*KINDS, "all")]:
            raise GenesError(f"There is no kind {unknown[0]!r}. Choose from {', '.join(KINDS)}, or all.")
        if self.has_neighbours and not self.verifies:
            raise GenesError("Neighbours get their labels from a verifier: name one in models.verifier.")

    def makes(self, kind: str) -> bool:
        return kind in (self.kinds or [FLIP]) or "all" in self.kinds

    @property
    def samples(self) -> bool:
        """Whether the sampler runs."""
        return self.makes(FLIP) or self.makes(FOOLED)

    @property
    def has_neighbours(self) -> bool:
        return any(kind != FLIP for kind in self.kinds)

    def resolved(self) -> "Settings":
        """These settings with the preset chosen and every model named."""
        preset = _preset_of_this_machine() if self.preset == "auto" else self.preset
        chosen = {name: value for name, value in vars(self.models).items() if value}
        return replace(self, preset=preset, models=replace(PRESET_MODELS[preset], **chosen))

    @property
    def verifies(self) -> bool:
        return self.models.verifier != NO_MODEL

    @property
    def block_rows(self) -> int:
        """Sources in a block. A block is generated together, so its size is part of the result."""
        return PRESET_BLOCK_ROWS[self.resolved().preset]


def _preset_of_this_machine() -> Preset:
    import torch

    return "gpu" if torch.cuda.is_available() else "cpu"
