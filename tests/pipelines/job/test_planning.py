import shutil
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core import GenesError, Row, Settings
from pipelines.cluster.pool import Pool, can_grow, plan_pool, with_preset
from pipelines.job.plan import MOST_TASKS, Sources
from pipelines.ray_session import Session
from pipelines.tables import Columns
from pipelines.tables.survey import Survey, stratified_sample
from tests.support.loopback import ROOT
from tests.support.stand_in import CLASSES, write_comments


def survey_of(path):
    return Survey([str(path)], Columns())


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from("abc"), min_size=1), st.integers(1, 30), st.integers(0, 9))
def test_a_sample_has_its_size_and_each_labels_share(labels, size, seed):
    rows = [Row(str(n), "", label) for n, label in enumerate([*labels, "not a source"])]
    counts = Counter(labels)
    sample = list(stratified_sample(rows, counts, size, seed))
    assert len(sample) == min(size, len(labels))
    assert sample == [row for row in rows[:-1] if row in sample]
    for label, count in counts.items():
        assert abs(sum(row.label == label for row in sample) - len(sample) * count / len(labels)) < 1


def test_a_sample_follows_its_seed():
    rows = [Row(str(n), "", "a") for n in range(100)]
    first, again, other = (list(stratified_sample(rows, {"a": 100}, 10, seed)) for seed in (0, 0, 1))
    assert first == again != other


def test_rows_already_at_the_target_are_not_sources(tmp_path):
    survey = survey_of(write_comments(tmp_path / "in.csv", 200))
    sources = Sources(survey, Settings(to="POSITIVE", preset="cpu"), CLASSES, None)
    assert [task["id"].to_pylist() for task in sources.tasks()] == [
        [f"r{n}" for n in range(32)],
        [f"r{n}" for n in range(32, 50)],
    ]
    assert sources.targets == {"positive"}


def test_a_large_job_has_few_tasks_and_keeps_its_blocks_on_resume(tmp_path):
    survey = survey_of(write_comments(tmp_path / "in.csv", 32 * (MOST_TASKS + 10)))
    sources = Sources(survey, Settings(preset="cpu"), CLASSES, None)
    tasks = list(sources.tasks(finished={0, 7}))
    assert len(tasks) <= MOST_TASKS
    placed = [(row["block"], row["id"]) for task in tasks for row in task.to_pylist()]
    assert placed == [(n // 32, f"r{n}") for n in range(survey.size) if n // 32 not in (0, 7)]


def test_input_that_changes_between_reads_is_refused(tmp_path):
    path = write_comments(tmp_path / "in.csv", 8)
    survey = survey_of(path)
    path.write_text(path.read_text().replace("visit 3", "visit 9"))
    for read in (survey.rows, survey.stored_batches):
        with pytest.raises(GenesError, match="input changed"):
            list(read())


def test_the_fingerprint_is_of_the_content_not_the_files(tmp_path):
    header, *lines = write_comments(tmp_path / "whole.csv", 8).read_text().splitlines(keepends=True)
    (tmp_path / "part1.csv").write_text("".join([header, *lines[:3]]))
    (tmp_path / "part2.csv").write_text("".join([header, *lines[3:]]))
    assert survey_of(tmp_path / "part*.csv").fingerprint == survey_of(tmp_path / "whole.csv").fingerprint


def test_threads_times_workers_never_exceed_the_cores(ray_cluster):
    assert plan_pool(ray_cluster, "cpu", tasks=1) == Pool(1, 1, threads=2, gpus=0)
    assert plan_pool(ray_cluster, "cpu", tasks=9, workers=2) == Pool(2, 2, threads=1, gpus=0)
    assert Pool(8, 8, 1, 0).with_threads(4) == Pool(2, 2, 4, 0)
    assert Pool(2, 2, 1, 0).with_threads(4) == Pool(1, 1, 2, 0)
    with pytest.raises(GenesError, match="--workers is 3, but this machine has only 2"):
        plan_pool(ray_cluster, "cpu", tasks=9, workers=3)


def test_a_clusters_preset_stands_in_for_auto_only(monkeypatch):
    monkeypatch.setenv("GENES_PRESET", "gpu")
    assert with_preset(Settings()).preset == "gpu"
    assert with_preset(Settings(preset="cpu")).preset == "cpu"


def test_a_launched_cluster_counts_on_the_nodes_that_its_config_allows(ray_cluster, tmp_path, monkeypatch):
    shutil.copy(ROOT / "cluster.yaml", tmp_path / "ray_bootstrap_config.yaml")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert not can_grow()  # our own Ray on such a head is still one machine
    monkeypatch.setattr("pipelines.cluster.pool.is_embedded", lambda: False)
    cluster = Session(embedded=False)
    assert can_grow()
    assert with_preset(Settings(), cluster).preset == "gpu"
    assert plan_pool(cluster, "gpu", tasks=100).workers == 8
    with pytest.raises(GenesError, match="only 8 GPU"):
        plan_pool(cluster, "gpu", tasks=100, workers=9)


def test_a_sample_can_take_more_of_a_rare_label():
    rows = [Row(str(number), "A text.", "rare" if number < 20 else "usual") for number in range(1000)]
    sample = stratified_sample(rows, {"rare": 20, "usual": 980}, 100, 0, least=10)
    assert Counter(row.label for row in sample) == {"rare": 10, "usual": 98}
