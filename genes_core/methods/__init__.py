"""One entry a method. Reading an entry imports no torch: its kernel is loaded when a block needs it."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from genes_core.errors import GenesError
from genes_core.labels import Labels
from genes_core.settings import NO_MODEL, Sampler, Settings

if TYPE_CHECKING:
    from genes_core.methods.toolkit import Block
    from genes_core.sampler.chain import Kernel


@dataclass(frozen=True)
class Method:
    kernel: Callable[["Block"], "Kernel"]
    models: Callable[[Sampler], tuple[str, ...]] = lambda _: (
        "encoder",
    )  # the fields of `Models` that it loads
    searched: tuple[str, ...] = ()  # the fields of `Sampler` that a sweep varies unless told otherwise
    candidates_per_iteration: Callable[[Sampler], int] = lambda _: 1
    effort: tuple[str, ...] = ("iterations",)  # those that a sweep for cost varies: no filter reads them
    chats: bool = False  # its proposer is a chat model, which takes even a long text whole
    writes_anew: bool = False  # its sources are seeds that have the label, and its texts are no edits of them

    def takes(self, labels: Labels, label: str) -> bool:
        """Whether a row with this label is a source. One without a label is, so that it gets a status."""
        return not label.strip() or labels.is_source(label) != self.writes_anew


def _kernel(name: str, **constants: Any) -> Callable[["Block"], "Kernel"]:
    return lambda block: resolve_name(f"{__name__}.{name}:kernel")(block, **constants)


def _paper(*searched: str, **constants: bool) -> Method:
    return Method(_kernel("paper", **constants), lambda _: ("proposer", "encoder"), searched)


def _chat(move: str, *models: str, **fields: Any) -> Method:
    return Method(
        _kernel("chat", move=move), lambda _: ("proposer", "encoder", *models), chats=True, **fields
    )


_ENERGY = ("beta1", "beta2", "alpha", "temperature")
_LENGTH = ("proposals", "patience", "word_iterations")

METHODS: dict[str, Method] = {
    "genes-span": Method(
        _kernel("span"),
        lambda sampler: ("encoder", "fluency", "proposer") if sampler.rewrites else ("encoder", "fluency"),
        (*_ENERGY, "floor", "tilt", "fluency", "variety", "margin", *_LENGTH),
        lambda sampler: sampler.proposals,
        ("proposals", "patience", "finalists", "verified_finalists", "proposals_per_site", "margin", "tilt"),
    ),
    "genes": _paper("iterations", *_ENERGY, "floor", "gamma", steered=True, exact=True),
    "block-mm": _paper("iterations", *_ENERGY, "floor", exact=True),
    "casper": _paper("iterations", *_ENERGY, "gamma", steered=True),
    "prompt": _paper(greedy=True),
    "instruct": _chat("instruct", "fluency", searched=("temperature", "patience"), effort=("patience",)),
    "few-shot": _chat("few_shot"),
    "toxicraft": _chat("toxicraft", writes_anew=True),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise GenesError(f"method must be one of {', '.join(METHODS)}, not {name!r}.")
    return METHODS[name]


def check_proposer(method: str, proposer: str) -> None:
    from genes_core.hub import is_chat_model

    if method_named(method).chats and not is_chat_model(proposer):
        raise GenesError(
            f"The method {method} needs a chat model, or an endpoint's URL#MODEL, in models.proposer."
        )
    if is_chat_model(proposer) and not method_named(method).chats:
        raise GenesError(f"The method {method} cannot use a chat model. For that, use --method instruct.")


def generation_models(settings: Settings) -> list[str]:
    """The models that the method loads, apart from the discriminators."""
    models, roles = settings.resolved().models, method_named(settings.method).models(settings.sampler)
    return [name for role in (*roles, "verifier") if (name := getattr(models, role)) != NO_MODEL]
