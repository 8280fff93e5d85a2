import ipaddress
import os
import socket
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest
import ray

from genes_core import GenesError
from pipelines.job.driver import run_job
from pipelines.ray_session import ray_session
from pipelines.run.folder import RunFolder
from tests.support.loopback import serving, wait_until
from tests.support.stand_in import command


def is_loopback(address):
    ip = ipaddress.ip_address(address.ip)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_it_contacts_no_one_and_a_killed_job_resumes(example, genes, tmp_path):
    requests = []

    def proxy(request, respond):
        requests.append(request.get("HTTP_HOST"))
        respond("404 Not Found", [])
        return []

    run = RunFolder.at(str(tmp_path / "run"))
    with serving(proxy) as address:
        # Any web request, such as Ray's guess at its cloud, would come here in place of going out.
        environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        environment = {name: value for name, value in environment.items() if not name.startswith("RAY_")}
        environment |= {"http_proxy": address, "https_proxy": address, "no_proxy": "127.0.0.1,localhost"}
        words = command(example.input, run, example.config, "--workers", 1, seconds_per_block=2)
        driver = subprocess.Popen(words, env=environment)
        try:
            wait_until(lambda: run.finished_blocks() or driver.poll() is not None)
            processes = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
            sockets, workers = [], []
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    sockets += process.net_connections()
                    workers += [process] if "MapWorker" in " ".join(process.cmdline()) else []
            libraries = [mapped.path for mapped in processes[0].memory_maps()] if psutil.LINUX else []
            status = genes("status", run).out
        finally:
            driver.kill()
            driver.wait()
    try:
        wait_until(lambda: all(map(is_gone, workers)))
    finally:
        for process in processes:  # Ray's two agents would take another minute to notice
            with suppress(psutil.NoSuchProcess):
                process.kill()
    assert requests == []
    assert any(found.status == psutil.CONN_LISTEN for found in sockets)
    assert all(is_loopback(end) for found in sockets for end in (found.laddr, found.raddr) if end)
    assert not any("libtorch" in library for library in libraries)
    assert status.startswith("Running:") and "left" in status

    assert len(workers) == 1
    assert 0 < len(run.finished_blocks()) < 7
    run_job(example.job(run))
    assert example.is_matched_by(run)
    assert not list((tmp_path / "run").glob(".sources*"))


def test_an_address_where_no_cluster_is_gets_one_line(example, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        words = command(example.input, tmp_path / "run", example.config, "--address", address)
        outcome = subprocess.run(words, capture_output=True, text=True, timeout=60)
    assert outcome.returncode == 1
    assert outcome.stderr.startswith("Error: No Ray head answers")


def test_on_windows_it_does_not_start(monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "init", lambda **_: pytest.fail("Ray was started"))
    monkeypatch.setattr("pipelines.ray_session.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(GenesError, match="WSL"), ray_session():
        pass
