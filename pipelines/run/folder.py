"""The files of a run."""

import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from genes_core.errors import GenesError
from pipelines.run.candidates import SCHEMA, with_later_columns
from pipelines.store.location import Location

FORMAT_VERSION = 1
DISCRIMINATOR = "discriminator"
_BLOCKS_READ_TOGETHER = 64

Manifest = dict[str, Any]
Candidates = Callable[[], Iterator[pa.Table]]  # each call streams all of them, in the input's order


def check_free(folder: Location, manifest: str, kind: str) -> None:
    """Refuses a folder that has files but no `manifest`: a job would write over them."""
    if folder.is_local and Path(folder.path).is_file():
        raise GenesError(f"{folder} is a file. --out names a folder.")
    names = {entry.base_name for entry in folder.entries() if entry.base_name[0] != "."}
    if manifest not in names and names - {DISCRIMINATOR}:
        raise GenesError(f"{folder} has files in it and is not {kind}. Choose a new or empty folder.")


@dataclass(frozen=True)
class RunFolder:
    location: Location

    @classmethod
    def at(cls, path: str) -> "RunFolder":
        return cls(Location.of(path))

    def __str__(self) -> str:
        return str(self.location)

    def check_usable(self) -> None:
        check_free(self.location, "run.json", "a run")

    def has_manifest(self) -> bool:
        return (self.location / "run.json").exists()

    def manifest(self) -> Manifest:
        if not self.has_manifest():
            raise GenesError(f"{self} is not a run folder: it has no run.json.")
        manifest = (self.location / "run.json").read_json()
        version = manifest.get("format_version") if isinstance(manifest, dict) else None
        if version != FORMAT_VERSION:
            raise GenesError(f"{self} has run format {version}, and this version reads {FORMAT_VERSION}.")
        return manifest

    def save(self, manifest: Manifest) -> None:
        (self.location / "run.json").write_json(manifest)

    def block(self, number: int) -> Location:
        return self.location / "candidates" / f"{number:08d}.parquet"

    def write_block(self, number: int, candidates: pa.Table) -> None:
        with self.block(number).writing() as file:
            pq.write_table(candidates, file, write_statistics=False)

    def finished_blocks(self) -> dict[int, float]:
        """Each finished block's number, in order, and when it was written."""
        return {
            int(entry.base_name[:8]): entry.mtime_ns / 1e9
            for entry in (self.location / "candidates").entries()
            if re.fullmatch(r"\d{8}\.parquet", entry.base_name)
        }

    def read_candidates(self) -> Iterator[pa.Table]:
        numbers = list(self.finished_blocks())
        with ThreadPoolExecutor(1 if self.location.is_local else 16) as readers:
            for start in range(0, len(numbers), _BLOCKS_READ_TOGETHER):
                blocks = readers.map(self._read_block, numbers[start : start + _BLOCKS_READ_TOGETHER])
                yield pa.concat_tables(blocks).combine_chunks()

    @contextmanager
    def spooled_candidates(self) -> Iterator[Candidates]:
        """For several passes: opening each block is the slow part, so they are joined on local disk."""
        with tempfile.TemporaryDirectory() as scratch:
            path = str(Path(scratch) / "candidates.arrows")
            with pa.ipc.new_stream(path, SCHEMA, options=pa.ipc.IpcWriteOptions(compression="lz4")) as spool:
                for table in self.read_candidates():
                    spool.write_table(table)

            def read() -> Iterator[pa.Table]:
                with pa.OSFile(path) as file:
                    yield from map(pa.table, pa.ipc.open_stream(file))

            yield read

    def _read_block(self, number: int) -> pa.Table:
        block = self.block(number)
        try:
            table = pq.ParquetFile(pa.BufferReader(block.read_bytes())).read(use_threads=False)
        except pa.ArrowInvalid as error:
            raise GenesError(
                f"{block} is damaged. Delete it, and genes augment will make it again."
            ) from error
        return with_later_columns(table)
