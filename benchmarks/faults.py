"""Breaks the job in the slow ways, on real Ray and an S3 server on loopback, and checks what comes out.

python -m benchmarks.faults [--kills 20] [--only NAME...]

The generator is trivial. Each case must end with the rows of an unbroken run: none lost, none twice.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.run.folder import RunFolder
from tests.support.loopback import autoscaling_cluster, local_cluster, s3_server, wait_until
from tests.support.stand_in import command, write_comments, write_config

BLOCKS = 120


class Bench:
    def __init__(self, folder: Path, kills: int) -> None:
        self.folder, self.kills = folder, kills
        self.input = write_comments(folder / "comments.csv", 32 * BLOCKS)
        self.config = write_config(folder)
        self.jobs: list[subprocess.Popen[str]] = []

    def start(
        self, run: RunFolder, *options: object, environment: dict[str, str] | None = None, **generator: Any
    ) -> subprocess.Popen[str]:
        words = command(self.input, run, self.config, *options, **generator)
        job = subprocess.Popen(
            words, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        self.jobs.append(job)
        return job

    def run_folder(self, name: str) -> RunFolder:
        return RunFolder.at(str(self.folder / name))

    def log(self, name: str) -> Path:
        (self.folder / name).mkdir()
        return self.folder / name

    @cached_property
    def unbroken(self) -> tuple[pa.Table, pa.Table]:
        run = self.run_folder("unbroken")
        _succeeds(self.start(run))
        return _outputs(run)

    def check(self, run: RunFolder) -> None:
        assert _outputs(run) == self.unbroken, "the rows differ from an unbroken run's"


def driver_killed(bench: Bench) -> str:
    """Kills fall at any time in the first seconds, after a random number of blocks, and in the export."""
    run, chance, done = bench.run_folder("driver"), random.Random(0), []
    for kill in range(bench.kills):
        job = bench.start(run, seconds_per_block=0.05)
        if kill == bench.kills - 1:
            _wait_for_blocks(run, BLOCKS, job)
            time.sleep(chance.uniform(0, 1.5))
        elif kill % 4 == 3:
            time.sleep(chance.uniform(0, 8))
        else:
            _wait_for_blocks(run, len(run.finished_blocks()) + chance.randint(1, 6), job)
            time.sleep(chance.uniform(0, 0.2))
        job.kill()
        job.wait()
        done.append(len(run.finished_blocks()))
    _succeeds(bench.start(run))
    bench.check(run)
    return f"killed with {done} of {BLOCKS} blocks done"


def interrupted(bench: Bench) -> str:
    run = bench.run_folder("interrupted")
    job = bench.start(run, "--workers", 1, seconds_per_block=0.1)
    _wait_for_blocks(run, 10, job)
    job.send_signal(signal.SIGINT)
    assert "the same command resumes" in job.communicate(timeout=60)[1]
    _succeeds(bench.start(run))
    bench.check(run)
    return f"Ctrl-C on 1 worker, resumed on {run.manifest().pool['workers']}"


def actors_killed(bench: Bench) -> str:
    run, log = bench.run_folder("actors"), bench.log("actors-log")
    job = bench.start(run, seconds_per_block=0.05, log=str(log))
    for _ in range(3):
        _wait_for_blocks(run, len(run.finished_blocks()) + 20, job)
        newest = max(log.iterdir(), key=lambda call: call.stat().st_mtime)
        with suppress(ProcessLookupError):
            os.kill(int(newest.name.split(".")[1]), signal.SIGKILL)
    _succeeds(job)
    bench.check(run)
    return f"{len({call.name.split('.')[1] for call in log.iterdir()})} worker processes took part"


def node_removed(bench: Bench) -> str:
    run, log = bench.run_folder("node"), bench.log("node-log")
    with local_cluster() as cluster:
        nodes = [cluster.add_node(gpus=1), cluster.add_node(gpus=1)]
        job = bench.start(
            run,
            "--address",
            cluster.address,
            environment=cluster.environment,
            seconds_per_block=0.1,
            log=str(log),
        )
        wait_until(lambda: all(any(log.glob(f"*.{node}")) for node in nodes))
        _wait_for_blocks(run, 20, job)
        cluster.remove_node(nodes[0])
        done = len(run.finished_blocks())
        _succeeds(job)
    bench.check(run)
    return f"one of two GPU nodes went for good with {done} blocks done"


def s3_job_killed(bench: Bench) -> str:
    with s3_server() as s3:
        run = RunFolder.at(f"{s3.url}/run")
        job = bench.start(run, seconds_per_block=0.3)
        _wait_for_blocks(run, 5, job)
        assert "Another job is using" in _fails(bench.start(run))
        job.kill()
        job.wait()
        s3.refuse_writes_to = f"{BLOCKS - 10:08d}.parquet"
        assert "Storage failed" in _fails(bench.start(run))
        s3.refuse_writes_to = ""
        _succeeds(bench.start(run))
        bench.check(run)
    return "a second job was refused; the lease of a killed one ran out; a refused write stopped it cleanly"


def gpus_from_zero(bench: Bench) -> str:
    log = bench.log("zero-log")
    with s3_server() as s3, autoscaling_cluster(most_gpu_nodes=2) as (address, environment):
        run = RunFolder.at(f"{s3.url}/run")
        start = partial(bench.start, environment=environment)
        assert "own disk" in _fails(start(bench.run_folder("zero"), "--address", address))
        assert "only 2 GPU" in _fails(start(run, "--address", address, "--workers", 3))
        _succeeds(start(run, "--address", address, seconds_per_block=0.1, log=str(log)))
        bench.check(run)
    assert len({call.name.split(".")[2] for call in log.iterdir()}) == 2
    return "the autoscaler added both GPU nodes; the head's own disk and a third worker were refused"


def no_gpu_ever(bench: Bench) -> str:
    run = bench.run_folder("no-gpu")
    with local_cluster() as cluster:
        config = write_config(bench.log("gpu"), preset="gpu")
        error = _fails(
            bench.start(
                run, "--config", config, "--address", cluster.address, environment=cluster.environment
            )
        )
    assert "has no GPU" in error
    return error


def _wait_for_blocks(run: RunFolder, count: int, job: subprocess.Popen[str]) -> None:
    wait_until(lambda: len(run.finished_blocks()) >= count or job.poll() is not None)


def _succeeds(job: subprocess.Popen[str]) -> None:
    errors = job.communicate(timeout=600)[1]
    assert job.returncode == 0, errors


def _fails(job: subprocess.Popen[str]) -> str:
    errors = job.communicate(timeout=600)[1]
    assert job.returncode == 1 and "Traceback" not in errors, errors
    return errors.strip().splitlines()[-1]


def _outputs(run: RunFolder) -> tuple[pa.Table, pa.Table]:
    with (run.location / "augmented.parquet").open() as file:
        return pa.concat_tables(run.read_candidates()), pq.read_table(file)


CASES: dict[str, Callable[[Bench], str]] = {
    case.__name__: case
    for case in (
        interrupted,
        actors_killed,
        node_removed,
        s3_job_killed,
        gpus_from_zero,
        no_gpu_ever,
        driver_killed,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20, help="of the driver")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.kills)
        print("| case | result | seconds | what happened |\n| --- | --- | ---: | --- |")
        for name in arguments.only:
            started = time.monotonic()
            try:
                result, story = "passed", CASES[name](bench)
            except (AssertionError, TimeoutError, subprocess.TimeoutExpired) as error:
                result, story = "FAILED", f"{error!r} at {traceback.extract_tb(error.__traceback__)[1].line}"
                failures += 1
            finally:
                for job in bench.jobs:
                    job.kill()
            print(f"| {name} | {result} | {time.monotonic() - started:.0f} | {story} |", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
