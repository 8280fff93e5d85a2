"""The hardware at hand: which preset it calls for, and how many workers it can hold."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
import yaml

from genes_core.errors import GenesError
from genes_core.settings import Settings
from pipelines import console
from pipelines.ray_session import Session, is_embedded

WORKER_BYTES = {"cpu": 5 * 10**9, "gpu": 10 * 10**9}  # by preset, for a worker without a GPU
NODE_WAIT_SECONDS = 60  # for a node that was started by hand to join
LAUNCH_WAIT_SECONDS = 1800  # for the first node of an autoscaler that may have none to give


@dataclass(frozen=True)
class Pool:
    workers: int  # to start now
    most_workers: int  # more than `workers` where nodes may yet join
    threads: int  # torch threads of each
    gpus: float  # of each: none, one, or a share of one
    memory: int = 0  # bytes that each reserves

    @property
    def resources(self) -> dict[str, float]:
        """One worker's share, as Ray's options name it."""
        share = {"num_cpus": 0, "num_gpus": self.gpus} if self.gpus else {"num_cpus": self.threads}
        return share | ({"memory": self.memory} if self.memory else {})

    def with_threads(self, threads: int) -> Pool:
        """The same cores of one machine, shared out anew."""
        cores = self.workers * self.threads
        workers = self.workers if self.gpus else min(self.workers, max(1, cores // threads))
        return replace(self, workers=workers, most_workers=workers, threads=min(threads, cores // workers))


def with_preset(settings: Settings, session: Session | None = None) -> Settings:
    """The settings resolved for the hardware that will do the work: the session's, or this machine's."""
    preset, is_cluster = settings.preset, session and not session.embedded
    if preset == "auto":
        preset = os.environ.get("GENES_PRESET", "auto")  # type: ignore[assignment]
    if preset == "auto":
        has_gpu = capacity("GPU") > 0 if is_cluster else has_cuda(preset)
        preset = "gpu" if has_gpu else "cpu"
    elif preset == "gpu" and not is_cluster:
        has_cuda(preset)  # a GPU that cannot be used is reported before any long work
    return replace(settings, preset=preset).resolved()


def plan_pool(session: Session, preset: str, tasks: int, workers: int | None = None) -> Pool:
    """One worker a GPU, or else one a core as far as memory allows, and never more than `tasks`."""
    tasks = max(tasks, 1)
    if session.embedded:
        gpus = int(capacity("GPU") > 0 and has_cuda(preset))
    else:
        gpus = int(preset == "gpu" or capacity("GPU") > 0)
        _wait_for("GPU" if gpus else "CPU")
    room = capacity("GPU" if gpus else "CPU")
    if workers and workers > room and not has_unknown_limits():
        where = "this machine has" if session.embedded else "the cluster can have"
        raise GenesError(f"--workers is {workers}, but {where} only {room} {'GPU' if gpus else 'core'}(s).")
    if not gpus:
        room = min(room, max(1, capacity("memory") // WORKER_BYTES[preset]))
    size = min(workers or room, tasks)
    if session.embedded:
        # Cores that no worker takes become threads: more threads than cores would slow all of them.
        return Pool(size, size, max(1, capacity("CPU") // size), gpus)
    return Pool(size, size if workers else tasks, 1, gpus, 0 if gpus or workers else _reservation(preset))


def capacity(resource: str) -> int:
    """How much of "CPU", "GPU" or "memory" there is, or is known to come once the autoscaler adds nodes."""
    config = _launcher_config()
    most_nodes = config.get("max_workers", 0)
    limit = 0
    for name, kind in config.get("available_node_types", {}).items():
        is_head = name == config.get("head_node_type")
        nodes = 1 if is_head else min(kind.get("max_workers", most_nodes), most_nodes)
        limit += nodes * kind.get("resources", {}).get(resource, 0)
    return int(max(ray.cluster_resources().get(resource, 0), limit))


def can_grow() -> bool:
    """Whether an autoscaler may add nodes."""
    return _launcher_config().get("max_workers", 0) > 0 or has_unknown_limits()


def _launcher_config() -> dict[str, Any]:
    """What `ray up` leaves on the head. Ray's autoscaler tells a driver its limits in no other way."""
    file = Path.home() / "ray_bootstrap_config.yaml"
    return (yaml.safe_load(file.read_bytes()) or {}) if file.exists() and not is_embedded() else {}


def has_unknown_limits() -> bool:
    """True on a node that a cluster manager such as KubeRay made, whose limits are not on this disk."""
    return "RAY_CLOUD_INSTANCE_ID" in os.environ and not is_embedded() and not _launcher_config()


def _reservation(preset: str) -> int:
    """A worker's memory, cut to what the roomiest node offers so that it can always be placed."""
    offers = [node["Resources"].get("memory", 0) for node in ray.nodes() if node["Resources"].get("CPU")]
    return int(min(WORKER_BYTES[preset], max(offers, default=0)))


def _wait_for(resource: str) -> None:
    if capacity(resource):
        return
    if not _launcher_config():
        seconds = LAUNCH_WAIT_SECONDS if can_grow() else NODE_WAIT_SECONDS
        console.note(f"Waiting up to {console.duration(seconds)} for a node with a {resource} to join.")
        # A task that waits is what makes an autoscaler add a node.
        share = {"num_cpus": 0, "num_gpus": 1} if resource == "GPU" else {"num_cpus": 1}
        demand = ray.remote(**share)(lambda: None).remote()
        if ray.wait([demand], timeout=seconds)[0]:
            return
        ray.cancel(demand)
    remedy = ", or use --preset cpu" if resource == "GPU" else ""
    raise GenesError(
        f"The cluster has no {resource}, and none is on its way. Add a node that has one{remedy}."
    )


def has_cuda(preset: str) -> bool:
    """Whether this machine has a GPU that works. One that does not is an error, except on the cpu preset."""
    if not shutil.which("nvidia-smi"):  # spares most machines the seconds that importing torch takes
        return False
    from genes_core.models.loading import best_device, check_gpu

    check_gpu(preset)
    return best_device().type == "cuda"
