"""Connects to a Ray cluster, or starts a private Ray that listens on loopback and contacts no one."""

import logging
import os
import secrets
import site
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import joblib

from genes_core.errors import GenesError

_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this means loopback only, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
}
_LEAN = {
    # Workers started ahead of time would lack our environment, and only take time from the rest.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_metrics_collection": "0",
}
_LOG_LEVEL = "RAY_BACKEND_LOG_LEVEL"
_OBJECT_STORE_BYTES = 2**29  # what does not fit spills to disk


@dataclass(frozen=True)
class Session:
    embedded: bool  # our own Ray, on this machine alone: workers see the driver's disk


_sessions: list[Session] = []


def is_embedded() -> bool:
    return bool(_sessions) and _sessions[-1].embedded


def cluster_address(address: str | None) -> str | None:
    """The cluster to join, if any. `ray job submit` names it in RAY_ADDRESS."""
    address = address or os.environ.get("RAY_ADDRESS")
    if address and "://" in address:
        raise GenesError(
            f"The address must be the head's HOST:PORT, or auto, not {address}. "
            "From outside the cluster, use ray job submit. For this machine, use --address local."
        )
    return None if address == "local" else address or None


def existing_session(address: str | None) -> AbstractContextManager[Session | None]:
    """A cluster, or a Ray that is running: its hardware picks the preset. Our own Ray can start later."""
    import ray

    return ray_session(address) if cluster_address(address) or ray.is_initialized() else nullcontext()


@contextmanager
def ray_session(address: str | None = None, *, cpus: int | None = None) -> Iterator[Session]:
    """Ray, for the length of the block. A Ray that is already connected is used and left running."""
    import ray

    if ray.is_initialized():
        yield _sessions[-1] if _sessions else Session(embedded=False)
        return
    address = cluster_address(address)
    with ExitStack() as stack:
        # Under `uv run`, Ray would otherwise build the environment again for each worker.
        ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
        if address:
            stack.callback(ray.shutdown)
            _connect(address)
        elif sys.platform == "win32":  # there Ray ignores the HOME that `private_environment` gives it
            raise GenesError(
                "On Windows, Ray cannot be kept from contacting cloud addresses. Run GENES under WSL."
            )
        else:
            home = stack.enter_context(tempfile.TemporaryDirectory(prefix="genes-ray-"))
            stack.enter_context(_environment(_PRIVATE | _LEAN))
            stack.callback(ray.shutdown)
            _start_embedded(Path(home), cpus or joblib.cpu_count())
        _sessions.append(Session(embedded=not address))
        stack.callback(_sessions.pop)
        yield _sessions[-1]


def private_environment(home: Path) -> dict[str, str]:
    """The variables under which a Ray head stays on loopback and contacts no one. `home` is a new folder."""
    # A head asks cloud metadata addresses where it runs, whatever its settings, unless this file exists.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return _PRIVATE | {"HOME": str(home), "PYTHONUSERBASE": site.getuserbase()}


def _start_embedded(home: Path, cpus: int) -> None:
    import ray

    # Ray's own processes and our workers have different homes, so the token cannot be a file there.
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    # Ray read its variable when first imported, which may have been before this call.
    ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
    # Workers get the real home back: the model cache, tokens and AWS files are there.
    for_workers = {
        "HOME": str(Path.home()),
        "PYTHONPATH": os.pathsep.join(str(Path(p).resolve()) for p in sys.path),
    }
    with _environment(private_environment(home)), _quietly():
        ray.init(
            address="local",
            num_cpus=cpus,
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            runtime_env={"env_vars": for_workers},
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def _connect(address: str) -> None:
    import ray

    try:
        if address != "auto":  # Ray would keep trying for many minutes
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        with _quietly():
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except ray.exceptions.AuthenticationError as error:
        raise GenesError(f"The Ray cluster at {address} needs its token: set RAY_AUTH_TOKEN.") from error
    except (OSError, ValueError, OverflowError) as error:
        raise GenesError(
            f"No Ray head answers at {address}. Give its HOST:PORT, and run this on a node of its cluster."
        ) from error


@contextmanager
def _quietly() -> Iterator[None]:
    """Ray Data sets off a false alarm in Ray's C++ log, which goes straight to the terminal.

    Starting Ray with a higher log level stops that, but is itself announced there.
    """
    terminal = os.dup(2)
    try:
        with (
            _environment({_LOG_LEVEL: os.environ.get(_LOG_LEVEL, "fatal")}),
            Path(os.devnull).open("w") as null,
        ):
            os.dup2(null.fileno(), 2)
            yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
