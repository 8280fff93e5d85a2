"""Calibrates the verifier on a sample of the input, on a worker."""

from collections.abc import Sequence
from dataclasses import replace

from genes_core.labels import Labels
from genes_core.settings import Calibration, Settings
from pipelines.cluster.runner import Progress, run_one
from pipelines.cluster.shipping import ShippedSettings
from pipelines.job.sample import LabelledSample, balanced_sample
from pipelines.ray_session import Session
from pipelines.tables.survey import Survey

MOST_ROWS = 1000


def calibrated(
    session: Session | None, survey: Survey, settings: Settings, classes: Sequence[str], compare: bool = True
) -> Settings:
    """`compare` also measures the discriminator, which is fair only if it has not learnt from these rows."""
    if settings.calibration or not settings.verifies:
        return settings
    labels = Labels(classes, settings.to, settings.label_map, survey.labels)
    sample = balanced_sample(survey, labels, settings.seed, MOST_ROWS, least=1) or LabelledSample([], [])
    shipped = ShippedSettings(session, replace(settings, label_map=labels.full_map()))
    calibration = run_one(
        session, settings.preset, "Calibrating the verifier", _calibrate, shipped, sample, classes, compare
    )
    return replace(settings, calibration=calibration)


def _calibrate(
    shipped: ShippedSettings, rows: LabelledSample, classes: Sequence[str], compare: bool, progress: Progress
) -> Calibration:
    from genes_core.filters.calibration import calibrate
    from genes_core.models.store import ModelStore
    from genes_core.neighbours.calibration import calibrate_for_neighbours

    settings = shipped.unpack()
    store = ModelStore(settings.models.precision)
    discriminator = store.classifier(settings.discriminator) if compare else None
    fit = calibrate_for_neighbours if settings.has_neighbours else calibrate
    calibration = fit(settings, store, rows.texts, rows.class_ids, classes, discriminator)
    progress(1, 1)
    return calibration
