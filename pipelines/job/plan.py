"""What a job will generate: its models, its source rows, and how they are cut into blocks and tasks."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import batched

import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.hub import ModelInfo, find_classifier, find_model
from genes_core.labels import Labels, class_index
from genes_core.methods import check_proposer, method_named
from genes_core.records import Row
from genes_core.settings import PRESET_MODELS, Attribute, Settings
from pipelines.cluster.model_cache import local_model, with_head
from pipelines.cluster.shipping import discriminators, models_in_use
from pipelines.tables.survey import Survey, stratified_sample

# Ray Data's memory grows with its tasks, so a large job puts several blocks in each.
MOST_TASKS = 1024
TASK_SCHEMA = pa.schema({"block": pa.int64(), "id": pa.string(), "text": pa.string(), "label": pa.string()})


def find_models(settings: Settings, *others: str, known: Container[str] = ()) -> dict[str, ModelInfo]:
    """The models that generation loads, and any others. Raises for the first that is missing or unfit."""
    names = [name for name in dict.fromkeys([*models_in_use(settings), *others]) if name not in known]

    def find(name: str) -> ModelInfo:
        return (find_classifier if name in discriminators(settings) else find_model)(local_model(name))

    with ThreadPoolExecutor() as threads:
        models = dict(zip(names, threads.map(find, names), strict=True))
    for attribute in settings.attributes:
        if attribute.discriminator in models:
            _check_value(attribute, models[attribute.discriminator].classes)
    # Also where the method loads none: a chat model that the user names must not be passed over.
    proposer = settings.resolved().models.proposer
    if proposer in models or proposer not in (preset.proposer for preset in PRESET_MODELS.values()):
        check_proposer(settings.method, local_model(proposer))
    return models


def with_chosen_head(settings: Settings, survey: Survey) -> Settings:
    """Of a discriminator's several outputs, the one that `to`, the label column or a label names."""
    hints = [settings.to, *settings.label_map.values(), survey.label, *survey.labels]
    return replace(settings, discriminator=with_head(settings.discriminator, hints))


def _check_value(attribute: Attribute, classes: Sequence[str]) -> None:
    try:
        class_index(attribute.value, classes)
    except GenesError:
        raise GenesError(
            f"The attribute {attribute.name} asks for {attribute.value!r}, "
            f"but its discriminator gives {', '.join(classes)}."
        ) from None


class Sources:
    """The rows to rewrite, in blocks that depend on the input and the settings alone."""

    def __init__(self, survey: Survey, settings: Settings, classes: Sequence[str], limit: int | None) -> None:
        self._rows: Callable[[], Iterator[Row]] = survey.rows
        self.labels = labels = Labels(classes, settings.to, settings.label_map, survey.labels)
        self.settings = replace(settings, label_map=labels.full_map())  # as workers need them
        takes = method_named(settings.method).takes
        self._counts = {label: n for label, n in survey.label_counts.items() if takes(labels, label)}
        self.targets = {
            labels.name(labels.target(label)) if settings.samples else label
            for label in self._counts
            if label
        }
        if not self.targets:
            which = "No row is" if takes(labels, settings.to) else "Every labelled row is already"
            raise GenesError(f"{which} {settings.to!r}: there is nothing to rewrite.")
        self.size = min(sum(self._counts.values()), limit or survey.training_size)

    @property
    def blocks(self) -> int:
        return math.ceil(self.size / self.settings.block_rows)

    def at_most(self, size: int) -> Sources:
        sample = copy.copy(self)
        sample.size = min(size, self.size)
        return sample

    def rows(self) -> Iterator[Row]:
        """All that could be sources, whatever the limit."""
        return (row for row in self._rows() if row.label in self._counts)

    def among(self, rows: Sequence[Row], most: int) -> Sources:
        part = copy.copy(self)
        part._rows, part._counts = rows.__iter__, Counter(row.label for row in rows)
        part.size = max(0, min(most, len(rows)))
        return part

    def chosen(self) -> Iterator[Row]:
        return stratified_sample(self._rows(), self._counts, self.size, self.settings.seed)

    def tasks(self, finished: Container[int] = frozenset()) -> Iterator[pa.Table]:
        """The blocks that are not finished, as at most MOST_TASKS tables."""
        blocks = enumerate(batched(self.chosen(), self.settings.block_rows))
        pending = ((number, block) for number, block in blocks if number not in finished)
        left = sum(number not in finished for number in range(self.blocks))
        for task in batched(pending, math.ceil(left / MOST_TASKS)):
            records = [{"block": number, **vars(row)} for number, block in task for row in block]
            yield pa.Table.from_pylist(records, TASK_SCHEMA)
