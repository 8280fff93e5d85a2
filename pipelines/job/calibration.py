"""Calibrates the verifier on a sample of the input, on a worker."""

from collections.abc import Sequence
from dataclasses import replace

from genes_core.labels import Labels
from genes_core.settings import Calibration, Settings
from pipelines.cluster.runner import Progress, run_one
from pipelines.cluster.shipping import ShippedSettings
from pipelines.job.quiz import Quiz, draw_quiz
from pipelines.ray_session import Session
from pipelines.tables.survey import Survey

MOST_ROWS = 1000


def calibrated(
    session: Session | None, survey: Survey, settings: Settings, classes: Sequence[str], quizzed: bool = True
) -> Settings:
    """`quizzed` also measures the discriminator, which is fair only if it has not learnt from these rows."""
    if settings.calibration or not settings.verifies:
        return settings
    labels = Labels(classes, settings.to, settings.label_map, survey.labels)
    sample = draw_quiz(survey, labels, settings.seed, MOST_ROWS, least=1) or Quiz([], [])
    shipped = ShippedSettings(session, replace(settings, label_map=labels.full_map()))
    calibration = run_one(
        session, settings.preset, "Calibrating the verifier", _calibrate, shipped, sample, classes, quizzed
    )
    return replace(settings, calibration=calibration)


def _calibrate(
    shipped: ShippedSettings, sample: Quiz, classes: Sequence[str], quizzed: bool, progress: Progress
) -> Calibration:
    from genes_core.filters.calibration import calibrate
    from genes_core.models.store import ModelStore
    from genes_core.neighbours.calibration import calibrate_for_neighbours

    settings = shipped.unpack()
    store = ModelStore(settings.models.precision)
    discriminator = store.classifier(settings.discriminator) if quizzed else None
    fit = calibrate_for_neighbours if settings.has_neighbours else calibrate
    calibration = fit(settings, store, sample.texts, sample.answers, classes, discriminator)
    progress(1, 1)
    return calibration
