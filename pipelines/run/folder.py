"""The files of a run."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import batched
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from genes_core.errors import GenesError
from pipelines.run.candidates import SCHEMA, lacks_other_labels, with_later_columns
from pipelines.run.manifest import RunManifest
from pipelines.store.folder import ResumableFolder
from pipelines.store.location import Location
from pipelines.store.scratch import scratch_folder

_BLOCKS_READ_TOGETHER = 64
_PREDICTED = "predicted.json"

Candidates = Callable[[], Iterator[pa.Table]]  # each call streams all of them, in the input's order


class RunFolder(ResumableFolder[RunManifest]):
    kind, manifest_file, manifest_type = "a run", "run.json", RunManifest
    format_version = 2
    for_other_input = "Restore that input, or run genes augment with --update."

    def has_work(self, manifest: RunManifest) -> bool:
        """The cure for a run that failed before its first block may be another setting."""
        return manifest.state != "failed" or bool(self.finished_blocks())

    def check_complete(self, manifest: RunManifest) -> None:
        if manifest.state == "updating":
            raise GenesError(f"{self} is in the middle of an update. Run its genes augment command again.")
        if (done := len(self.finished_blocks())) != manifest.blocks:
            raise GenesError(
                f"{self} has {done:,} of its {manifest.blocks:,} blocks. Run its genes augment command again."
            )

    def predicted(self) -> dict[str, str]:
        """The labels that the discriminator gave an unlabelled input, by a digest of each text."""
        file = self.location / _PREDICTED
        return file.read_json() if file.exists() else {}

    def save_predicted(self, labels: dict[str, str]) -> None:
        if labels:
            (self.location / _PREDICTED).write_json(labels)

    @contextmanager
    def finished(self) -> Iterator[RunManifest]:
        """Holds a run that has all its blocks."""
        self.manifest()  # no lock is left in a folder that is not a run
        with self.held():
            self.check_complete(manifest := self.manifest())
            yield manifest

    def block(self, number: int) -> Location:
        return self.location / "candidates" / f"{number:08d}.parquet"

    def has_block(self, number: int) -> bool:
        block = self.block(number)
        return bool(block.filesystem.get_file_info(block.path).size)

    def write_block(self, number: int, candidates: pa.Table) -> None:
        with self.block(number).writing() as file:
            pq.write_table(candidates, file, write_statistics=False, use_dictionary=False, store_schema=False)

    def finished_blocks(self) -> dict[int, float]:
        """Each finished block's number, in order, and when it was written. An empty file is no block."""
        return {
            int(entry.base_name[:8]): entry.mtime_ns / 1e9
            for entry in (self.location / "candidates").entries()
            if re.fullmatch(r"\d{8}\.parquet", entry.base_name) and entry.size
        }

    def read_candidates(self) -> Iterator[pa.Table]:
        with ThreadPoolExecutor(1 if self.location.is_local else 16) as readers:
            for numbers in batched(self.finished_blocks(), _BLOCKS_READ_TOGETHER):
                yield pa.concat_tables(readers.map(self.read_block, numbers)).combine_chunks()

    def lacks_other_labels(self) -> bool:
        return any(lacks_other_labels(table).any() for table in self.read_candidates())

    @contextmanager
    def spooled_candidates(self) -> Iterator[Candidates]:
        """For several passes: opening each block is the slow part, so they are joined on local disk."""
        with scratch_folder() as scratch:
            path = str(Path(scratch) / "candidates.arrows")
            with pa.ipc.new_stream(path, SCHEMA, options=pa.ipc.IpcWriteOptions(compression="lz4")) as spool:
                for table in self.read_candidates():
                    spool.write_table(table)

            def read() -> Iterator[pa.Table]:
                with pa.OSFile(path) as file:
                    yield from map(pa.table, pa.ipc.open_stream(file))

            yield read

    def read_block(self, number: int) -> pa.Table:
        block = self.block(number)
        with suppress(pa.ArrowInvalid):
            if table := pq.ParquetFile(pa.BufferReader(block.read_bytes())).read(use_threads=False):
                return with_later_columns(table)
        raise GenesError(f"{block} is damaged. Delete it, and genes augment will make it again.")
