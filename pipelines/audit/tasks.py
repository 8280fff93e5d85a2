"""Ray tasks whose results are stored under a hash of all that decides them, so that an audit resumes."""

import hashlib
import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray

from genes_core.errors import GenesError
from pipelines import console
from pipelines.audit.features import Arrays
from pipelines.store.location import Location

VERSION = 1  # raise it when the same inputs come to give another result


@dataclass(frozen=True)
class Task:
    """`function(*arguments)`. An argument may be a reference to an object in Ray's store."""

    key: str
    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]


def task_key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps([VERSION, *parts], sort_keys=True).encode()).hexdigest()[:32]


@ray.remote(max_retries=3)
def _call(function: Callable[..., Arrays], *arguments: Any) -> Arrays:
    return function(*arguments)


@dataclass
class Runner:
    """Only the driver reads and writes `folder`, so workers need no access to it."""

    folder: Location
    resources: Mapping[str, int]  # of one task
    at_once: int
    computed: int = 0
    reused: int = 0

    def run(self, description: str, tasks: Sequence[Task]) -> list[Arrays]:
        """The result of each task. Tasks with one key run once."""
        distinct = {task.key: task for task in tasks}
        stored = {entry.base_name for entry in self.folder.entries()}
        results = {key: self._load(key) for key in distinct if f"{key}.npz" in stored}
        self.reused += len(results)
        waiting = [task for key, task in distinct.items() if key not in results][::-1]
        running: dict[Any, str] = {}
        if waiting:
            with console.progress(description, len(distinct), "task", done=len(results)) as bar:
                while waiting or running:
                    while waiting and len(running) < self.at_once:
                        task = waiting.pop()
                        running[_call.options(**self.resources).remote(task.function, *task.arguments)] = (
                            task.key
                        )
                    (finished,), _ = ray.wait(list(running))
                    key = running.pop(finished)
                    results[key] = self._save(key, _result(finished))
                    bar.update()
        return [results[task.key] for task in tasks]

    def _load(self, key: str) -> Arrays:
        with np.load(io.BytesIO((self.folder / f"{key}.npz").read_bytes())) as arrays:
            return dict(arrays)

    def _save(self, key: str, arrays: Arrays) -> Arrays:
        with (self.folder / f"{key}.npz").writing() as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
        self.computed += 1
        return arrays


def _result(reference: Any) -> Arrays:
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, GenesError):
            raise error.cause from None
        raise
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError) as error:
        raise GenesError(
            "A fit keeps killing its worker, probably for lack of memory. Finished fits are kept: "
            "run the command again with fewer --workers."
        ) from error
