"""An S3 server and a Ray cluster of several nodes, on loopback, for tests and the fault benchmark."""

import json
import logging
import multiprocessing
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from pipelines.ray_session import private_environment

ROOT = Path(__file__).parents[2]


class S3:
    """moto's S3 server, with one bucket, `url`, and switches that make it refuse requests."""

    def __init__(self) -> None:
        from moto.server import DomainDispatcherApplication, create_backend_app

        self._moto = DomainDispatcherApplication(create_backend_app)
        self.refuse_writes_to = ""  # a part of a key
        self.down_until = 0.0  # on the monotonic clock
        self.url = f"s3://bucket-{secrets.token_hex(4)}"

    def __call__(self, request: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        if time.monotonic() < self.down_until:
            respond("503 Service Unavailable", [("Content-Type", "application/xml")])
            return [b"<Error><Code>SlowDown</Code><Message>Reduce your request rate</Message></Error>"]
        is_write = request["REQUEST_METHOD"] in ("PUT", "POST")
        if is_write and self.refuse_writes_to and self.refuse_writes_to in request["PATH_INFO"]:
            respond("403 Forbidden", [("Content-Type", "application/xml")])
            return [b"<Error><Code>QuotaExceeded</Code><Message>The bucket is full</Message></Error>"]
        return self._moto(request, respond)


@contextmanager
def serving(application: Any) -> Iterator[str]:
    """The address of a WSGI application."""
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()


@contextmanager
def s3_server() -> Iterator[S3]:
    """While it runs, this process and its children take it for S3, with dummy credentials."""
    from unittest.mock import patch

    from pyarrow.fs import S3FileSystem

    s3 = S3()
    with serving(s3) as address:
        environment = {
            "AWS_ENDPOINT_URL": address,
            "AWS_ENDPOINT_URL_S3": address,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        with patch.dict(os.environ, environment):
            S3FileSystem(
                endpoint_override=address, region="us-east-1", allow_bucket_creation=True
            ).create_dir(s3.url.removeprefix("s3://"))
            yield s3


class Cluster:
    """A head with the Jobs API and no CPU or GPU of its own. Drivers need `environment`."""

    def __init__(self, host: ProcessPoolExecutor, environment: dict[str, str]) -> None:
        self._host = host
        self.nodes: list[str] = []
        self.environment = os.environ | environment
        self.address, self.jobs_address = host.submit(_start_head, environment).result()

    def add_node(self, cpus: int = 1, gpus: int = 0, **environment: str) -> str:
        self.nodes.append(self._host.submit(_add_node, cpus, gpus, environment).result())
        return self.nodes[-1]

    def remove_node(self, node: str) -> None:
        """Without warning, as a spot instance may go."""
        self._host.submit(_remove_node, node).result()
        self.nodes.remove(node)


@contextmanager
def local_cluster() -> Iterator[Cluster]:
    # Starting a cluster changes Ray's globals, so it is done in a process of its own.
    host = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with _cluster_environment() as environment, host:
        try:
            yield Cluster(host, environment)
        finally:
            host.submit(_shut_down).result()


@contextmanager
def autoscaling_cluster(most_gpu_nodes: int) -> Iterator[tuple[str, dict[str, str]]]:
    """Ray's real autoscaler, whose nodes are local processes. Yields its address and drivers' environment."""
    from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID, FakeMultiNodeProvider

    port = _free_port()
    address = f"127.0.0.1:{port}"
    # Named as an external provider: Ray's wheel lacks the defaults file of its own name for this one.
    module = f"{FakeMultiNodeProvider.__module__}.{FakeMultiNodeProvider.__name__}"
    provider = {
        "type": "external",
        "module": module,
        "head_node_id": FAKE_HEAD_NODE_ID,
        "gcs_address": address,
    }
    switches = (
        "use_node_id_as_ip",
        "disable_node_updaters",
        "disable_launch_config_check",
        "launch_multiple",
    )
    gpu = {"CPU": 1, "GPU": 1, "object_store_memory": 2**27}
    config = {
        "cluster_name": "loopback",
        "provider": provider | dict.fromkeys(switches, True),
        "max_workers": most_gpu_nodes,
        "idle_timeout_minutes": 5,
        "file_mounts": {},
        "cluster_synced_files": [],
        **{f"{step}_commands": [] for step in ("setup", "head_setup", "worker_setup", "worker_start_ray")},
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "gpu": {"resources": gpu, "node_config": {}, "min_workers": 0, "max_workers": most_gpu_nodes},
        },
    }
    with _cluster_environment() as private:
        environment, path = os.environ | private, Path(private["HOME"], "ray_bootstrap_config.yaml")
        path.write_text(json.dumps(config))  # where `ray up` puts it
        words = [
            f"--port={port}",
            "--num-cpus=0",
            "--include-dashboard=false",
            f"--autoscaling-config={path}",
        ]
        head = psutil.Popen(
            [Path(sys.executable).with_name("ray"), "start", "--head", "--block", *words],
            env=environment
            | dict.fromkeys(
                ("RAY_FAKE_CLUSTER", "RAY_enable_autoscaler_v2", "AUTOSCALER_UPDATE_INTERVAL_S"), "1"
            )
            | dict.fromkeys(("RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"), FAKE_HEAD_NODE_ID),
            stdout=subprocess.DEVNULL,
        )
        try:
            log = Path(private["RAY_TMPDIR"], "ray/session_latest/logs/monitor.log")
            wait_until(lambda: log.exists() and "RAY_RUNNING" in log.read_text(), 60)
            yield address, environment
        finally:
            for process in [*head.children(recursive=True), head]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            head.wait()


@contextmanager
def _cluster_environment() -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # a socket's path must be short
        yield private_environment(Path(home)) | {
            "RAY_TMPDIR": home,
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_enable_worker_prestart": "0",
            "RAY_prestart_worker_first_driver": "0",
            "RAY_health_check_period_ms": "500",
            "XDG_CACHE_HOME": f"{home}/cache",
            "PYTHONPATH": str(ROOT),
        }


def wait_until(condition: Callable[[], object], seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


_hosted: dict[str, Any] = {}


def _start_head(environment: dict[str, str]) -> tuple[str, str]:
    os.environ.update(environment)
    from ray.cluster_utils import Cluster

    port = _free_port()
    cluster = _hosted["cluster"] = Cluster(shutdown_at_exit=False)
    cluster.add_node(
        num_cpus=0, include_dashboard=True, dashboard_port=port, dashboard_agent_listen_port=_free_port()
    )
    return cluster.address, f"http://127.0.0.1:{port}"


def _add_node(cpus: int, gpus: int, environment: dict[str, str]) -> str:
    from unittest.mock import patch

    with patch.dict(os.environ, environment):
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)  # the GPUs are only logical
        node = _hosted["cluster"].add_node(
            num_cpus=cpus, num_gpus=gpus, dashboard_agent_listen_port=_free_port()
        )
    _hosted[node.node_id] = node
    return node.node_id


def _remove_node(node: str) -> None:
    _hosted["cluster"].remove_node(_hosted.pop(node), allow_graceful=False)


def _shut_down() -> None:
    if "cluster" in _hosted:
        _hosted["cluster"].shutdown()


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
