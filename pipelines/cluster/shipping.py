"""Workers never assume the driver's disk: outputs must be shared, and models are sent to them."""

import hashlib
import os
import shutil
import sys
import sysconfig
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from pickle import PicklingError
from typing import Any

import psutil
import ray
from filelock import FileLock
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from genes_core.errors import GenesError
from genes_core.hub import head_for
from genes_core.methods import generation_models
from genes_core.model_names import InMemory, as_name, is_function, is_pipeline_file, join_head, split_head
from genes_core.settings import Settings
from pipelines.cluster.pool import can_grow
from pipelines.ray_session import Session
from pipelines.store.location import S3, Location

_ONE_MACHINE_FILESYSTEMS = {"btrfs", "ext3", "ext4", "overlay", "tmpfs", "xfs", "zfs"}
_SHIPPED_ROLES = ("proposer", "encoder", "fluency", "verifier")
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
    version = _version([file.filesystem.get_file_info(file.path)])
    return str(Path(_cached(version, lambda into: file.copy_to(Location.of(into / base))), base))


def _fetched_folder(name: str) -> str:
    folder = Location.of(name)
    files = _model_files(folder)
    if "config.json" not in files:
        raise GenesError(f"There is no model in {name}: it has no config.json.")

    def download(into: Path) -> None:
        for file in files:
            (folder / file).copy_to(Location.of(into / file))

    return _cached(_version(folder.entries()), download)


@dataclass(frozen=True)
class ShippedModel:
    """A model on its way to workers. Keep it alive on the driver for as long as they may need it."""

    name: str
    head: str = ""
    node: str = ""  # where `name` is a path
    version: str = ""
    files: dict[str, Any] | None = None  # file name -> its bytes in Ray's object store

    def unpack(self) -> str:
        """On a worker: a name that loads there."""
        files = self.files
        if files is None or ray.get_runtime_context().get_node_id() == self.node:
            return join_head(self.name, self.head)

        def write(into: Path) -> None:
            for name, content in files.items():
                (into / name).write_bytes(ray.get(content))

        folder = _cached(self.version, write)
        return join_head(str(Path(folder, *files)) if is_pipeline_file(self.name) else folder, self.head)


@dataclass(frozen=True)
class ShippedFunction(ShippedModel):
    """A worker on the driver's machine imports it. Any other gets a copy, with all that it refers to."""

    import_root: str = ""
    copy: Any = None  # in Ray's object store

    def unpack(self) -> str:
        if self.copy is None or ray.get_runtime_context().get_node_id() == self.node:
            if self.import_root not in sys.path:
                sys.path.append(self.import_root)
            return super().unpack()
        try:
            return as_name(ray.cloudpickle.loads(ray.get(self.copy)), self.head)
        except ImportError as error:
            raise GenesError(f"{self.name} needs the module {error.name}: install it on each node.") from None


def ship_model(session: Session | None, name: str) -> ShippedModel:
    """Readies a model for any worker. Hub names, and classifiers in memory, travel as they are."""
    if isinstance(name, InMemory):
        return ShippedModel(name)
    name, head = split_head(local_model(name))
    node = ray.get_runtime_context().get_node_id() if session and not session.embedded else ""
    if is_function(name):
        return _ship_function(name, head, node)
    if not _is_on_disk(name):
        return ShippedModel(name, head)
    path = Path(_absolute(name))
    if not node:
        return ShippedModel(str(path), head)
    paths = [path] if path.is_file() else [path / file for file in _model_files(Location.of(path))]
    version = _version(Location.of(path).filesystem.get_file_info(list(map(str, paths))))
    return ShippedModel(str(path), head, node, version, {p.name: ray.put(p.read_bytes()) for p in paths})


def _ship_function(name: str, head: str, node: str) -> ShippedModel:
    from genes_core.models.black_box import load_object

    function, package = load_object(name), sys.modules[name.partition(":")[0].partition(".")[0]]
    place = Path(next(iter(getattr(package, "__path__", ())), None) or package.__file__ or "").absolute()
    copy = None
    if node and not place.is_relative_to(sysconfig.get_path("purelib")):  # nodes have what is installed
        ray.cloudpickle.register_pickle_by_value(package)
        try:
            with suppress(TypeError, ValueError, PicklingError):  # then the nodes must have the module
                copy = ray.put(ray.cloudpickle.dumps(function))
        finally:
            ray.cloudpickle.unregister_pickle_by_value(package)
    return ShippedFunction(name, head, node, import_root=str(place.parent), copy=copy)


def _is_on_disk(name: str) -> bool:
    return bool(name) and (Path(name).is_dir() or (is_pipeline_file(name) and Path(name).is_file()))


def _absolute(name: str) -> str:
    """A file keeps its own name, which says its format, even where it is a link."""
    return str(Location.of(name)) if Path(name).is_dir() else str(Path(name).absolute())


class ShippedSettings:
    """Settings with all of their models shipped. Make it on the driver and `unpack()` it on a worker."""

    def __init__(self, session: Session | None, settings: Settings) -> None:
        self._settings = settings
        self._models = {name: ship_model(session, name) for name in models_in_use(settings)}

    def unpack(self) -> Settings:
        return _renamed(self._settings, {name: model.unpack() for name, model in self._models.items()})


def with_absolute_folders(settings: Settings) -> Settings:
    """Settings that mean the same from any working directory."""
    parts = {name: split_head(name) for name in models_in_use(settings)}
    paths = {n: join_head(_absolute(model), head) for n, (model, head) in parts.items() if _is_on_disk(model)}
    return _renamed(settings, paths)


def _renamed(settings: Settings, names: dict[str, str]) -> Settings:
    def new(name: str) -> str:
        return names.get(name, name)

    models = settings.models
    roles: dict[str, Any] = {role: new(getattr(models, role)) for role in _SHIPPED_ROLES}
    return replace(
        settings,
        discriminator=new(settings.discriminator),
        attributes=tuple(replace(one, discriminator=new(one.discriminator)) for one in settings.attributes),
        models=replace(models, **roles),
    )


def models_in_use(settings: Settings) -> list[str]:
    """Every named model that generation loads."""
    others = generation_models(settings) if settings.samples else [settings.resolved().models.verifier]
    names = [*discriminators(settings), *others]
    return [name for name in dict.fromkeys(names) if name]


def discriminators(settings: Settings) -> list[str]:
    """Those that are named, the label's first."""
    names = [settings.discriminator, *(attribute.discriminator for attribute in settings.attributes)]
    return [name for name in names if name]


def _model_files(folder: Location) -> list[str]:
    # A folder in the hub's cache holds links to files, and `is_file` follows them.
    return [entry.base_name for entry in folder.entries() if entry.is_file and entry.base_name[0] != "."]


def _version(entries: Iterable[Any]) -> str:
    listing = [(entry.path, entry.size, entry.mtime_ns) for entry in entries if entry.is_file]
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
