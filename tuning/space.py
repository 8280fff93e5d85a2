"""Which of the sampler's settings a sweep varies, and over what."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import BaseModel, ValidationError

from genes_core.errors import GenesError
from genes_core.settings import Sampler
from genes_core.settings.parsing import parse

Space = dict[str, BaseDistribution]

PAPER: dict[str, Any] = {
    "iterations": 40,
    "beta1": 10.0,
    "beta2": 10.0,
    "alpha": 0.75,
    "floor": 0.875,
    "gamma": 0.1,
}

# How far the search goes from the starting value: by a step either way, or else by two factors.
_STEPS = {"alpha": 1.0, "floor": 0.04}
_USUAL_FACTORS = (1 / 2, 2)
_FACTORS: dict[str, tuple[float, float]] = {
    # A chain refuses a dissimilar flip only once BLEU-2 weighs several times as much as the label.
    "beta1": (1 / 2, 8),
    "beta2": (1 / 2, 32),
    **dict.fromkeys(("gamma", "fluency", "variety"), (1 / 4, 4)),
}

_LIMITS: dict[str, Any] = {setting.name: setting.metadata.get("range") for setting in fields(Sampler)}


class _Range(BaseModel, extra="forbid"):
    low: float
    high: float
    log: bool = False


def default_space(names: Iterable[str], start: Sampler) -> Space:
    """Ranges around `start` for these settings. A term that is turned off stays off."""
    return {name: _around(name, getattr(start, name)) for name in names if getattr(start, name)}


def parse_space(config: Mapping[str, Any]) -> Space:
    """A user's space: for each setting, a list of values or `{low, high, log}`."""
    return {name: _parse_setting(name, values) for name, values in config.items()}


def least_effort(space: Space, start: Sampler) -> Sampler:
    """Every count at the low end of its range. Random draws seldom come near that corner."""
    lows: dict[str, Any] = {name: own.low for name, own in space.items() if isinstance(own, IntDistribution)}
    return replace(start, **lows)


def paper_settings(start: Sampler) -> Sampler:
    return replace(start, **PAPER)


def paper_grid(method: str, start: Sampler) -> list[Sampler]:
    """The rows of the paper's Table 6, which include those of Table 3."""
    paper = paper_settings(start)
    if method == "casper":
        return [replace(paper, iterations=20, gamma=0.05), paper]
    rows = [(20, 5.0, 0.85), (20, 10.0, 0.875), (40, 5.0, 0.85), (40, 5.0, 0.875), (40, 10.0, 0.875)]
    return [replace(paper, iterations=n, beta2=beta2, floor=floor) for n, beta2, floor in rows]


def _around(name: str, value: float) -> BaseDistribution:
    if isinstance(value, bool):
        return CategoricalDistribution([False, True])
    least, most = _LIMITS[name]
    if name in _STEPS:
        return FloatDistribution(max(value - _STEPS[name], least), min(value + _STEPS[name], most))
    down, up = _FACTORS.get(name, _USUAL_FACTORS)
    low, high = max(value * down, least), min(value * up, most)
    if _is_whole(name):
        return IntDistribution(round(low), round(high), log=True)
    return FloatDistribution(low, high, log=True)


def _parse_setting(name: str, values: Any) -> BaseDistribution:
    if name not in _LIMITS:
        _checked(name, None)  # this raises, and names the nearest setting
    if isinstance(values, list) and values:
        return CategoricalDistribution([_checked(name, value) for value in values])
    try:
        wanted = _Range.model_validate(values)
    except ValidationError:
        raise GenesError(f"tune.space.{name} must be a list of values, or have low and high.") from None
    if _LIMITS[name] is None:
        raise GenesError(f"tune.space.{name} is not a number: give a list of values.")
    low, high = _checked(name, wanted.low), _checked(name, wanted.high)
    if low >= high or (wanted.log and low <= 0):
        raise GenesError(f"tune.space.{name} needs low under high, and over 0 on a log scale.")
    return (IntDistribution if _is_whole(name) else FloatDistribution)(low, high, log=wanted.log)


def _checked(name: str, value: Any) -> Any:
    """`value` in the setting's own type, if the sampler accepts it."""
    return getattr(parse(Sampler, {name: value}, "tune.space"), name)


def _is_whole(name: str) -> bool:
    return type(getattr(Sampler(), name)) is int
