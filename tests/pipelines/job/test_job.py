import json
import os
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pytest
import ray.data

import pipelines
from genes_core import GenesError
from pipelines.config import load_config
from pipelines.job.driver import run_job
from pipelines.job.dry_run import forecast
from pipelines.job.setup import Job
from pipelines.run.folder import RunFolder
from pipelines.store.location import Location
from pipelines.store.lock import hold
from pipelines.tables import Columns
from tests.support.stand_in import StandIn, stand_in_settings, write_comments, write_config


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def test_a_run_has_each_row_once_and_all_its_files(example):
    candidates, augmented = example.candidates(), example.augmented()
    assert candidates["id"].to_pylist() == [f"r{n}" for n in range(200)]
    assert candidates["label"].to_pylist() == ["positive"] * 50 + ["negative"] * 150
    kept = candidates.filter(pc.field("status") == "kept")
    synthetic = augmented.filter(pc.field("synthetic"))
    assert 0 < len(kept) < 200
    assert (synthetic["source_id"], synthetic["text"]) == (kept["id"], kept["text"])
    assert len(set(augmented["id"].to_pylist())) == 200 + len(kept)
    manifest = json.loads((example.run / "run.json").read_bytes())
    assert manifest["counts"] == {"kept": len(kept), "low_confidence": 200 - len(kept)}
    names = {path.name for path in example.run.iterdir()} - {".lock"}
    assert names == {"run.json", "candidates", "augmented.parquet", "report.html", "README.md"}


def test_a_finished_run_is_left_alone(example, finished, genes):
    before = snapshot(finished)
    outcome = genes("augment", example.input, "--config", example.config, "--out", finished)
    assert (outcome.code, snapshot(finished)) == (0, before)
    assert "already finished" in outcome.err
    assert "Next: genes evaluate" in outcome.out


@pytest.mark.parametrize(
    ("options", "difference"),
    [
        (["--seed", 1], "seed was 0, now 1"),
        (["--limit", 5], "limit was null, now 5"),
        (["--method", "genes"], 'method was "genes-span", now "genes"'),
        (["--id-column", "text"], 'columns.id was "id", now "text"'),
    ],
)
def test_other_settings_are_refused_by_name(example, finished, genes, options, difference):
    before = snapshot(finished)
    outcome = genes("augment", example.input, "--config", example.config, "--out", finished, *options)
    assert (outcome.code, snapshot(finished)) == (1, before)
    assert difference in outcome.err


def test_other_input_is_refused_by_the_job_and_by_export(example, finished, genes, tmp_path):
    changed = tmp_path / "changed.csv"
    changed.write_text(example.input.read_text().replace("negative,1", "negative,2", 1))
    before = snapshot(finished)
    for words in (["augment", changed, "--config", example.config, "--out"], ["export", "--input", changed]):
        outcome = genes(*words, finished)
        assert (outcome.code, snapshot(finished)) == (1, before)
        assert "other input" in outcome.err


