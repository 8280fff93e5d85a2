"""`genes tune` on real Ray and small real models."""

import json

import pyarrow.parquet as pq
import pytest

from genes_core import Sampler
from pipelines.config import Config, dump_config, load_config
from tests.support.tiny import SST2, UNVERIFIED, tiny_settings

START = Sampler(iterations=2, proposals=4, rewrites=False)
FOODS = ["soup", "bread", "tea", "cake", "rice", "fish"]


@pytest.fixture
def tune(genes, tmp_path):
    rows = [
        f"The {food} here was really {word}.,{label}"
        for food in FOODS
        for word, label in [("good", "positive"), ("bad", "negative")]
    ]
    (tmp_path / "reviews.csv").write_text("\n".join(["text,label", *rows]))
    config = Config(
        tiny_settings(sampler=START, models=UNVERIFIED), tune={"language_model": "distilbert/distilgpt2"}
    )
    (tmp_path / "config.yaml").write_text(dump_config(config))
    where = [tmp_path / "reviews.csv", "--out", tmp_path / "sweep", "--config", tmp_path / "config.yaml"]
    return lambda *options: genes("tune", *where, "--workers", 1, *options)


def test_a_sweep_writes_its_files_and_then_has_nothing_to_do(ray_cluster, tune, tmp_path):
    outcome, out = tune("--trials", 3), tmp_path / "sweep"
    assert outcome.code == 0, outcome.err
    assert "Row evaluations" in outcome.out

    trials = pq.read_table(out / "trials.parquet").to_pylist()
    searched = [trial for trial in trials if trial["stage"] == "search"]
    assert [trial["name"] for trial in searched] == ["defaults", "paper", "optuna"]
    assert (searched[0]["iterations"], searched[1]["iterations"], searched[0]["rows"]) == (2, 40, 8)
    assert searched[0]["objective"] > 0.5 and searched[0]["seconds"] > 0
    findings = json.loads((out / "tune.json").read_text())["findings"]
    best = load_config(str(out / "best.yaml")).settings
    assert (best.discriminator, best.sampler) == (SST2, Sampler(**findings["best"]))
    assert not any("here was really" in file.read_text(errors="ignore") for file in out.rglob("*.*"))

    again = tune("--trials", 3)
    assert "already finished" in again.err and again.out == outcome.out
    assert "seed was 0, now 1" in tune("--trials", 3, "--seed", 1).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--objective", "usable"], "needs --judge"),
        (["--judge", SST2], "The judge is the guiding discriminator"),
        (["--limit", 5], "needs 10 different rows"),
        (["--paper-grid", "--method", "prompt"], "no settings to tune"),
    ],
)
def test_mistakes_are_refused_and_leave_nothing_behind(tune, tmp_path, options, message):
    outcome = tune(*options)
    assert outcome.code == 1 and message in outcome.err
    assert not (tmp_path / "sweep").exists()
