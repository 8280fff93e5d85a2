"""Workers never assume the driver's disk: outputs must be shared, and models are sent to them."""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil
import ray
from filelock import FileLock
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from genes_core.errors import GenesError
from genes_core.methods import generation_models
from genes_core.settings import Settings
from pipelines.cluster.pool import can_grow
from pipelines.ray_session import Session
from pipelines.store.location import S3, Location

_ONE_MACHINE_FILESYSTEMS = {"btrfs", "ext3", "ext4", "overlay", "tmpfs", "xfs", "zfs"}
SHARE_IT = "Use an s3:// address or a mount that all nodes share."


def check_lasting(out: Location) -> None:
    """Refuses a path in the copy of the working directory that `ray job submit` makes and then deletes."""
    if out.is_local and "/runtime_resources/working_dir_files/" in out.path:
        raise GenesError(f"{out} is in the job's temporary copy of its folder and would vanish. {SHARE_IT}")


def check_shared(session: Session, out: Location) -> None:
    """Refuses an output folder that would vanish with the job, or that some node cannot see."""
    check_lasting(out)
    if session.embedded:
        return
    if out.is_local and can_grow() and _filesystem_type(out) in _ONE_MACHINE_FILESYSTEMS:
        raise GenesError(f"{out} is on this node's own disk, which new nodes will not have. {SHARE_IT}")
    here = ray.get_runtime_context().get_node_id()
    others = [node for node in ray.nodes() if node["Alive"] and node["NodeID"] != here]
    with marker(out) as proof:
        looks = [
            _sees.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            ).remote(proof)
            for node in others
        ]
        for node, seen in zip(others, ray.get(looks), strict=True):
            if not seen:
                raise GenesError(f"The node {node['NodeManagerAddress']} cannot read {out}. {SHARE_IT}")


@contextmanager
def marker(folder: Location) -> Iterator[Location]:
    """A file that a worker can see only if it shares the folder."""
    file = folder / f".shared-{uuid.uuid4().hex}"
    file.write_bytes(b"")
    try:
        yield file
    finally:
        file.remove()


@ray.remote(num_cpus=0)
def _sees(file: Location) -> bool:
    try:
        return file.exists()
    except OSError:
        return False


def _filesystem_type(location: Location) -> str:
    mounts = [m for m in psutil.disk_partitions(all=True) if Path(location.path).is_relative_to(m.mountpoint)]
    return max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype if mounts else ""


def local_model(name: str) -> str:
    """A name that transformers can load on this machine: a folder on s3:// is first copied to a cache."""
    if not name.startswith(S3):
        return name
    folder = Location.of(name)
    files = _model_files(folder)
    if "config.json" not in files:
        raise GenesError(f"There is no model in {name}: it has no config.json.")

    def download(into: Path) -> None:
        for file in files:
            (folder / file).copy_to(Location.of(into / file))

    return _cached(_version(folder), download)


@dataclass(frozen=True)
class ShippedModel:
    """A model on its way to workers. Keep it alive on the driver for as long as they may need it."""

    name: str
    node: str = ""  # where `name` is a folder
    version: str = ""
    files: dict[str, Any] | None = None  # file name -> its bytes in Ray's object store

    def unpack(self) -> str:
        """On a worker: a name that transformers can load there."""
        files = self.files
        if files is None or ray.get_runtime_context().get_node_id() == self.node:
            return self.name

        def write(into: Path) -> None:
            for name, content in files.items():
                (into / name).write_bytes(ray.get(content))

        return _cached(self.version, write)


def ship_model(session: Session | None, name: str) -> ShippedModel:
    """Readies a hub name, a folder or an s3:// folder for any worker. Hub names travel as they are."""
    name = local_model(name)
    if not (name and Path(name).is_dir()):
        return ShippedModel(name)
    folder = Location.of(name)
    if not session or session.embedded:
        return ShippedModel(folder.path)
    files = {file: ray.put((folder / file).read_bytes()) for file in _model_files(folder)}
    return ShippedModel(folder.path, ray.get_runtime_context().get_node_id(), _version(folder), files)


class ShippedSettings:
    """Settings with all of their models shipped. Make it on the driver and `unpack()` it on a worker."""

    def __init__(self, session: Session | None, settings: Settings) -> None:
        self._settings = settings
        self._models = {name: ship_model(session, name) for name in models_in_use(settings)}

    def unpack(self) -> Settings:
        return _renamed(self._settings, {name: model.unpack() for name, model in self._models.items()})


def with_absolute_folders(settings: Settings) -> Settings:
    """Settings that mean the same from any working directory."""
    folders = [name for name in models_in_use(settings) if Path(name).is_dir()]
    return _renamed(settings, {name: str(Location.of(name)) for name in folders})


def _renamed(settings: Settings, names: dict[str, str]) -> Settings:
    def new(name: str) -> str:
        return names.get(name, name)

    models = settings.models
    return replace(
        settings,
        discriminator=new(settings.discriminator),
        attributes=tuple(replace(one, discriminator=new(one.discriminator)) for one in settings.attributes),
        models=replace(
            models,
            **{role: new(getattr(models, role)) for role in ("proposer", "encoder", "fluency", "verifier")},
        ),
    )


def models_in_use(settings: Settings) -> list[str]:
    """Every named model that generation loads."""
    names = [*discriminators(settings), *generation_models(settings)]
    return [name for name in dict.fromkeys(names) if name]


def discriminators(settings: Settings) -> list[str]:
    """Those that are named, the label's first."""
    names = [settings.discriminator, *(attribute.discriminator for attribute in settings.attributes)]
    return [name for name in names if name]


def _model_files(folder: Location) -> list[str]:
    # A folder in the hub's cache holds links to files, and `is_file` follows them.
    return [entry.base_name for entry in folder.entries() if entry.is_file and entry.base_name[0] != "."]


def _version(folder: Location) -> str:
    listing = [(entry.path, entry.size, entry.mtime_ns) for entry in folder.entries() if entry.is_file]
    return hashlib.sha256(repr(listing).encode()).hexdigest()[:24]


def _cached(version: str, fill: Callable[[Path], None]) -> str:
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
