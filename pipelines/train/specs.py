"""What each discriminator learns from: the label, or an attribute given the ones above it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace

import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.labels import label_key
from genes_core.settings import Attribute, Preset, Settings, Training
from pipelines.store.manifest import digest
from pipelines.tables import find_column
from pipelines.tables.parts import texts
from pipelines.tables.survey import Survey
from pipelines.train.pairs import marks

LABEL = "label"
MOST_CLASSES = 100


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    name: str
    column: str
    given: dict[str, str] = field(default_factory=dict)  # column -> the value that a row must have there
    label_map: dict[str, str] = field(default_factory=dict)
    level: int = 0  # depth in the hierarchy
    base: str
    training: Training
    preset: Preset
    seed: int

    def digest(self, survey: Survey) -> str:
        """Equal digests give the same model."""
        # The three usual keys are left out, so that models of the first release are still recognised.
        unusual = [survey.reading] if len(survey.reading) > 3 else []
        return digest([survey.fingerprint, survey.source.text, asdict(self), *unusual])

    def examples(self, survey: Survey) -> Iterator[pa.Table]:
        """Texts and their classes, and an augmented set's marks. Rows with no text or value are left out."""
        classes = {label_key(ours): theirs for ours, theirs in self.label_map.items()}
        for batch in survey.batches():
            keep = [bool(text.strip()) for text in batch[survey.source.text].to_pylist()]
            for column, wanted in self.given.items():
                matches = (label_key(value) == label_key(wanted) for value in _cells(batch, column))
                keep = [both and match for both, match in zip(keep, matches, strict=True)]
            batch = batch.filter(pa.array(keep, pa.bool_()))
            values = [
                value and classes.setdefault(label_key(value), value) for value in _cells(batch, self.column)
            ]
            columns = {"text": batch[survey.source.text], "label": pa.array(values, pa.string())}
            if survey.has_marks:
                columns |= marks(batch, survey.source.id, soft=self.name == LABEL)
            yield pa.table(columns).filter(pa.array(map(bool, values), pa.bool_()))

    def classes(self, survey: Survey) -> list[str]:
        """Checks that there is something to learn."""
        counts: Counter[str] = Counter()
        for table in self.examples(survey):
            counts.update(table["label"].to_pylist())
            if len(counts) > MOST_CLASSES:
                raise GenesError(f"The column {self.column!r} has over {MOST_CLASSES} values to learn.")
        if len(counts) < 2:
            among = "".join(f" where {column} is {value!r}" for column, value in self.given.items())
            raise GenesError(
                f"Training needs two or more values in the column {self.column!r}, and it has "
                f"{len(counts)}{among}. Give more rows, or name a discriminator."
            )
        return sorted(counts)


def model_specs(survey: Survey, settings: Settings) -> list[ModelSpec]:
    """One for each discriminator that the settings do not name."""
    label = ModelSpec(
        name=LABEL,
        column=survey.label,
        label_map=settings.label_map,
        base=settings.models.base,
        training=settings.training,
        preset=settings.preset,
        seed=settings.seed,
    )
    found = [] if settings.discriminator else [label]
    levels = {survey.label: 0}
    for attribute in settings.attributes:
        if attribute.discriminator:
            continue
        _check_name(attribute, [LABEL, *(spec.name for spec in found)])
        names = survey.source.schema.names
        column = find_column(names, attribute.column or attribute.name)
        given = {find_column(names, name): value for name, value in attribute.given.items()}
        level = max([len(given), *(levels[name] + 1 for name in given if name in levels)])
        levels.setdefault(column, level)
        training = attribute.training or settings.training
        found.append(
            replace(
                label,
                name=attribute.name,
                column=column,
                given=given,
                level=level,
                label_map={},
                training=training,
            )
        )
    return found


def _check_name(attribute: Attribute, taken: list[str]) -> None:
    if attribute.name in taken or not re.fullmatch(r"\w[\w -]*", attribute.name):
        raise GenesError(
            f"The attribute {attribute.name!r} needs a name of its own, of letters, digits, _ and -: "
            "it names a folder. Its `column` may be any."
        )


def _cells(batch: pa.Table, column: str) -> list[str]:
    return [cell.strip() for cell in texts(batch[column])]
