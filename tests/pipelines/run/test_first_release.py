"""What users stored with the first release still opens."""

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.config import Config, load_config
from pipelines.evaluate.pair_sets import load_pair_set
from pipelines.evaluate.pairs import load_pairs
from pipelines.store.location import Location
from pipelines.sweep.folder import SweepFolder


def twins(run="run"):
    rows = pq.read_table(f"{run}/augmented.parquet").to_pylist()
    return [(row["id"], row["text"], row["label"]) for row in rows if row["synthetic"]]


def test_a_run_is_shown_reviewed_and_exported_as_before(released, genes):
    before = twins()
    assert genes("status", "run").out.startswith("Finished.")
    assert genes("review", "run").code == 0
    assert openpyxl.load_workbook("run/review.xlsx").active.max_row == len(before) + 1
    outcome = genes("export", "run", "--input", "comments.csv")
    assert (outcome.code, twins()) == (0, before), outcome.err
    assert load_pair_set("run", Config(), None).settings.discriminator == "/data/model"


def test_its_own_command_finds_a_run_finished(released, genes):
    outcome = genes("augment", "comments.csv", "--config", "genes.yaml", "--out", "run")
    assert outcome.code == 0 and "already finished" in outcome.err, outcome.err


def test_a_workbook_chooses_its_runs_twins(released, genes):
    outcome = genes("export", "run", "--input", "comments.csv", "--approved", "review.xlsx")
    assert outcome.code == 0, outcome.err
    assert [id for id, _, _ in twins()] == [id for id, _, _ in twins("reviewed-run")]


def test_a_review_is_found_by_the_id_column_that_the_run_named(released):
    approved = load_pairs("reviewed-run", kept_only=True)
    file, export = Location.of("reviewed-run/run.json"), Location.of("reviewed-run/augmented.parquet")
    manifest, rows = file.read_json(), export.read_parquet().rename_columns({"id": "key"})
    manifest["request"]["columns"]["id"] = "key"
    file.write_json(manifest)
    export.write_parquet(rows.append_column("id", pa.nulls(len(rows), pa.string())))
    assert load_pairs("reviewed-run", kept_only=True) == approved != []


def test_a_sweep_has_its_trials_and_its_config(released):
    trials = SweepFolder(Location.of("sweep")).trials()
    assert [trial.name for trial in trials if trial.stage == "search"] == ["defaults", "paper", "optuna"]
    assert load_config("sweep/best.yaml").settings.sampler.iterations == 2
