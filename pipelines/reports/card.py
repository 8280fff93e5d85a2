"""The dataset card: `README.md` in a run folder."""

from pathlib import PurePosixPath
from typing import Any

import yaml

from pipelines.reports.page import render
from pipelines.reports.settings_view import without_examples
from pipelines.store.location import S3


def render_card(manifest: dict[str, Any]) -> str:
    export = manifest["export"]
    file = PurePosixPath(export["file"]).name
    front_matter: dict[str, Any] = {
        "pretty_name": "Counterfactually augmented training set",
        "task_categories": ["text-classification"],
        "tags": ["synthetic", "counterfactual-data-augmentation", "not-for-all-audiences"],
    }
    loadable = export["format"] != "xlsx"
    if loadable:  # without this, `datasets` would take the candidates and run.json for data too
        front_matter["configs"] = [
            {"config_name": "default", "data_files": [{"split": "train", "path": file}]}
        ]
    return render(
        "card.md",
        front_matter=_yaml(front_matter),
        export=export,
        file=file,
        loadable=loadable,
        counts=manifest["counts"],
        provenance=_yaml(_without_folders({key: manifest[key] for key in ("input", "models")})),
        settings=_yaml(_without_folders(without_examples(manifest["settings"]))),
    )


def _yaml(value: dict[str, Any]) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True).rstrip()


def _without_folders(value: Any) -> Any:
    """Cards get published, and where a file or a model lay is nobody else's business."""
    if isinstance(value, dict):
        short: dict[Any, Any] = {}
        for key, inner in value.items():
            name = _without_folders(key)  # two models' folders may have the same name
            short[f"{name} ({len(short) + 1})" if name in short else name] = _without_folders(inner)
        return short
    if isinstance(value, list | tuple):
        return [_without_folders(inner) for inner in value]
    if isinstance(value, str):  # `str` leaves behind a classifier that its name carries
        return PurePosixPath(value).name if value.startswith(("/", "~/", "./", "../", S3)) else str(value)
    return value
