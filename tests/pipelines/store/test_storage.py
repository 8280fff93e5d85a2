import time

import pytest

from genes_core import GenesError
from pipelines.cluster.model_cache import local_model
from pipelines.cluster.shared_folders import check_lasting
from pipelines.store.location import Location
from pipelines.store.lock import hold, is_held


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path, s3):
    return Location.of(tmp_path / "a folder" if request.param == "disk" else f"{s3.url}/{tmp_path.name} x")


def test_a_broken_write_leaves_the_old_file(folder):
    (folder / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), (folder / "file").writing() as file:
        file.write(b"half of the new")
        raise KeyboardInterrupt
    assert (folder / "file").read_bytes() == b"old"
    assert [entry.base_name for entry in folder.entries()] == ["file"]


def test_a_write_outlasts_an_outage_of_s3(s3):
    file = Location.of(f"{s3.url}/outage")
    s3.down_until = time.monotonic() + 8
    file.write_text("whole")
    assert file.read_bytes() == b"whole"


def test_a_second_job_is_refused_until_the_first_ends(folder):
    with hold(folder, lease_seconds=3) as check:
        assert is_held(folder)
        with pytest.raises(GenesError, match="Another job is using"), hold(folder, lease_seconds=3):
            pass
        check()
    assert not is_held(folder)
    with hold(folder, lease_seconds=3):
        assert is_held(folder)


def test_a_lease_that_is_not_renewed_is_taken_over(s3):
    folder = Location.of(f"{s3.url}/abandoned")
    (folder / ".lease-of-a-killed-job").write_bytes(b"")
    with hold(folder, lease_seconds=1):
        assert not (folder / ".lease-of-a-killed-job").exists()


def test_a_job_learns_that_it_has_lost_its_lease(s3):
    folder = Location.of(f"{s3.url}/lost")
    with hold(folder, lease_seconds=0.6) as check, pytest.raises(GenesError, match="ran out"):
        for _ in range(200):
            for lease in folder.entries():
                (folder / lease.base_name).remove()
            time.sleep(0.05)
            check()


def test_a_model_on_s3_is_copied_again_only_when_it_changes(s3, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    name = f"{s3.url}/model"
    with pytest.raises(GenesError, match="no model"):
        local_model(name)
    (Location.of(name) / "config.json").write_text("{}")
    first = local_model(name)
    assert local_model(name) == first
    (Location.of(name) / "config.json").write_text('{"a": 1}')
    assert (Location.of(local_model(name)) / "config.json").read_json() == {"a": 1}


def test_other_addresses_and_a_jobs_temporary_folder_are_refused():
    with pytest.raises(GenesError, match="neither a path nor"):
        Location.of("ftp://127.0.0.1/run")
    with pytest.raises(GenesError, match="would vanish"):
        check_lasting(Location.of("/tmp/ray/session_1/runtime_resources/working_dir_files/_ray_pkg_1/run"))
