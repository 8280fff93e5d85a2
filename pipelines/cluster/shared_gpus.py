"""One worker's Python cannot keep a GPU busy, so generation puts several workers on each."""

import math
import os

import ray

from genes_core.errors import GenesError
from pipelines.cluster.pool import Pool, capacity, has_cuda, has_unknown_limits, plan_pool
from pipelines.ray_session import Session

WORKER_BYTES = 6 * 10**9  # of a GPU's memory, and as much of its host's
MOST_WORKERS_ON_A_GPU = 8


def plan_generation(session: Session, preset: str, tasks: int, workers: int | None = None) -> Pool:
    """`workers` counts over all GPUs. Without it, a GPU gets as many as its cores and memory allow."""
    pool = plan_pool(session, preset, tasks, None)
    if not pool.gpus:
        return plan_pool(session, preset, tasks, workers)
    gpus = capacity("GPU")
    if workers:
        # Ray Data would ask for one GPU more than its actors use. It reads this when first imported.
        os.environ.setdefault("RAY_DATA_DEFAULT_CLUSTER_SCALING_UP_GPU_UTIL_THRESHOLD", "100")
        each = 1 if has_unknown_limits() else math.ceil(workers / gpus)
        if each > max(1, cores := capacity("CPU") // gpus):
            raise GenesError(
                f"--workers is {workers}, but there are only {gpus} GPU(s), with {cores} core(s) each."
            )
    elif tasks <= gpus:
        return pool
    else:
        each = min(_ask_a_gpu_node(), math.ceil(tasks / gpus))
    size = min(workers or gpus * each, max(tasks, 1))
    most = size if workers or session.embedded else tasks
    threads = max(1, capacity("CPU") // size) if session.embedded else 1
    return Pool(size, most, threads, 1 if each == 1 else math.floor(1000 / each) / 1000)


def keep_to_share() -> None:
    """On a worker. Ray only counts shares: without a cap, one worker's batches would starve the others."""
    share = ray.get_runtime_context().get_assigned_resources().get("GPU", 1)
    if share < 1:
        import torch

        if torch.cuda.is_available():
            torch.cuda.set_per_process_memory_fraction(0.9 * share)  # the rest is CUDA's own


def _ask_a_gpu_node() -> int:
    return ray.get(ray.remote(num_cpus=0, num_gpus=1, max_calls=1)(_room_on_a_gpu).remote())


def _room_on_a_gpu() -> int:
    if not has_cuda("cpu"):
        return 1
    import torch

    here = ray.get_runtime_context().get_node_id()
    node = next(node["Resources"] for node in ray.nodes() if node["NodeID"] == here)
    return workers_on_a_gpu(node, torch.cuda.mem_get_info()[0])


def workers_on_a_gpu(node: dict[str, float], free_bytes: int) -> int:
    memory = min(free_bytes, node["memory"] / node["GPU"])
    return int(max(1, min(node.get("CPU", 0) / node["GPU"], memory / WORKER_BYTES, MOST_WORKERS_ON_A_GPU)))
