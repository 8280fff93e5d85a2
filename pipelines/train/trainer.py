"""A folder of discriminators: the label's at the top, and each attribute's under `attributes/`."""

import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.labels import Labels, label_key
from genes_core.settings import Settings
from pipelines.cluster.runner import Progress, run_one
from pipelines.cluster.shared_folders import SHARE_IT, marker
from pipelines.cluster.shipping import ShippedModel, ship_model
from pipelines.ray_session import Session
from pipelines.store.location import Location
from pipelines.tables.survey import Survey
from pipelines.train.pairs import grouped
from pipelines.train.specs import LABEL, ModelSpec, model_specs

RECORD = "training.json"  # written last: a model that has one is whole


class Trainer:
    """Making one checks the data for every model, so that no problem shows up after hours of training."""

    def __init__(self, survey: Survey, settings: Settings, out: Location) -> None:
        self._survey, self._settings, self._out = survey, settings, out
        self.specs = model_specs(survey, settings)
        classes = {spec.name: spec.classes(survey) for spec in self.specs}
        self.classes = classes.get(LABEL, [])
        if self.classes and settings.to:
            Labels(self.classes, settings.to, settings.label_map)
        for attribute in settings.attributes:
            values = [] if attribute.discriminator else classes[attribute.name]
            if values and label_key(attribute.value) not in map(label_key, values):
                raise GenesError(
                    f"The attribute {attribute.name} asks for {attribute.value!r}, which no row has."
                )

    @property
    def base_models(self) -> list[str]:
        return [self._settings.models.base] if self.specs else []

    @property
    def trained_settings(self) -> Settings:
        """The settings with every discriminator named."""
        attributes = tuple(
            replace(attribute, discriminator=attribute.discriminator or str(self._folder(attribute.name)))
            for attribute in self._settings.attributes
        )
        discriminator = self._settings.discriminator or str(self._out)
        return replace(self._settings, discriminator=discriminator, attributes=attributes)

    def check_unused(self) -> None:
        """Refuses a folder that holds anything but these very models."""
        records = [(spec, self._folder(spec.name) / RECORD) for spec in self.specs]
        same = [self._report(spec) is not None for spec, record in records if record.exists()]
        if self._out.has_files() and not (same and all(same)):
            raise GenesError(f"{self._out} holds another model or other files. Choose a new or empty folder.")

    def train(self, session: Session | None) -> dict[str, Any]:
        """Each model's report, by name. A model that is already there is not trained again."""
        return {spec.name: self._report(spec) or self._train(spec, session) for spec in self.specs}

    def _folder(self, name: str) -> Location:
        return self._out if name == LABEL else self._out / "attributes" / name

    def _report(self, spec: ModelSpec) -> dict[str, Any] | None:
        file = self._folder(spec.name) / RECORD
        record = file.read_json() if file.exists() else {}
        return record["report"] if record.get("digest") == spec.digest(self._survey) else None

    def _train(self, spec: ModelSpec, session: Session | None) -> dict[str, Any]:
        out, examples = self._folder(spec.name), grouped(pa.concat_tables(spec.examples(self._survey)))
        (out / RECORD).remove()
        base = ship_model(session, spec.base)
        with marker(out) as proof:
            report = run_one(
                session, spec.preset, f"Training {spec.name}", _fit, spec, base, examples, out, proof
            )
        record = {"digest": spec.digest(self._survey), "base": spec.base, "report": report}
        (out / RECORD).write_json(record)
        return report


def _fit(
    spec: ModelSpec,
    base: ShippedModel,
    examples: pa.Table,
    out: Location,
    proof: Location,
    progress: Progress,
) -> dict[str, Any]:
    from genes_core.training import train_classifier

    if not proof.exists():
        raise GenesError(f"A worker cannot see {out}. {SHARE_IT}")
    columns = examples.to_pydict()
    with tempfile.TemporaryDirectory() as folder:
        report = train_classifier(
            columns["text"],
            columns["label"],
            Path(folder),
            base=base.unpack(),
            training=spec.training,
            preset=spec.preset,
            seed=spec.seed,
            level=spec.level,
            groups=columns.get("group"),
            confidences=columns.get("confidence"),
            progress=progress,
        )
        for file in Path(folder).iterdir():
            Location.of(file).copy_to(out / file.name)
    return asdict(report) | {"classes": list(report.classes)}
