"""What makes a run the same run: a resumed job must match all of it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from genes_core.errors import GenesError
from genes_core.settings import Settings
from pipelines.run.folder import Manifest, RunFolder
from pipelines.tables.survey import Survey

_LONGEST_VALUE_SHOWN = 80


def with_earlier_preset(settings: Settings, earlier: Manifest | None) -> Settings:
    """A run keeps its preset on whatever hardware it is resumed."""
    if earlier and settings.preset == "auto":
        return replace(settings, preset=earlier["request"]["preset"])
    return settings


def request(settings: Settings, survey: Survey, limit: int | None) -> dict[str, Any]:
    """What was asked for, before any training, as JSON gives it back."""
    columns = {"text": survey.source.text, "label": survey.label, "id": survey.source.id}
    return json.loads(json.dumps(asdict(settings) | {"columns": columns, "limit": limit}))


def check_same_request(run: RunFolder, manifest: Manifest, asked: Mapping[str, Any]) -> None:
    if differences := list(_differences(manifest["request"], asked, "")):
        more = f", and {len(differences) - 3} more" if len(differences) > 3 else ""
        raise GenesError(
            f"{run} was made with other settings: {'; '.join(differences[:3])}{more}. "
            "Use the same ones, or another --out."
        )


def check_same_input(run: RunFolder, manifest: Manifest, survey: Survey) -> None:
    before = manifest["input"]
    if before["fingerprint"] != survey.fingerprint:
        how = "the number of rows is the same, but their content is not"
        if before["rows"] != survey.size:
            how = f"it had {before['rows']:,} rows, and this has {survey.size:,}"
        raise GenesError(f"{run} was made from other input: {how}. Restore that input, or start a new run.")


def check_same_models(run: RunFolder, manifest: Manifest, revisions: Mapping[str, str]) -> None:
    # By position: the name of a discriminator trained into the run changes when the folder is moved.
    for before, (name, revision) in zip(manifest["models"].values(), revisions.items(), strict=True):
        if before != revision:
            raise GenesError(
                f"{run} was made with another revision of the model {name} ({before}, now {revision}). "
                "Restore that one, or use another --out."
            )


def _differences(before: Any, now: Any, key: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for name in before | now:
            yield from _differences(before.get(name), now.get(name), f"{key}.{name}".lstrip("."))
    elif before != now:
        old, new = json.dumps(before), json.dumps(now)
        # Lists may hold users' texts, which errors never quote.
        hidden = isinstance(before or now, list) or max(len(old), len(new)) > _LONGEST_VALUE_SHOWN
        yield f"{key} differs" if hidden else f"{key} was {old}, now {new}"
