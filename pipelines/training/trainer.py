"""A folder of discriminators: the label's at the top, and each attribute's under `attributes/`."""

from dataclasses import replace
from typing import Any

from genes_core.errors import GenesError
from genes_core.labels import Labels, label_key
from genes_core.settings import Settings
from pipelines import console
from pipelines.ray_session import Session
from pipelines.store.location import Location
from pipelines.tables.survey import Survey
from pipelines.training.fitting import fit_here, fit_on_cluster
from pipelines.training.recipe import LABEL, Recipe, recipes

RECORD = "training.json"  # written last: a model that has one is whole


class Trainer:
    """Making one checks the data for every model, so that no problem shows up after hours of training."""

    def __init__(self, survey: Survey, settings: Settings, out: Location) -> None:
        self._survey, self._settings, self._out = survey, settings, out
        self.recipes = recipes(survey, settings)
        classes = {recipe.name: recipe.classes(survey) for recipe in self.recipes}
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
        return [self._settings.models.base] if self.recipes else []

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
        records = [(recipe, self._folder(recipe.name) / RECORD) for recipe in self.recipes]
        same = [self._report(recipe) is not None for recipe, record in records if record.exists()]
        has_files = any(
            entry.is_file and entry.base_name[0] != "." for entry in self._out.entries(recursive=True)
        )
        if has_files and not (same and all(same)):
            raise GenesError(f"{self._out} holds another model or other files. Choose a new or empty folder.")

    def train(self, session: Session | None) -> dict[str, Any]:
        """Each model's report, by name. A model that is already there is not trained again."""
        return {recipe.name: self._report(recipe) or self._train(recipe, session) for recipe in self.recipes}

    def _folder(self, name: str) -> Location:
        return self._out if name == LABEL else self._out / "attributes" / name

    def _report(self, recipe: Recipe) -> dict[str, Any] | None:
        file = self._folder(recipe.name) / RECORD
        record = file.read_json() if file.exists() else {}
        return record["report"] if record.get("digest") == recipe.digest(self._survey) else None

    def _train(self, recipe: Recipe, session: Session | None) -> dict[str, Any]:
        out, examples = self._folder(recipe.name), recipe.examples(self._survey)
        (out / RECORD).remove()
        with console.progress(f"Training {recipe.name}", None, unit="step") as bar:

            def show(done: int, total: int) -> None:
                bar.total = total
                bar.update(done - bar.n)

            if session and not session.embedded:
                report = fit_on_cluster(session, recipe, examples, out, show)
            else:
                report = fit_here(recipe, examples, out, show)
        record = {"digest": recipe.digest(self._survey), "base": recipe.base, "report": report}
        (out / RECORD).write_json(record)
        return report
