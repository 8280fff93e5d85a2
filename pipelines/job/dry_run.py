"""`genes augment --dry-run`: every check, then a small sample that predicts the whole job."""

import math
import time
from contextlib import ExitStack
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from genes_core.errors import GenesError
from pipelines import console
from pipelines.job.driver import RunSetup, prepare
from pipelines.job.executor import on_actors
from pipelines.job.setup import Job
from pipelines.job.tasks import TimedTasks
from pipelines.run.candidates import count_statuses
from pipelines.run.folder import RunFolder

LEAST_SAMPLE_ROWS = 64


@dataclass(frozen=True)
class Forecast:
    sources: int
    sample_rows: int
    counts: dict[str, int]  # of the sample's candidates, by status
    workers: int
    seconds: float  # for the blocks that are left
    trained: bool

    @property
    def kept(self) -> int:
        return round(self.counts.get("kept", 0) * self.sources / self.sample_rows)


def forecast(job: Job) -> Forecast:
    """Writes nothing, except discriminators that have to be trained. The real job then uses them."""
    run = RunFolder.at(job.out)
    with ExitStack() as stack:
        setup = RunSetup(stack, job, run)
        if not setup.missing(setup.planned).size:
            raise GenesError("The update has no row to rewrite, and so none to try. Leave out --dry-run.")
        work = prepare(setup, run)
        sources, pool, block_rows = work.sources, work.pool, setup.asked.block_rows
        sample = sources.at_most(max(LEAST_SAMPLE_ROWS, block_rows))
        tasks, started, tables = TimedTasks(sample.tasks()), time.monotonic(), []
        with (
            on_actors(setup.session, pool, sources, job.make_generator, tasks, work.quiz) as outputs,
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
    return Forecast(
        sources.size, sample.size, count_statuses(tables), pool.workers, seconds, bool(work.trained.reports)
    )
