"""Finds a model's labels and revision. A Hugging Face model is not loaded for that."""

import hashlib
import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from huggingface_hub import constants, hf_hub_download

from genes_core import word_counts
from genes_core.errors import GenesError
from genes_core.labels import head_classes, label_key
from genes_core.model_names import InMemory, is_function, runs_code, split_head

# Some machines set this to years, which overflows the hub client's wait for a connection.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)


@dataclass(frozen=True)
class ModelInfo:
    name: str
    revision: str  # the hub's commit, or a hash of the folder's configuration and weights
    classes: tuple[str, ...]
    architecture: str = ""
    heads: tuple[str, ...] = ()  # outputs that are each a yes or a no, where a model has such


def is_endpoint(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def is_chat_model(name: str) -> bool:
    return is_endpoint(name) or find_model(name).architecture.endswith("ForCausalLM")


def find_model(name: str) -> ModelInfo:
    if is_endpoint(name):
        from genes_core.hosted.client import Client

        return ModelInfo(name, Client.named(name).model, ())  # this sends nothing
    if runs_code(name) or split_head(name)[1]:
        return find_classifier(name)
    config_file = locate_config(name)
    config = json.loads(config_file.read_bytes())
    labels = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    classes = tuple(str(labels[index]) for index in sorted(labels, key=int))
    return ModelInfo(
        name=name,
        revision=_hash_folder(config_file.parent) if Path(name).is_dir() else config_file.parent.name,
        classes=classes,
        architecture=(config.get("architectures") or [""])[0],
        heads=classes if has_heads(config.get("problem_type"), len(classes)) else (),
    )


def has_heads(problem_type: str | None, outputs: int) -> bool:
    return problem_type == "multi_label_classification" or (outputs == 1 and problem_type != "regression")


def find_classifier(name: str) -> ModelInfo:
    """Refuses a bare language model, which would load with a random head."""
    if runs_code(name):
        return _find_black_box(name)
    model, wanted = split_head(name)
    info = find_model(model)
    _, classes = head_classes(info.classes, bool(info.heads), wanted, model)
    if not info.architecture.endswith("ForSequenceClassification") or len(classes) < 2:
        raise GenesError(f"{name} is not a classifier of two or more labels. Make one with `genes train`.")
    return replace(info, name=name, classes=classes)


def head_for(name: str, hints: Iterable[str]) -> str:
    """Of a classifier with several heads and none named, the first that one of the hints calls for."""
    if split_head(name)[1]:
        return ""
    heads = {label_key(head): head for head in find_classifier(name).heads}
    return next((heads[key] for key in map(label_key, hints) if key in heads), "")


def _find_black_box(name: str) -> ModelInfo:
    """The revision covers its file and its answers, since a function may read a model from anywhere."""
    from genes_core.models.black_box import BlackBox

    box, source = BlackBox.load(name), split_head(name)[0]
    digest = hashlib.sha256(box.sample.to_numpy().round(3).tobytes())
    if is_function(source):
        digest.update(source.encode())
        source = getattr(sys.modules[source.partition(":")[0]], "__file__", None) or ""
    if not isinstance(name, InMemory) and Path(source).is_file():
        with Path(source).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return ModelInfo(name, digest.hexdigest()[:40], box.classes, heads=box.heads)


def locate_config(name: str) -> Path:
    if Path(name).is_dir():
        config_file = Path(name, "config.json")
        if not config_file.is_file():
            raise GenesError(f"The folder {name} holds no model: it has no config.json.")
        return config_file
    try:
        return Path(hf_hub_download(name, "config.json"))
    except (OSError, ValueError) as error:
        raise GenesError(f"The model {name} is not a folder, and the hub did not supply it.") from error


def _hash_folder(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.name in ("config.json", word_counts.FILE) or path.suffix in (".safetensors", ".bin"):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
