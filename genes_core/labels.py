"""How the data's labels meet a discriminator's."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from genes_core.errors import GenesError

_FLAGS = {"0": 0, "no": 0, "1": 1, "yes": 1}


def label_key(label: object) -> str:
    """The form in which labels are compared: case, padding, `1.0` and `true` make no new label."""
    key = unicodedata.normalize("NFKC", str(label)).strip().casefold()
    key = key.removesuffix(".0") if key.removesuffix(".0").lstrip("-").isdigit() else key
    return {"true": "1", "false": "0"}.get(key, key)


def class_index(label: str, classes: Sequence[str], label_map: Mapping[str, str] | None = None) -> int:
    """The model's output that stands for `label`. A map's entry for another model is passed over."""
    mapped = {label_key(ours): theirs for ours, theirs in (label_map or {}).items()}
    keys = [label_key(name) for name in classes]
    for key in (label_key(mapped.get(label_key(label), label)), label_key(label)):
        # transformers calls unnamed classes LABEL_0, LABEL_1...
        for spelling in (key, f"label_{key}", re.sub(r"^no[nt]?[ _-]?", "not ", key)):
            if spelling in keys:
                return keys.index(spelling)
        if len(keys) == 2 and key.removeprefix("not ") in keys:
            return 1 - keys.index(key.removeprefix("not "))
        if key in _FLAGS and _is_yes_or_no(keys):
            return _FLAGS[key]
    # A long "label" is usually a text from the wrong column, and errors never quote text.
    shown = f"The label {label!r}" if len(label) <= 30 else "A label of over 30 characters"
    raise GenesError(
        f"{shown} is not one of the discriminator's ({', '.join(classes)}). "
        "Check --label-column and --to, or map the labels with label_map."
    )


def head_classes(
    outputs: Sequence[str], independent: bool, head: str, model: str
) -> tuple[int | None, tuple[str, ...]]:
    """The output to read, if only one, and the classes. Of independent outputs, the default is the first."""
    if not independent:
        if head:
            raise GenesError(f"{model} chooses one label of {', '.join(outputs)}: leave out #{head}.")
        return None, tuple(outputs)
    try:
        index = class_index(head, outputs) if head else 0
    except GenesError:
        raise GenesError(f"{model} has no output {head!r}, only {', '.join(outputs)}.") from None
    name = outputs[index]
    return index, ("LABEL_0", "LABEL_1") if name.startswith("LABEL_") else (f"not {name}", name)


def _is_yes_or_no(classes: Sequence[str]) -> bool:
    return len(classes) == 2 and classes[0] == f"not {classes[1]}"


def _sides_as_flags(labels: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    """For a model of 0 and 1, `not rude` is the first and `rude` the second."""
    named = [label for label in labels if label.startswith("not ")]
    if named and [label_key(name).removeprefix("label_") for name in classes] == ["0", "1"]:
        return {named[0]: classes[0], named[0].removeprefix("not "): classes[1]}
    return {}


def target_classes(labels: Iterable[str], classes: Sequence[str], label_map: Mapping[str, str]) -> list[int]:
    return [class_index(label, classes, label_map) for label in labels]


class Labels:
    """Chooses each row's target, and spells it as the data does."""

    def __init__(
        self, classes: Sequence[str], to: str, label_map: Mapping[str, str], seen: Iterable[str] = ()
    ) -> None:
        self.classes = list(classes)
        seen = list(seen)
        self._label_map = dict(label_map) or _sides_as_flags([*seen, to], classes)
        self._spelling: dict[int, str] = {}
        for label in (*label_map, *seen, to):
            if label.strip():
                self._spelling.setdefault(self.index(label), label.strip())
        self._to = self.index(to) if to else None
        for label, theirs in label_map.items():
            self._check_spelling(label, theirs)

    def _check_spelling(self, label: str, theirs: str) -> None:
        """A slip would be passed over like a judge's entry, and leave the label with the wrong class."""
        keys = [label_key(name) for name in self.classes]
        for meant in difflib.get_close_matches(label_key(theirs), keys, n=1, cutoff=0.85):
            if label.strip() and keys.index(meant) != self.index(label):
                raise GenesError(f"label_map gives {theirs!r} for {label!r}. Did you mean {meant!r}?")

    def index(self, label: str) -> int:
        return class_index(label, self.classes, self._label_map)

    def name(self, index: int) -> str:
        if index in self._spelling:
            return self._spelling[index]
        name = self.classes[index]
        if any(known.isdigit() for known in self._spelling.values()):
            name = str(index) if _is_yes_or_no(self.classes) else name.removeprefix("LABEL_")
        return name.lower() if any(known.islower() for known in self._spelling.values()) else name

    def is_source(self, label: str) -> bool:
        """False for a row that already has the label asked for."""
        return not label.strip() or self.index(label) != self._to

    def target(self, label: str) -> int:
        if self._to is None and (count := len(self.classes)) > 2:
            raise GenesError(f"There are {count} labels ({', '.join(self.classes)}): pick one with --to.")
        return 1 - self.index(label) if self._to is None else self._to

    def full_map(self) -> dict[str, str]:
        """A `label_map` that lets any one block spell labels as the whole input does."""
        return {self.name(index): name for index, name in enumerate(self.classes)} | self._label_map
