"""The two ways rows reach actors: through a run folder, or through Ray's object store."""

import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby

import pyarrow as pa
import pyarrow.parquet as pq
import ray

from genes_core.errors import GenesError
from genes_core.records import Row
from pipelines.cluster.shared_folders import SHARE_IT
from pipelines.job.plan import TASK_SCHEMA
from pipelines.job.worker import Worker
from pipelines.run.candidates import as_table
from pipelines.run.folder import RunFolder

_STAGED = ".sources-"


class FolderTasks:
    """Each task is a row group of one file in the run folder. Actors write each block as it is finished."""

    def __init__(self, run: RunFolder, tasks: Iterable[pa.Table]) -> None:
        self._run = run
        self.file = run.location / f"{_STAGED}{uuid.uuid4().hex}.parquet"
        self._footer: pq.FileMetaData | None = None
        self._count = self.rows = 0
        with (
            self.file.writing() as sink,
            pq.ParquetWriter(sink, TASK_SCHEMA, write_statistics=False) as writer,
        ):
            for task in tasks:
                writer.write_table(task, row_group_size=len(task))
                self._count += 1
                self.rows += len(task)

    def __len__(self) -> int:
        return self._count

    def run(self, task: int, worker: Worker) -> pa.Table:
        with _storage_errors(self._run):
            if not self.file.exists():
                raise GenesError(f"A worker cannot see {self._run}. {SHARE_IT}")
            with self.file.open() as file:
                reader = pq.ParquetFile(file, metadata=self._footer)
                self._footer = reader.metadata
                rows = reader.read_row_group(task, use_threads=False)
            for number, block in _blocks_of(rows):
                if not self._run.has_block(number):  # a task runs again after its actor's death
                    self._run.write_block(number, as_table(worker.generate(number, block)))
        return pa.table({"rows": [len(rows)]})


@contextmanager
def staged(run: RunFolder, tasks: Iterable[pa.Table]) -> Iterator[FolderTasks]:
    """First clears away what a killed job left."""
    for entry in run.location.entries():
        if entry.base_name.startswith(_STAGED):
            (run.location / entry.base_name).remove()
    with _storage_errors(run):
        folder_tasks = FolderTasks(run, tasks)
    try:
        yield folder_tasks
    finally:
        with suppress(OSError):
            folder_tasks.file.remove()


@contextmanager
def _storage_errors(run: RunFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GenesError(
            f"Storage failed at {run}: {error}. Finished blocks are safe, and the same command resumes."
        ) from error


class MemoryTasks:
    """Rows wait in the object store, and candidates are the output."""

    def __init__(self, tasks: Iterable[pa.Table]) -> None:
        self._tasks = [ray.put(task) for task in tasks]

    def __len__(self) -> int:
        return len(self._tasks)

    def run(self, task: int, worker: Worker) -> pa.Table:
        blocks = _blocks_of(ray.get(self._tasks[task]))
        return pa.concat_tables(as_table(worker.generate(number, rows)) for number, rows in blocks)


class TimedTasks(MemoryTasks):
    """Adds each candidate's share of its task's time, which leaves out loading the models."""

    def run(self, task: int, worker: Worker) -> pa.Table:
        started = time.perf_counter()
        table = super().run(task, worker)
        return table.append_column(
            "seconds", pa.repeat((time.perf_counter() - started) / len(table), len(table))
        )


def _blocks_of(task: pa.Table) -> Iterator[tuple[int, list[Row]]]:
    for number, records in groupby(task.to_pylist(), key=lambda record: record["block"]):
        yield number, [Row(record["id"], record["text"], record["label"]) for record in records]