def test_another_revision_of_a_model_is_refused(example, finished):
    run = RunFolder.at(str(finished))
    manifest = run.manifest()
    run.save(replace(manifest, models=dict.fromkeys(manifest.models, "older")))
    run.block(0).remove()
    with pytest.raises(GenesError, match="another revision"):
        run_job(example.job(finished))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["missing.csv"], "no table at missing.csv"),
        (["--text-column", "body"], "The columns are: id, text, label, stars"),
        (["--label-column", "stars"], "is not one of the discriminator's"),
        (["--to", "neutral"], "'neutral' is not one of"),
        (["--discriminator", "tests"], "holds no model"),
        (["--workers", 3], "only 2 core"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(example, genes, tmp_path, options, message):
    outcome = genes("augment", example.input, "--config", example.config, "--out", tmp_path / "run", *options)
    assert outcome.code == 1
    assert message in outcome.err.splitlines()[-1]
    assert not (tmp_path / "run").exists()


def test_a_folder_of_other_files_a_newer_format_and_a_second_job_are_refused(example, finished, tmp_path):
    with pytest.raises(GenesError, match="is not a run"):
        run_job(example.job(tmp_path))
    with hold(Location.of(finished)), pytest.raises(GenesError, match="Another job"):
        run_job(example.job(finished))
    (finished / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(GenesError, match="run of format 99"):
        run_job(example.job(finished))


def test_export_chooses_again_and_the_same_augment_command_does_not_undo_it(example, finished, genes):
    assert genes("export", finished, "--top-n", 7, "--format", "jsonl", "--keep-column", "stars").code == 0
    run_job(example.job(finished))
    rows = [json.loads(line) for line in (finished / "augmented.jsonl").read_text().splitlines()]
    best = example.candidates().sort_by([("p_target", "descending")])["id"].to_pylist()[:7]
    assert {row["source_id"] for row in rows if row["synthetic"]} == set(best)
    assert all(row["stars"] for row in rows)
    assert not (finished / "augmented.parquet").exists()
    assert "cannot go down to 0.5" in genes("export", finished, "--min-confidence", 0.5).err


def test_other_weights_make_another_id(tmp_path, ray_cluster):
    comments, config = write_comments(tmp_path / "in.csv", 8), load_config(str(write_config(tmp_path)))
    ids = set()
    for weights in ("one", "other"):
        (tmp_path / "model" / "model.safetensors").write_text(weights)
        ids.add(run_job(Job([str(comments)], str(tmp_path / weights), config, make_generator=StandIn())).id)
    assert len(ids) == 2


def test_a_full_disk_stops_the_job_and_it_resumes_where_it_was(example, genes, tmp_path):
    run, log = tmp_path / "run", tmp_path / "log"
    with pytest.raises(GenesError, match=r"Storage failed.*same command resumes"):
        run_job(example.job(run, StandIn(disk_fills_on="r100"), workers=1))
    assert "Stopped: 96 of 200 rows" in genes("status", run).out
    assert "has 3 of its 7 blocks" in genes("export", run).err
    log.mkdir()
    run_job(example.job(run, StandIn(log=str(log)), workers=2))
    assert sorted(call.name.split(".")[0] for call in log.iterdir()) == ["r128", "r160", "r192", "r96"]
    assert example.is_matched_by(run)
    assert genes("status", run).out.startswith("Finished.")


def all_cores_come_free():
    return bool(ray.wait([ray.remote(num_cpus=2)(lambda: None).remote()], timeout=60)[0])


def test_a_failed_job_frees_its_cores_while_its_error_is_kept(example, tmp_path):
    with pytest.raises(GenesError) as kept:
        run_job(example.job(tmp_path / "run", StandIn(disk_fills_on="r100"), workers=2))
    assert all_cores_come_free()
    assert "Storage failed" in str(kept.value)


def test_rows_that_raise_or_kill_their_worker_fail_alone(example, tmp_path):
    generator = StandIn(raises_on=["r3"], dies_on=["r40"], dies_once_on="r70", log=str(tmp_path))
    run_job(example.job(tmp_path / "run", generator, workers=1))
    candidates, unbroken = example.candidates(tmp_path / "run"), example.candidates()
    assert candidates["id"] == unbroken["id"]
    failed = candidates.filter(pc.field("status") == "failed").select(["id", "label", "reason"])
    assert [tuple(row.values()) for row in failed.to_pylist()] == [
        ("r3", "positive", "ValueError while generating"),
        ("r40", "positive", "its worker died 2 times on this row"),
    ]
    assert candidates[64:] == unbroken[64:]  # one death does not change a block


def test_a_dataset_gives_the_commands_candidates(example):
    rows = example.augmented().filter(~pc.field("synthetic")).select(["id", "text", "label"])
    dataset = ray.data.from_items(rows.to_pylist(), override_num_blocks=5)
    candidates = pipelines.augment(dataset, example.job("").config.settings, make_generator=StandIn())
    assert all_cores_come_free()
    assert pa.Table.from_pylist(candidates.take_all(), example.candidates().schema) == example.candidates()


def test_a_dataset_is_guided_by_the_output_that_its_label_column_names(ray_cluster, tmp_path):
    def tell(settings):
        raise GenesError(settings.discriminator)

    settings, file = stand_in_settings(tmp_path / "model"), tmp_path / "model" / "config.json"
    heads = {"id2label": {"0": "rude", "1": "spam"}, "problem_type": "multi_label_classification"}
    file.write_text(json.dumps(json.loads(file.read_text()) | heads))
    dataset = ray.data.from_items([{"text": "Buy soup.", "spam": 1}, {"text": "Good soup.", "spam": 0}])
    with pytest.raises(GenesError, match="model#spam"):
        pipelines.augment(dataset, settings, columns=Columns(label="spam"), make_generator=tell)


def test_a_dry_run_predicts_the_job_and_writes_nothing(example, tmp_path):
    job = example.job(tmp_path / "run", inputs=[str(write_comments(tmp_path / "in.csv", 2000))], limit=1000)
    job = replace(job, config=replace(job.config, settings=replace(job.config.settings, variants=2)))
    result = forecast(job)
    assert (result.sources, result.sample_rows, sum(result.counts.values())) == (1000, 64, 128)
    assert result.kept == pytest.approx(0.6 * 2000, rel=0.2)  # the stand-in keeps three in five
    assert not (tmp_path / "run").exists()


def test_workers_have_the_users_home(ray_cluster):
    assert ray.get(ray.remote(lambda: os.environ["HOME"]).remote()) == os.environ["HOME"]
