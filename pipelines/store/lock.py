"""One job holds a folder at a time, and a killed job does not keep it."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import pyarrow.fs as pafs
from filelock import FileLock, Timeout

from genes_core.errors import GenesError
from pipelines import console
from pipelines.store.location import Location

LEASE_SECONDS = 30.0
RENEWALS_PER_LEASE = 6

_LOCK = ".lock"
_LEASE = ".lease-"


def hold(
    folder: Location, lease_seconds: float = LEASE_SECONDS
) -> AbstractContextManager[Callable[[], None]]:
    """Holds the folder for the length of a block. What it yields raises if the hold has been lost."""
    return _lock(folder) if folder.is_local else _lease(folder, lease_seconds)


def is_held(folder: Location) -> bool:
    if not folder.is_local:
        return any(time.time() - _written(lease) < LEASE_SECONDS for lease in _leases(folder))
    if not (folder / _LOCK).exists():
        return False
    import fcntl  # FileLock would open the file for writing, which a reader of the run may not do

    with Path(folder.path, _LOCK).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _in_use(folder: Location) -> GenesError:
    return GenesError(f"Another job is using {folder}. Wait for it, or choose another folder.")


@contextmanager
def _lock(folder: Location) -> Iterator[Callable[[], None]]:
    path = Path(folder.path)
    is_new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / _LOCK)
    try:
        lock.acquire(timeout=0.5)  # `is_held` takes it for an instant
    except Timeout:
        raise _in_use(folder) from None
    try:
        yield lambda: None
    finally:
        if is_new and not set(path.iterdir()) - {path / _LOCK}:  # a refused job leaves nothing behind
            (path / _LOCK).unlink(missing_ok=True)
            with suppress(OSError):
                path.rmdir()
        lock.release()


@contextmanager
def _lease(folder: Location, seconds: float) -> Iterator[Callable[[], None]]:
    ours = folder / f"{_LEASE}{uuid.uuid4().hex}"
    _take(folder, ours, seconds)
    released, lost = threading.Event(), threading.Event()

    def renew() -> None:
        while not released.wait(seconds / RENEWALS_PER_LEASE):
            with suppress(OSError):  # the next renewal may get through, and will see if it came too late
                if not ours.exists():
                    lost.set()
                    return
                ours.write_bytes(b"")

    def check() -> None:
        if lost.is_set():
            raise GenesError(f"This job's lease on {folder} ran out, and another job has taken the folder.")

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield check
    finally:
        released.set()
        renewer.join()
        with suppress(OSError):  # then it expires
            ours.remove()


def _take(folder: Location, ours: Location, seconds: float) -> None:
    """Each job writes its lease and then lists them: of two that start together, one sees the other."""
    first_seen: dict[str, float] | None = None
    while True:
        ours.write_bytes(b"")
        others = {lease.base_name: _written(lease) for lease in _leases(folder)}
        now = others.pop(Path(ours.path).name)  # the store's clock, which all jobs share
        live = {name: written for name, written in others.items() if now - written <= seconds}
        if not live:
            for name in others:
                (folder / name).remove()
            return
        ours.remove()
        if first_seen is None:
            console.note(f"Waiting up to {seconds:.0f} s to see if the job that holds {folder} is alive.")
            first_seen = live
        elif not live.items() <= first_seen.items():  # it has been renewed
            raise _in_use(folder)
        time.sleep(seconds / RENEWALS_PER_LEASE)


def _leases(folder: Location) -> list[pafs.FileInfo]:
    return [entry for entry in folder.entries() if entry.base_name.startswith(_LEASE)]


def _written(entry: pafs.FileInfo) -> float:
    return entry.mtime_ns / 1e9
