"""Sends models to workers, which may not see the driver's disk."""

import sys
import sysconfig
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from pickle import PicklingError
from typing import Any

import ray

from genes_core.errors import GenesError
from genes_core.methods import generation_models
from genes_core.model_names import InMemory, as_name, is_function, is_pipeline_file, join_head, split_head
from genes_core.settings import Settings
from pipelines.cluster.model_cache import cached, local_model, model_files, version_of
from pipelines.ray_session import Session
from pipelines.store.location import Location

_SHIPPED_ROLES = ("proposer", "encoder", "fluency", "verifier")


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

        folder = cached(self.version, write)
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
    paths = [path] if path.is_file() else [path / file for file in model_files(Location.of(path))]
    version = version_of(Location.of(path).filesystem.get_file_info(list(map(str, paths))))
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
        return with_model_names(
            self._settings, {name: model.unpack() for name, model in self._models.items()}
        )


def with_absolute_folders(settings: Settings) -> Settings:
    """Settings that mean the same from any working directory."""
    parts = {name: split_head(name) for name in models_in_use(settings)}
    paths = {n: join_head(_absolute(model), head) for n, (model, head) in parts.items() if _is_on_disk(model)}
    return with_model_names(settings, paths)


def with_model_names(settings: Settings, names: dict[str, str]) -> Settings:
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
