"""Ray tasks whose results are stored under a hash of all that decides them, so that an audit resumes."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipelines import console
from pipelines.audit.features import Arrays
from pipelines.cluster.runner import run_tasks
from pipelines.store.location import Location
from pipelines.store.manifest import digest

VERSION = 2  # raise it when the same inputs come to give another result


@dataclass(frozen=True)
class Task:
    """`function(*arguments)`. An argument may be a reference to an object in Ray's store."""

    key: str
    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]


def task_key(*parts: Any) -> str:
    return digest([VERSION, *parts])


@dataclass
class CachedRunner:
    """Only the driver reads and writes `folder`, so workers need no access to it."""

    folder: Location
    resources: Mapping[str, float]  # of one task
    at_once: int
    computed: int = 0
    reused: int = 0

    def run(self, description: str, tasks: Sequence[Task]) -> list[Arrays]:
        """The result of each task. Tasks with one key run once."""
        distinct = {task.key: task for task in tasks}
        stored = {entry.base_name for entry in self.folder.entries()}
        results = {key: self._load(key) for key in distinct if f"{key}.npz" in stored}
        self.reused += len(results)
        waiting = [task for key, task in distinct.items() if key not in results]
        if waiting:
            calls = [(task.function, task.arguments) for task in waiting]
            with console.progress(description, len(distinct), "task", done=len(results)) as bar:
                for number, arrays in run_tasks(calls, self.resources, self.at_once):
                    results[waiting[number].key] = self._save(waiting[number].key, arrays)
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
