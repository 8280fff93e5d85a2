"""Runs functions on workers, with their resources, one progress bar and one-line errors.

A function must be importable. Send it models with `ship_model`, and `unpack()` them inside it.
"""

import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import batched, islice
from typing import Any

import ray
from tqdm import tqdm

from genes_core.errors import GenesError
from pipelines import console
from pipelines.cluster.pool import plan_pool
from pipelines.cluster.shared_values import SharedValues
from pipelines.ray_session import Session

MOST_THREADS = 8  # of one task on a cluster
LEAST_ROWS_IN_A_SHARE = 256  # fewer are not worth loading the models for
MOST_ROWS_IN_A_SHARE = 100_000  # a lost node costs one share

Progress = Callable[[int, int], None]  # how much is done, and of how much
type Call[Result] = tuple[Callable[..., Result], Sequence[Any]]  # a function and its arguments


def run_one[Result](
    session: Session | None, preset: str, description: str, function: Callable[..., Result], *arguments: Any
) -> Result:
    """`function(*arguments, progress)` on a cluster's worker. On one machine it runs in this process."""
    with console.progress(description, None, "step") as bar:
        if not session or session.embedded:
            return _run_here(function, arguments, bar)
        resources = plan_pool(session, preset, tasks=1).resources
        if "num_gpus" not in resources:
            largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
            resources["num_cpus"] = int(min(max(largest, 1), MOST_THREADS))
        return dict(run_tasks([(function, arguments)], resources, 1, bar))[0]


def map_rows[Result](
    session: Session | None,
    preset: str,
    description: str,
    function: Callable[..., Sequence[Result]],
    rows: Sequence[Any],
    *arguments: Any,
    workers: int | None = None,
) -> list[Result]:
    """A result for each row, in order. Each worker calls `function(its_rows, *arguments, progress)`."""
    pool = session and plan_pool(session, preset, len(rows) // LEAST_ROWS_IN_A_SHARE, workers)
    with console.progress(description, len(rows)) as bar:
        if not (session and pool and rows) or (session.embedded and pool.workers == 1):
            return list(_run_here(function, (rows, *arguments), bar)) if rows else []
        size = min(math.ceil(len(rows) / pool.workers), MOST_ROWS_IN_A_SHARE)
        if pool.gpus:
            function = partial(_on_gpu, preset, function)
        calls = [(function, (share, *arguments)) for share in batched(rows, size)]
        results = dict(run_tasks(calls, pool.resources, pool.most_workers, bar))
    return [result for number in range(len(calls)) for result in results[number]]


def run_tasks[Result](
    calls: Sequence[Call[Result]], resources: Mapping[str, float], at_once: int, bar: tqdm | None = None
) -> Iterator[tuple[int, Result]]:
    """Each call's position and result, as it ends. With a bar, each call gets a `progress` as well."""
    # A process that has held a GPU must end, to free its memory.
    remote = ray.remote(max_calls=int("num_gpus" in resources), max_retries=3, **resources)(_run_on_worker)
    waiting, running = enumerate(calls), dict[Any, int]()
    with ExitStack() as stack:
        stack.callback(lambda: [ray.cancel(task, force=True) for task in running])
        shared = stack.enter_context(SharedValues()) if bar is not None else None
        while True:
            for number, (function, arguments) in islice(waiting, at_once - len(running)):
                progress = [partial(_report, shared, number)] if shared else []
                threads = int(resources.get("num_cpus") or 1)
                running[remote.remote(threads, function, *arguments, *progress)] = number
            if not running:
                return
            for task in ray.wait(list(running), timeout=1)[0]:
                yield running.pop(task), _result(task)
            if shared and (reports := shared.values()):
                _show(bar, *map(sum, zip(*reports, strict=True)))


def in_steps(rows: Sequence[Any], progress: Progress, size: int = 256) -> Iterator[Sequence[Any]]:
    """A worker's rows, a few at a time. Each step is reported when the next is asked for."""
    for step, some in enumerate(batched(rows, size)):
        yield some
        progress(step * size + len(some), len(rows))


def use_threads(threads: int) -> None:
    """Before any model loads, and without importing torch for work that has no use for it."""
    names = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
    os.environ.update(dict.fromkeys(names, str(threads)))
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)


def _run_on_worker[Result](threads: int, function: Callable[..., Result], *arguments: Any) -> Result:
    use_threads(threads)
    return function(*arguments)


def _on_gpu[Result](preset: str, function: Callable[..., Result], *arguments: Any) -> Result:
    from genes_core.models.loading import check_gpu

    check_gpu(preset)
    return function(*arguments)


def _run_here[Result](function: Callable[..., Result], arguments: Sequence[Any], bar: tqdm) -> Result:
    result = function(*arguments, partial(_show, bar))
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()  # this machine's workers need the GPU next
    return result


def _report(shared: SharedValues, number: int, done: int, total: int) -> None:
    shared.put(str(number), (done, total))


def _show(bar: tqdm, done: int, total: int) -> None:
    bar.total = max(total, bar.total or 0)
    bar.update(done - bar.n)


def _result(task: Any) -> Any:
    try:
        return ray.get(task)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, GenesError | OSError):
            raise error.cause from None
        # Its message may quote a row.
        raise GenesError(f"A worker failed with {type(error.cause).__name__}.") from error
    except ray.exceptions.RayError as error:
        raise GenesError(
            "A worker keeps dying, most likely for lack of memory. Try fewer --workers or smaller models."
        ) from error
