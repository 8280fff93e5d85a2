"""The job for Python: a Ray Dataset in, a Ray Dataset out."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq
import ray.data

from genes_core.errors import GenesError
from genes_core.settings import Settings
from pipelines.cluster.pool import with_preset
from pipelines.cluster.shared_gpus import plan_generation
from pipelines.config import Config
from pipelines.job.calibration import calibrated
from pipelines.job.executor import on_actors
from pipelines.job.plan import Sources, find_models, with_chosen_head
from pipelines.job.sample import balanced_sample
from pipelines.job.tasks import MemoryTasks
from pipelines.job.worker import MakeGenerator, load_generator
from pipelines.ray_session import ray_session
from pipelines.tables import Columns
from pipelines.tables.survey import Survey

_ROWS_PER_FILE = 65_536


def augment(
    dataset: ray.data.Dataset,
    settings: Settings,
    *,
    columns: Columns | None = None,
    limit: int | None = None,
    workers: int | None = None,
    make_generator: MakeGenerator = load_generator,
) -> ray.data.Dataset:
    """The rows that `genes augment` would write to `candidates/`, in order, as a materialized Dataset.

    It runs on the Ray that `dataset` belongs to. `make_generator` is called in each actor with the
    settings: pass your own to add energy terms.
    """
    if not all([settings.discriminator, *(attribute.discriminator for attribute in settings.attributes)]):
        raise GenesError("Name every discriminator in the settings. genes train makes them from labels.")
    if not ray.is_initialized():
        raise GenesError("Ray is not running. Call this inside `with ray_session():`, or after ray.init().")
    with ray_session() as session:
        with _spooled(dataset) as folder:
            survey = Survey([folder], Config(settings, columns or Columns()).flipping)
            settings = with_preset(with_chosen_head(settings, survey), session)
            classes = find_models(settings)[settings.discriminator].classes
            sources = Sources(survey, calibrated(session, survey, settings, classes), classes, limit)
            sample = balanced_sample(survey, sources.labels, settings.seed)
            pool = plan_generation(session, settings.preset, sources.blocks, workers)
            tasks = MemoryTasks(sources.tasks())
        with on_actors(session, pool, sources, make_generator, tasks, sample, ordered=True) as candidates:
            return candidates.materialize()


@contextmanager
def _spooled(dataset: ray.data.Dataset) -> Iterator[str]:
    """The Dataset as local files, so that the command's own reader gives its rows their ids and labels."""
    options = dataset.context.execution_options
    preserve_order, options.preserve_order = options.preserve_order, True
    with tempfile.TemporaryDirectory() as folder:
        try:
            for number, batch in enumerate(
                dataset.iter_batches(batch_size=_ROWS_PER_FILE, batch_format="pyarrow")
            ):
                pq.write_table(batch, Path(folder) / f"{number:08d}.parquet")
        finally:
            options.preserve_order = preserve_order
        if not any(Path(folder).iterdir()):
            raise GenesError("The Dataset has no rows.")
        yield folder
