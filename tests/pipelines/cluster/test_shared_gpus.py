import os
import subprocess
import sys

import pytest

from genes_core import GenesError
from pipelines.cluster import pool, shared_gpus
from pipelines.cluster.shared_gpus import plan_generation, workers_on_a_gpu
from pipelines.ray_session import Session

GB = 10**9


@pytest.fixture
def two_gpus(monkeypatch):
    """A cluster with four cores for each GPU, where a worker finds room for three."""
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(pool.ray, "cluster_resources", lambda: {"GPU": 2, "CPU": 8})
    monkeypatch.setattr(shared_gpus, "_ask_a_gpu_node", lambda: 3)
    return lambda tasks, workers=None: plan_generation(Session(embedded=False), "gpu", tasks, workers)


def test_a_gpu_gets_the_workers_that_cores_and_memory_allow():
    node = {"GPU": 2, "CPU": 12, "memory": 100 * GB}
    assert workers_on_a_gpu(node, 80 * GB) == 6
    assert workers_on_a_gpu(node, 22 * GB) == 3
    assert workers_on_a_gpu(node | {"memory": 30 * GB}, 80 * GB) == 2
    assert workers_on_a_gpu(node, 4 * GB) == 1


@pytest.mark.parametrize(
    ("tasks", "asked", "workers", "share"),
    [(100, None, 6, 0.333), (4, None, 4, 0.5), (2, None, 2, 1), (100, 1, 1, 1), (100, 8, 8, 0.25)],
)
def test_workers_spread_over_the_gpus_before_they_share_one(two_gpus, tasks, asked, workers, share):
    planned = two_gpus(tasks, asked)
    assert (planned.workers, planned.gpus) == (workers, share)


def test_more_workers_than_cores_are_refused(two_gpus):
    with pytest.raises(GenesError, match=r"only 2 GPU\(s\), with 4 core"):
        two_gpus(100, 9)


def test_with_workers_given_ray_asks_for_no_spare_gpu(two_gpus):
    two_gpus(100, 2)
    program = """
import sys, pipelines.job.driver
assert "ray.data" not in sys.modules
from ray.data._internal.cluster_autoscaler import RateBasedClusterAutoscaler as Autoscaler, shape_requests
limits = Autoscaler.DEFAULT_CLUSTER_SCALING_UP_UTIL_THRESHOLD
assert not shape_requests.select_over_utilized_shapes([{"GPU": 1}] * 2, {"node": {"GPU": 2}}, limits)
"""
    assert subprocess.run([sys.executable, "-c", program], env=os.environ).returncode == 0
