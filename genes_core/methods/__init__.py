"""One entry a method. Reading an entry imports no torch: its kernel is loaded when a block needs it."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from genes_core.errors import GenesError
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


def _kernel(name: str, **constants: Any) -> Callable[["Block"], "Kernel"]:
    return lambda block: resolve_name(f"{__name__}.{name}:kernel")(block, **constants)


def _paper(*searched: str, **constants: bool) -> Method:
    return Method(_kernel("paper", **constants), lambda _: ("proposer", "encoder"), searched)


_ENERGY = ("iterations", "beta1", "beta2", "alpha", "temperature")

METHODS: dict[str, Method] = {
    "genes-span": Method(
        _kernel("span"),
        lambda sampler: ("encoder", "fluency", "proposer") if sampler.rewrites else ("encoder", "fluency"),
        (*_ENERGY, "floor", "gamma", "tilt", "fluency", "variety", "margin", "proposals", "patience"),
        lambda sampler: sampler.proposals,
    ),
    "genes": _paper(*_ENERGY, "floor", "gamma", steered=True, exact=True),
    "block-mm": _paper(*_ENERGY, "floor", exact=True),
    "casper": _paper(*_ENERGY, "gamma", steered=True),
    "prompt": _paper(greedy=True),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise GenesError(f"method must be one of {', '.join(METHODS)}, not {name!r}.")
    return METHODS[name]


def generation_models(settings: Settings) -> list[str]:
    """The models that the method loads, apart from the discriminators."""
    models, roles = settings.resolved().models, method_named(settings.method).models(settings.sampler)
    return [name for role in (*roles, "verifier") if (name := getattr(models, role)) != NO_MODEL]
