"""A run or sweep of the first release keeps that release's defaults, so its own command still fits it."""

from dataclasses import replace
from typing import Any

from genes_core.settings import Sampler, Settings

FIRST_SAMPLER = {"variety": 2.5, "margin": 0.9, "proposals": 6, "patience": 3, "rewrites": True}
FIRST_ENCODER = "FacebookAI/roberta-base"


def with_earlier_defaults(settings: Settings, request: dict[str, Any]) -> Settings:
    if "verifier" in request["models"]:
        return settings
    sampler, models = settings.sampler, settings.models
    earlier: dict[str, Any] = {
        name: first
        for name, first in FIRST_SAMPLER.items()
        if request["sampler"][name] == first and getattr(sampler, name) == getattr(Sampler(), name)
    }
    if not models.encoder and request["models"]["encoder"] == FIRST_ENCODER:
        models = replace(models, encoder=FIRST_ENCODER)
    return replace(settings, sampler=replace(sampler, **earlier), models=models)
