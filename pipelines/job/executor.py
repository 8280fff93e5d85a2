"""Runs tasks on a Ray Data pool of actors."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Protocol

import pyarrow as pa
import ray.data

from genes_core.errors import GenesError
from genes_core.hosted.client import EndpointDown
from pipelines.cluster.pool import Pool
from pipelines.cluster.shared_values import SharedValues
from pipelines.cluster.shipping import ShippedSettings
from pipelines.job.plan import Sources
from pipelines.job.sample import LabelledSample
from pipelines.job.worker import MakeGenerator, Worker
from pipelines.ray_session import Session

_WATCH_SECONDS = 0.5


class Tasks(Protocol):
    """Where a job's rows come from and its results go. It is sent to each actor."""

    def __len__(self) -> int: ...

    def run(self, task: int, worker: Worker) -> pa.Table: ...


@contextmanager
def on_actors(
    session: Session,
    pool: Pool,
    sources: Sources,
    make: MakeGenerator,
    tasks: Tasks,
    test_sample: LabelledSample | None,
    ordered: bool = False,
) -> Iterator[ray.data.Dataset]:
    """The tasks' outputs. Consume them inside the block, where a worker's error becomes one line.

    The actors end with the block.
    """
    settings = ShippedSettings(session, sources.settings)
    numbers = ray.data.from_items(
        [{"task": task} for task in range(len(tasks))], override_num_blocks=len(tasks)
    )
    _configure(numbers.context, ordered)
    actors = ray.data.ActorPoolStrategy(
        min_size=min(pool.workers, len(tasks)),
        max_size=min(pool.most_workers, len(tasks)),
        max_tasks_in_flight_per_actor=1,
    )
    logger = logging.getLogger("ray.data")
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        shared = stack.enter_context(SharedValues())
        start_worker = partial(Worker, settings, sources.labels, make, test_sample, pool.threads, shared)
        try:
            yield numbers.map_batches(
                _Generate,
                fn_constructor_args=(tasks, start_worker, shared),
                compute=actors,
                batch_size=1,
                batch_format="pyarrow",
                **pool.resources,
            )
        except Exception as error:
            if message := shared.get("error"):
                raise GenesError(message) from error
            if isinstance(error, ray.exceptions.RayError):
                raise GenesError(f"Ray stopped the job: {str(error).strip().splitlines()[0]}") from error
            raise


def _configure(context: ray.data.DataContext, ordered: bool) -> None:
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    context.execution_options.preserve_order = ordered
    # One task may take hours, and so may the wait for spot GPUs.
    context.execution_no_progress_timeout_s = -1
    # A node can be lost while an actor starts on it.
    context.max_consecutive_actor_init_deaths = 10
    # With one task in flight for each actor, utilisation never gets to the default threshold.
    context.autoscaling_config.actor_pool_util_upscaling_threshold = 0.9


def _end_with_job(actor: ray.actor.ActorHandle, shared: SharedValues) -> None:
    """Ray Data leaves actors to the garbage collector. One that a kept error refers to would never end,
    and the next job would wait for its cores."""
    while shared.is_open():
        time.sleep(_WATCH_SECONDS)
    ray.kill(actor)


class _Generate:
    def __init__(self, tasks: Tasks, start_worker: Callable[[int], Worker], shared: SharedValues) -> None:
        self._tasks, self._start_worker, self._shared = tasks, start_worker, shared
        self._worker: Worker | None = None
        actor = ray.get_runtime_context().current_actor
        threading.Thread(target=_end_with_job, args=(actor, shared), daemon=True).start()

    def __call__(self, batch: pa.Table) -> pa.Table:
        task = batch["task"][0].as_py()
        try:
            # Models load with the first task, so that deaths while loading are counted against it.
            self._worker = self._worker or self._start_worker(task)
            return self._tasks.run(task, self._worker)
        except Exception as error:
            kind = "" if isinstance(error, GenesError) else f"A worker failed: {type(error).__name__}: "
            advice = " The same command resumes." if isinstance(error, EndpointDown) else ""
            self._shared.put("error", f"{kind}{error}{advice}")
            raise
