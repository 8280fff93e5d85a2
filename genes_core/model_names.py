"""The ways to name a classifier. Nothing here loads one."""

import os
import re
from pathlib import Path
from typing import Any, Self

PIPELINE_SUFFIXES = (".skops", ".joblib")
_FUNCTION = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


class InMemory(str):
    """The name of a classifier that Python holds. It carries the classifier along, to workers too."""

    model: Any
    head: str

    def __deepcopy__(self, _: object) -> Self:
        return self

    # The name is the same in every process, so that a folder resumes. Two objects still differ.
    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True and getattr(other, "model", self.model) is self.model

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def as_name(classifier: Any, head: str = "") -> str:
    if isinstance(classifier, str):
        return classifier
    if isinstance(classifier, os.PathLike) or classifier is None:
        return str(classifier or "")
    name = InMemory(join_head(f"<{getattr(classifier, '__name__', type(classifier).__name__)}>", head))
    name.model, name.head = classifier, head
    return name


def split_head(name: str) -> tuple[str, str]:
    """`MODEL#HEAD` names one output of a model that gives several labels at once."""
    model, _, head = name.rpartition("#")
    is_whole = not model or "/" in head or name.startswith(("http://", "https://")) or Path(name).exists()
    return (name, "") if is_whole else (model, head)


def join_head(model: str, head: str) -> str:
    if isinstance(model, InMemory) and head:
        return as_name(model.model, head)
    return f"{model}#{head}" if head else model


def is_pipeline_file(name: str) -> bool:
    return name.lower().endswith(PIPELINE_SUFFIXES) and not is_function(name)


def is_function(name: str) -> bool:
    return bool(_FUNCTION.fullmatch(name)) and not Path(name).exists()


def runs_code(name: str) -> bool:
    """Whether loading it runs the user's code. Only a user may give such a name, never a stored run."""
    model = split_head(name)[0]
    return isinstance(name, InMemory) or is_pipeline_file(model) or is_function(model)
