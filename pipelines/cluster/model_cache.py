"""This machine's copies of models that lie on S3, or that a driver has sent."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock

from genes_core.errors import GenesError
from genes_core.hub import head_for
from genes_core.model_names import is_pipeline_file, join_head, split_head
from pipelines.store.location import S3, Location


def local_model(name: str) -> str:
    """A name that loads on this machine: a model on s3:// is first copied to a cache."""
    if not name.startswith(S3):
        return name
    name, head = split_head(name)
    return join_head(_fetched_file(name) if is_pipeline_file(name) else _fetched_folder(name), head)


def with_head(name: str, hints: Iterable[str]) -> str:
    """`MODEL#HEAD`, where a label or a column's name calls for one of the model's heads."""
    return name and join_head(name, head_for(local_model(name), hints))


def _fetched_file(name: str) -> str:
    file, base = Location.of(name), name.rpartition("/")[2]
    if not file.exists():
        raise GenesError(f"There is no file {name}.")
    version = version_of([file.filesystem.get_file_info(file.path)])
    return str(Path(cached(version, lambda into: file.copy_to(Location.of(into / base))), base))


def _fetched_folder(name: str) -> str:
    folder = Location.of(name)
    files = model_files(folder)
    if "config.json" not in files:
        raise GenesError(f"There is no model in {name}: it has no config.json.")

    def download(into: Path) -> None:
        for file in files:
            (folder / file).copy_to(Location.of(into / file))

    return cached(version_of(folder.entries()), download)


def model_files(folder: Location) -> list[str]:
    # A folder in the hub's cache holds links to files, and `is_file` follows them.
    return [entry.base_name for entry in folder.entries() if entry.is_file and entry.base_name[0] != "."]


def version_of(entries: Iterable[Any]) -> str:
    listing = [(entry.path, entry.size, entry.mtime_ns) for entry in entries if entry.is_file]
    return hashlib.sha256(repr(listing).encode()).hexdigest()[:24]


def cached(version: str, fill: Callable[[Path], None]) -> str:
    """A folder in this machine's cache, filled once however many workers ask for it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "genes" / "models"
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache / version
    with FileLock(cache / f"{version}.lock"):
        if not folder.exists():
            partial = Path(tempfile.mkdtemp(dir=cache))
            try:
                fill(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return str(folder)
