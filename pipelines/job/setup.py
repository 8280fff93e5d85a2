"""Everything before generation: the checks, quickest first, then Ray, then any training."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from genes_core.settings import Settings
from pipelines.cluster.pool import Pool, plan_pool, with_preset
from pipelines.cluster.shipping import check_shared, models_in_use
from pipelines.config import Config
from pipelines.job.plan import Sources, find_models
from pipelines.job.quiz import Quiz, draw_quiz
from pipelines.job.worker import MakeGenerator, load_generator
from pipelines.ray_session import Session, existing_session, ray_session
from pipelines.run import identity
from pipelines.run.augmented import AugmentedSet
from pipelines.run.export import check_threshold
from pipelines.run.folder import DISCRIMINATOR, Manifest, RunFolder
from pipelines.tables.survey import Survey
from pipelines.training import Trainer


@dataclass(frozen=True)
class Job:
    inputs: Sequence[str]
    out: str
    config: Config = field(default_factory=Config)
    limit: int | None = None
    workers: int | None = None
    address: str | None = None
    make_generator: MakeGenerator = load_generator


@dataclass(frozen=True)
class Setup:
    session: Session
    pool: Pool
    request: dict[str, Any]
    settings: Settings  # with every discriminator named
    revisions: dict[str, str]
    training: dict[str, Any]
    sources: Sources
    quiz: Quiz | None


def earlier_run(job: Job, run: RunFolder, survey: Survey) -> Manifest | None:
    """The manifest of the run that this job continues, if any. Refuses any other run's folder."""
    if not run.has_manifest():
        return None
    manifest = run.manifest()
    if manifest["state"] == "failed" and not run.finished_blocks():
        return None  # there is nothing to protect, and the cure may be another setting
    asked = identity.with_earlier_preset(job.config.settings, manifest).resolved()
    identity.check_same_request(run, manifest, identity.request(asked, survey, job.limit))
    identity.check_same_input(run, manifest, survey)
    return manifest


@contextmanager
def set_up(job: Job, run: RunFolder, survey: Survey, earlier: Manifest | None) -> Iterator[Setup]:
    with ExitStack() as stack:
        session = stack.enter_context(existing_session(job.address))
        asked = with_preset(identity.with_earlier_preset(job.config.settings, earlier), session)

        trainer = Trainer(survey, asked, run.location / DISCRIMINATOR)
        models = find_models(asked, *trainer.base_models)
        classes = models[asked.discriminator].classes if asked.discriminator else trainer.classes
        sources = Sources(survey, asked, classes, job.limit)
        check_threshold(job.config.export, asked.min_confidence)
        augmented = AugmentedSet(survey, job.config.export.keep_columns)
        for label in sources.targets:
            augmented.stored_label(label)

        session = session or stack.enter_context(ray_session(job.address))
        check_shared(session, run.location)
        pool = plan_pool(session, asked.preset, sources.blocks, job.workers)
        if earlier and session.embedded and not job.workers:
            pool = pool.with_threads(earlier["pool"]["threads"])  # rounding depends on them

        training = trainer.train(session)
        settings = trainer.trained_settings
        models |= find_models(settings, known=models)
        revisions = {name: models[name].revision for name in models_in_use(settings)}
        if earlier:
            identity.check_same_models(run, earlier, revisions)
        sources = Sources(survey, settings, models[settings.discriminator].classes, job.limit)
        # Training tests its own models, and a run that has blocks has passed before.
        untested = asked.discriminator and not run.finished_blocks()
        quiz = draw_quiz(survey, sources.labels, settings.seed) if untested else None
        request = identity.request(asked, survey, job.limit)
        yield Setup(session, pool, request, settings, revisions, training, sources, quiz)
