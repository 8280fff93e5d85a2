"""Workers never assume the driver's disk, so an output folder must be one that all of them see."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from genes_core.errors import GenesError
from pipelines.cluster.pool import can_grow
from pipelines.ray_session import Session
from pipelines.store.location import Location

SHARE_IT = "Use an s3:// address or a mount that all nodes share."
_ONE_MACHINE_FILESYSTEMS = {"btrfs", "ext3", "ext4", "overlay", "tmpfs", "xfs", "zfs"}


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
