"""Everything before a run's or a sweep's work: the checks, quickest first, then Ray, then any training."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from genes_core.errors import GenesError
from genes_core.labels import Labels
from genes_core.model_names import split_head
from genes_core.settings import Calibration, Settings
from genes_core.settings.parsing import parse_stored
from pipelines.cluster.pool import with_preset
from pipelines.cluster.shared_folders import check_lasting
from pipelines.cluster.shipping import discriminators, models_in_use
from pipelines.config import Config
from pipelines.job.calibration import calibrated
from pipelines.job.earlier_defaults import with_earlier_defaults
from pipelines.job.plan import Sources, find_models, with_chosen_head
from pipelines.job.predicted_labels import predict_labels
from pipelines.job.sample import LabelledSample, balanced_sample
from pipelines.job.worker import MakeGenerator, load_generator
from pipelines.ray_session import Session, existing_session, ray_session
from pipelines.store.folder import DISCRIMINATOR, ResumableFolder
from pipelines.store.location import Location
from pipelines.store.manifest import as_json
from pipelines.tables.columns import lacks_labels
from pipelines.tables.survey import Survey
from pipelines.train.trainer import RECORD, Trainer

_TRAINED_HERE = ".trained-here"


@dataclass(frozen=True)
class Job:
    inputs: Sequence[str]
    out: str
    config: Config = field(default_factory=Config)
    limit: int | None = None
    workers: int | None = None
    address: str | None = None
    make_generator: MakeGenerator = load_generator
    update: bool = False


@dataclass(frozen=True)
class Trained:
    settings: Settings  # with every discriminator named
    classes: Sequence[str]
    revisions: dict[str, str]
    reports: dict[str, Any]


class Setup:
    """Reads the input, holds the folder until `stack` closes, and refuses any other job's folder.

    The steps after that are taken only when asked for, so a finished job loads no model and starts no Ray.
    `more_request` is what this kind of job must keep to, beyond the settings.
    """

    def __init__(self, stack: ExitStack, job: Job, folder: ResumableFolder, **more_request: Any) -> None:
        self._stack, self.job, self._folder, self._more_request = stack, job, folder, more_request
        check_lasting(folder.location)
        folder.check_usable()
        self.predicted: dict[str, str] = {}  # the discriminator's labels, if the input has none
        self.survey = self._read_input()
        self.check_hold = stack.enter_context(folder.held())
        self.earlier = folder.earlier()
        if self.earlier:
            self._go_on_from(self.earlier, self._earlier_request(self.earlier.request))

    def _read_input(self) -> Survey:
        config = self.job.config
        try:
            return Survey(self.job.inputs, config.flipping)
        except GenesError as error:
            if (
                config.settings.discriminator
                and config.settings.to
                and config.columns.label in ("label", None)
            ):
                with suppress(GenesError):
                    return Survey(self.job.inputs, replace(config.columns, label=None), self.predicted)
            if lacks_labels(error):
                raise GenesError(
                    f"{error} For texts with no labels, give --discriminator and --to."
                ) from None
            raise

    def _go_on_from(self, earlier: Any, request: dict[str, Any]) -> None:
        self._folder.check_same_request(request, self.request)
        self._folder.check_same_input(earlier, self.survey.fingerprint, self.survey.size)

    @cached_property
    def asked(self) -> Settings:
        """With the preset chosen. A job keeps its preset on whatever hardware it is resumed."""
        settings = self.survey.named(self.job.config.settings)
        if not self.earlier:
            return with_preset(with_chosen_head(settings, self.survey), self._existing_session)
        if split_head(before := self.earlier.request["discriminator"])[0] == settings.discriminator:
            settings = replace(settings, discriminator=before)
        preset = self.earlier.request["preset"] if settings.preset == "auto" else settings.preset
        return with_earlier_defaults(replace(settings, preset=preset), self.earlier.request).resolved()

    @property
    def request(self) -> dict[str, Any]:
        rows = {"columns": self.survey.reading, "limit": self.job.limit}
        return asdict(self.asked) | rows | self._more_request

    def _earlier_request(self, stored: dict[str, Any]) -> dict[str, Any]:
        """As this version would have written it: a setting that has come since has its default."""
        settings = self.survey.named(parse_stored(Settings, stored, self._folder)).resolved()
        return as_json({key: stored.get(key) for key in self.request} | asdict(settings))

    def sources(self, limit: int | None, *other_models: str) -> Sources:
        """Checks the models and the labels, as far as that can be done before training."""
        asked = self.asked
        self._models = find_models(asked, *self._trainer.base_models, *other_models)
        classes = self._models[asked.discriminator].classes if asked.discriminator else self._trainer.classes
        if self.survey.is_predicted:
            labels = Labels(classes, asked.to, asked.label_map)
            predict_labels(self.session, self.survey, asked, labels, self.predicted, self.job.workers)
        return Sources(self.survey, asked, classes, limit)

    def test_sample(self, sources: Sources) -> LabelledSample | None:
        """None for a discriminator that the job trains, since training tests its own models."""
        if not self.asked.discriminator:
            return None
        return balanced_sample(self.survey, sources.labels, self.asked.seed)

    @cached_property
    def session(self) -> Session:
        return self._existing_session or self._stack.enter_context(ray_session(self.job.address))

    def train(self, *other_models: str) -> Trained:
        """Trains the discriminators that are not named. It comes after `sources`."""
        settings = self._trainer.trained_settings
        if self.earlier and all(map(self._is_there, discriminators(settings))):
            reports = self.earlier.training  # other weights would not go with the work that is done
        else:
            with self._claiming_discriminator():
                reports = self._trainer.train(self.session)
        models = self._models | find_models(settings, known=self._models)
        revisions = {name: models[name].revision for name in [*models_in_use(settings), *other_models]}
        if self.earlier:
            self._folder.check_same_models(self.earlier, revisions)
        classes = models[settings.discriminator].classes
        if self.earlier and (stored := getattr(self.earlier, "settings", {}).get("calibration")):
            settings = replace(settings, calibration=parse_stored(Calibration, stored, self._folder))
        settings = calibrated(self.session, self.survey, settings, classes, bool(self.asked.discriminator))
        return Trained(settings, classes, revisions, reports)

    def _is_there(self, discriminator: str) -> bool:
        return discriminator in self._models or (Location.of(discriminator) / RECORD).exists()

    @contextmanager
    def _claiming_discriminator(self) -> Iterator[None]:
        """Training may write only over what a job trained into this very place. A copy is someone's own."""
        out = self._folder.location / DISCRIMINATOR
        mark, place = out / _TRAINED_HERE, hashlib.sha256(out.uri.encode()).digest()
        if self._trainer.base_models and not (mark.exists() and mark.read_bytes() == place):
            self._trainer.check_unused()
            if not out.has_files():
                mark.write_bytes(place)
        try:
            yield
        finally:
            if not out.has_files():
                mark.remove()

    @cached_property
    def _existing_session(self) -> Session | None:
        return self._stack.enter_context(existing_session(self.job.address))

    @cached_property
    def _trainer(self) -> Trainer:
        return Trainer(self.survey, self.asked, self._folder.location / DISCRIMINATOR)
