"""Files on a local disk, a shared mount or S3, and writes that are whole or absent."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq

from genes_core.errors import GenesError
from pipelines.store.scratch import scratch_folder

S3 = "s3://"
S3_RETRIES = 12  # the waits double, to about 100 s in all. Arrow's own give up after 6 s
PARTIAL_SUFFIX = ".partial"


@dataclass(frozen=True)
class Location:
    """An absolute path or an s3:// address. Make one with `Location.of`; it can be sent to workers."""

    uri: str

    @classmethod
    def of(cls, path: str | os.PathLike[str] | Location) -> Location:
        name = str(path)
        if name.startswith(S3):
            return cls(name.rstrip("/"))
        if "://" in name:
            raise GenesError(f"{name} is neither a path nor an s3:// address.")
        return cls(str(Path(name).expanduser().resolve()))

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.uri}/{name}")

    @property
    def is_local(self) -> bool:
        return not self.uri.startswith(S3)

    @property
    def path(self) -> str:
        """The path as `filesystem` takes it."""
        return self.uri.removeprefix(S3)

    @property
    def filesystem(self) -> pafs.FileSystem:
        return pafs.LocalFileSystem() if self.is_local else _bucket(self.path.partition("/")[0])

    def exists(self) -> bool:
        return self.filesystem.get_file_info(self.path).type != pafs.FileType.NotFound

    def entries(self, recursive: bool = False) -> list[pafs.FileInfo]:
        """What this folder holds, by name. A missing folder is empty."""
        selector = pafs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        return sorted(self.filesystem.get_file_info(selector), key=lambda entry: entry.path)

    def has_files(self) -> bool:
        """At any depth. Locks and other names that start with a dot do not count."""
        return any(entry.is_file and entry.base_name[0] != "." for entry in self.entries(recursive=True))

    def open(self) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path)

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read()

    def read_json(self) -> Any:
        try:
            return json.loads(self.read_bytes())
        except ValueError as error:
            raise GenesError(f"{self} is not valid JSON.") from error

    def read_parquet(self) -> pa.Table:
        with self.open() as file:
            return pq.read_table(file)

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """A file that appears under this name only once it is complete. Missing folders are made."""
        with nullcontext(Path(self.path).parent) if self.is_local else scratch_folder() as folder:
            Path(folder).mkdir(parents=True, exist_ok=True)
            # Readers of a Parquet folder pass over names that start with a dot.
            partial = Path(folder, f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
            try:
                with partial.open("wb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                if self.is_local:
                    partial.replace(self.path)
                else:
                    pafs.copy_files(str(partial), self.path, destination_filesystem=self.filesystem)
            finally:
                partial.unlink(missing_ok=True)

    def write_bytes(self, data: bytes) -> None:
        with self.writing() as file:
            file.write(data)

    def write_text(self, text: str) -> None:
        self.write_bytes(text.encode())

    def write_json(self, value: Any) -> None:
        self.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n")

    def write_parquet(self, table: pa.Table) -> None:
        with self.writing() as file:
            pq.write_table(table, file)

    def copy_to(self, destination: Location) -> None:
        """Copies this file."""
        with self.open() as source, destination.writing() as sink:
            shutil.copyfileobj(source, sink, 2**24)

    def remove(self) -> None:
        """Removes this file, if it is there."""
        with suppress(FileNotFoundError):
            self.filesystem.delete_file(self.path)

    def remove_folder(self) -> None:
        if self.exists():
            self.filesystem.delete_dir(self.path)

    def remove_partial_files(self) -> None:
        """Removes what killed writers left in or below this folder. Only the folder's holder may call it."""
        if self.is_local:
            for partial in Path(self.path).rglob(f".{'[0-9a-f]' * 32}{PARTIAL_SUFFIX}"):
                partial.unlink(missing_ok=True)


@cache
def _bucket(name: str) -> pafs.FileSystem:
    return pafs.S3FileSystem(
        region=pafs.FileSystem.from_uri(f"{S3}{name}")[0].region,
        endpoint_override=os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"),
        retry_strategy=pafs.AwsDefaultS3RetryStrategy(max_attempts=S3_RETRIES),
    )
