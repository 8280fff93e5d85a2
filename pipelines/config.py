"""Config files: the fields of `Settings`, plus the sections `columns`, `export` and `tune`."""

import random
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from typing import Any

import yaml

from genes_core.errors import GenesError
from genes_core.labels import label_key
from genes_core.methods import method_named
from genes_core.settings import Example, Prompt, Section, Settings, bounded, one_of
from genes_core.settings.parsing import parse
from pipelines.store.location import Location
from pipelines.tables import Columns, OutputFormat, open_table
from pipelines.tables.parts import texts

MAX_CONFIG_BYTES = 2**18


@dataclass(frozen=True, kw_only=True)
class Export(Section):
    """Which of the kept rows join the augmented set. It can change without generating again."""

    format: OutputFormat = one_of("parquet", OutputFormat)
    min_confidence: float | None = bounded(None, 0, 1)  # a stricter threshold than the run's
    top_n: int | None = bounded(None, 1)  # at most this many, the most confident first
    mix: float | None = bounded(None, 0, 0.99)  # the largest share of the set that may be synthetic
    keep_columns: tuple[str, ...] = ()  # further columns that a synthetic row takes from its source


@dataclass(frozen=True)
class Config:
    settings: Settings = field(default_factory=Settings)
    columns: Columns = field(default_factory=Columns)
    export: Export = field(default_factory=Export)
    tune: dict[str, Any] = field(default_factory=dict)

    @property
    def flipping(self) -> Columns:
        """The columns, where `to` says which of a row's several labels is flipped."""
        return replace(self.columns, flip=self.columns.flip or self.settings.to or None)


def load_config(path: str | None = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """Reads a config file. `overrides` has the file's shape and wins over it, except where it is None."""
    values = merged(_read_yaml(path) if path else {}, overrides or {})
    sections = {name: values.pop(name, None) or {} for name in ("columns", "export", "tune")}
    prompt = values.get("prompt")
    if isinstance(prompt, dict) and isinstance(pairs := prompt.get("examples"), str):
        prompt["examples"] = ()
        so_far = parse(Settings, values, beside=Config)
        prompt["examples"] = [asdict(pair) for pair in _sample_examples(pairs, so_far.prompt, so_far.seed)]
    settings = parse(Settings, values, beside=Config)
    method_named(settings.method)
    return Config(
        settings,
        parse(Columns, sections["columns"], "columns", Config),
        parse(Export, sections["export"], "export", Config),
        parse(dict[str, Any], sections["tune"], "tune"),
    )


def dump_config(config: Config) -> str:
    """YAML that `load_config` reads back, with only what differs from the defaults."""
    values = _changed(config)
    return yaml.safe_dump(values.pop("settings", {}) | values, sort_keys=False, allow_unicode=True)


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in overrides.items():
        if not isinstance(value, Mapping):
            result |= {} if value is None else {key: value}
        elif isinstance(below := result.get(key) or {}, Mapping):
            result[key] = merged(below, value)
    return result


def _changed(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_changed(item) for item in value]
    if not is_dataclass(value):
        return value
    defaults = {
        f.name: f.default_factory() if callable(f.default_factory) else f.default for f in fields(value)
    }
    return {name: _changed(item) for name, item in vars(value).items() if item != defaults[name]}


class _Loader(yaml.SafeLoader):
    """PyYAML would let the second of two equal keys silently replace the first."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem="a key is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def _read_yaml(path: str) -> dict[str, Any]:
    location = Location.of(path)
    if not location.exists():
        raise GenesError(f"There is no config file {path}.")
    with location.open() as file:
        content = file.read(MAX_CONFIG_BYTES + 1)
    if len(content) > MAX_CONFIG_BYTES:
        raise GenesError(f"{path} is over the limit for a config file, {MAX_CONFIG_BYTES // 1024} KiB.")
    try:
        values = yaml.load(content, _Loader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise GenesError(f"{path} is not valid YAML at line {line}: {error.problem}.") from None
    except yaml.YAMLError, RecursionError, ValueError:
        raise GenesError(f"{path} is not valid YAML in UTF-8.") from None
    if not isinstance(values, dict):
        raise GenesError(f"{path} must hold keys and values, such as `method: genes`.")
    return values


def _sample_examples(path: str, prompt: Prompt, seed: int) -> list[Example]:
    """A seeded sample of a pairs file: at most `shots` pairs for each label."""
    sources, rewrites = open_table([path], Columns(text="source_text")), open_table([path], Columns())
    cells = rewrites.read().select([sources.text, rewrites.text, rewrites.label]).columns
    by_label: dict[str, list[Example]] = defaultdict(list)
    for number, (source, text, label) in enumerate(zip(*map(texts, cells), strict=True), start=1):
        if not (source.strip() and text.strip() and label.strip()):
            raise GenesError(f"Row {number} of {path} lacks its source_text, text or label.")
        by_label[label_key(label)].append(Example(source_text=source, text=text, label=label))
    generator = random.Random(seed)
    return [
        example
        for _, examples in sorted(by_label.items())
        for example in generator.sample(examples, min(prompt.shots, len(examples)))
    ]
