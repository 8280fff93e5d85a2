"""`genes augment --dry-run`: every check, then a small sample that predicts the whole job."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from genes_core.errors import GenesError
from genes_core.records import Pair
from pipelines import console
from pipelines.job.driver import RunSetup, prepare
from pipelines.job.executor import on_actors
from pipelines.job.first_look import FirstLook, first_look
from pipelines.job.setup import Job
from pipelines.job.tasks import TimedTasks
from pipelines.ray_session import existing_session
from pipelines.run.candidates import as_pairs, count_statuses
from pipelines.run.folder import RunFolder

LEAST_SAMPLE_ROWS = 64


@dataclass(frozen=True)
class Forecast:
    sources: int
    sample_rows: int
    counts: dict[str, int]  # of the sample's candidates, by status
    workers: int
    seconds: float  # for the blocks that are left
    settings: dict[str, Any]  # with the calibration
    training: dict[str, Any]  # the report on each discriminator that was trained
    twins: list[Pair]  # the sample's kept ones

    @property
    def kept(self) -> int:
        return round(self.counts.get("kept", 0) * self.sources / self.sample_rows)


def forecast(job: Job, on_first_look: Callable[[FirstLook], None] | None = None) -> Forecast:
    """Writes nothing, except discriminators that have to be trained. The real job then uses them."""
    run = RunFolder.at(job.out)
    with ExitStack() as stack:
        setup = RunSetup(stack, job, run)
        if not setup.missing(setup.planned).size:
            raise GenesError("The update has no row to rewrite, and so none to try. Leave out --dry-run.")
        if on_first_look and not setup.earlier:
            with existing_session(job.address) as session:
                if look := first_look(session, setup.survey, setup.planned):
                    on_first_look(look)
        work = prepare(setup, run)
        sources, pool, block_rows = work.sources, work.pool, setup.asked.block_rows
        sample = sources.at_most(max(LEAST_SAMPLE_ROWS, block_rows))
        tasks, started, tables = TimedTasks(sample.tasks()), time.monotonic(), []
        with (
            on_actors(setup.session, pool, sources, job.make_generator, tasks, work.test_sample) as outputs,
            console.progress("Trying a sample", sample.size) as bar,
        ):
            for table in outputs.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                tables.append(table)
                bar.update(len(table["id"].unique()))
        elapsed = time.monotonic() - started
        blocks_left = sources.blocks - (0 if setup.update else len(run.finished_blocks()))

    busy = pc.sum(pa.concat_tables(tables)["seconds"]).as_py()
    start_up = max(0, elapsed - busy / min(pool.workers, len(tasks)))
    rows_per_worker = min(math.ceil(blocks_left / pool.workers) * block_rows, sources.size)
    seconds = start_up + rows_per_worker * busy / sample.size
    twins = [pair for table in tables for pair in as_pairs(table) if pair.status == "kept"]
    trust = asdict(work.trained.settings), work.trained.reports
    return Forecast(sources.size, sample.size, count_statuses(tables), pool.workers, seconds, *trust, twins)
