"""How many trials run at once, and what each holds."""

import math

from genes_core.errors import GenesError
from pipelines.cluster.pool import plan_pool
from pipelines.ray_session import Session
from tuning.search import Workers


def plan_workers(
    session: Session, preset: str, trials: int, wanted: int | None, gpus_per_trial: float | None
) -> Workers:
    """The pool that `augment` would use, with each of its GPUs shared by as many trials as fit."""
    per_gpu = int(1 / (gpus_per_trial or 1))
    pool = plan_pool(session, preset, math.ceil(trials / per_gpu), wanted and math.ceil(wanted / per_gpu))
    if gpus_per_trial and not pool.gpus:
        raise GenesError("--gpus-per-trial is set, but there is no GPU.")
    count = min(wanted or pool.workers * per_gpu, trials)
    if pool.gpus:
        return Workers(count, {"cpu": 0, "gpu": gpus_per_trial or 1}, max(1, pool.threads // per_gpu))
    return Workers(count, {"cpu": pool.threads, "memory": pool.memory}, pool.threads)
