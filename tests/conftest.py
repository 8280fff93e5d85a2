import os
from dataclasses import dataclass

import pytest

from pipelines.ray_session import ray_session
from tests.support.loopback import s3_server

# No test may join a developer's cluster, or ask a cloud's metadata service for credentials.
os.environ.pop("RAY_ADDRESS", None)
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Ray's workers yield to every other process by default, and would starve beside the other tests.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112


@pytest.fixture(scope="session")
def ray_cluster():
    """The product's own embedded Ray, with two logical CPUs. `ray_session()` inside a test reuses it."""
    with ray_session(cpus=2) as session:
        yield session


@pytest.fixture(scope="module")
def s3():
    """An S3-compatible server on loopback, with the bucket `s3.url`."""
    with s3_server() as server:
        yield server


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def genes(capsys):
    """Runs the command in this process: `genes("status", folder)`."""
    from pipelines.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
