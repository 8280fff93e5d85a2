import json
from dataclasses import replace

import numpy as np
import pytest
import yaml

from genes_core import Attribute, Settings
from genes_core.models.classifier import Classifier
from genes_core.word_counts import WordCounts
from pipelines.config import load_config
from pipelines.job.driver import run_job
from pipelines.job.setup import Job
from pipelines.run.folder import RunFolder
from pipelines.tables import Columns
from pipelines.tables.survey import Survey
from pipelines.train.specs import model_specs
from tests.support.stand_in import StandIn, stand_in_settings

HIERARCHY = [
    {"name": "aimed", "value": "true", "given": {"label": "bad"}},
    {"name": "subtle", "column": "hinted", "value": 1, "given": {"aimed": "true"}},
]


@pytest.fixture
def config(tiny_base, tmp_path):
    def write(**values):
        (tmp_path / "in.yaml").write_text(yaml.safe_dump(tiny_base | values))
        return tmp_path / "in.yaml"

    return write


def test_a_hierarchy_is_trained_conditionally_and_named_in_a_config(reviews, config, genes, tmp_path):
    words = [
        "train",
        reviews,
        "--out",
        tmp_path / "model",
        "--config",
        config(to="bad", attributes=HIERARCHY),
    ]
    outcome = genes(*words)
    assert outcome.code == 0, outcome.err
    assert "macro-F1" in outcome.out and "genes.yaml" in outcome.out

    settings = load_config(str(tmp_path / "model" / "genes.yaml")).settings
    folders = [settings.discriminator, *(attribute.discriminator for attribute in settings.attributes)]
    records = sorted((tmp_path / "model").rglob("training.json"), key=lambda path: (len(path.parts), path))
    reports = [json.loads(record.read_bytes())["report"] for record in records]
    assert [report["rows"] + report["held_out_rows"] for report in reports] == [400, 300, 200]
    classifiers = [Classifier.load(folder, "float32") for folder in folders]
    assert [c.classes[c.log_probs(["cook seems awful"])[0].argmax()] for c in classifiers] == [
        "bad",
        "True",
        "1",
    ]

    counts = WordCounts.load(settings.discriminator)
    assert counts.evidence("awful", classifiers[0].classes.index("bad")) > 2

    written = [record.stat().st_mtime_ns for record in records]
    assert genes(*words).code == 0
    assert "holds another model" in genes(*words, "--seed", 1).err
    assert [record.stat().st_mtime_ns for record in records] == written


def test_an_attributes_level_is_its_depth(reviews):
    attributes = tuple(Attribute(**values | {"value": "1"}) for values in HIERARCHY)
    found = model_specs(Survey([str(reviews)], Columns()), Settings(to="bad", attributes=attributes))
    assert [(spec.name, spec.level) for spec in found] == [("label", 0), ("aimed", 1), ("subtle", 2)]


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        ({"name": "polite", "value": 1}, "no column 'polite'"),
        ({"name": "aimed", "value": "maybe"}, "which no row has"),
        ({"name": "aimed", "value": 1, "given": {"label": "good"}}, "it has 1 where label is 'good'"),
        ({"name": "../aimed", "column": "aimed", "value": 1}, "names a folder"),
    ],
)
def test_a_bad_attribute_is_refused_before_any_training(reviews, config, genes, tmp_path, attribute, message):
    outcome = genes(
        "train", reviews, "--out", tmp_path / "model", "--config", config(to="bad", attributes=[attribute])
    )
    assert outcome.code == 1
    assert message in outcome.err
    assert not (tmp_path / "model").exists()


def test_augment_trains_what_is_not_named_and_a_resume_does_not(ray_cluster, reviews, config, tmp_path):
    names = vars(stand_in_settings(tmp_path / "stand-in").models)
    chosen = load_config(str(config(to="bad", attributes=HIERARCHY[:1])), {"models": names | {"base": None}})
    run = RunFolder.at(str(tmp_path / "run"))
    job = Job([str(reviews)], str(run), chosen, limit=10, make_generator=StandIn())
    manifest = run_job(job)
    assert manifest.training["label"]["rows"] > 300  # --limit is for generation only
    assert manifest.settings["discriminator"] == f"{run}/discriminator"
    assert manifest.settings["attributes"][0]["discriminator"] == f"{run}/discriminator/attributes/aimed"
    assert sum(manifest.counts.values()) == 10

    run.block(0).remove()
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    assert run_job(replace(job, out=str(moved))).training == manifest.training


def write_augmented(path, id_column="id", p_verified=0.7):
    """Sources are about soup. Only their twins, which come first, are about the cook."""
    words = [("awful", "bad"), ("lovely", "good")]
    twins = [
        f"t{n},cook is {words[n % 2][0]} {n},{words[n % 2][1]},true,s{n},{p_verified}" for n in range(200)
    ]
    sources = [f"s{n},soup is {words[~n % 2][0]} {n},{words[~n % 2][1]},false,," for n in range(200)]
    path.write_text("\n".join([f"{id_column},text,label,synthetic,source_id,p_verified", *twins, *sources]))
    return path


def test_an_augmented_set_gives_soft_labels_and_twins_follow_their_sources(config, genes, tmp_path):
    outcome = genes(
        "train", write_augmented(tmp_path / "in.csv"), "--out", tmp_path / "m", "--config", config()
    )
    assert outcome.code == 0, outcome.err
    report = json.loads((tmp_path / "m" / "training.json").read_bytes())["report"]
    assert (report["rows"], report["held_out_rows"]) == (2 * 160, 40)
    log_probs = Classifier.load(str(tmp_path / "m"), "float32").log_probs(
        ["cook is awful 1", "soup is awful 1"]
    )
    assert np.exp(log_probs[:, 0]).mean() == pytest.approx((0.7 + 1) / 2, abs=0.04)
    assert "cook" not in WordCounts.load(str(tmp_path / "m")).texts


@pytest.mark.parametrize(
    ("fault", "message"), [({"id_column": "key"}, "--id-column"), ({"p_verified": 7}, "from 0 to 1")]
)
def test_an_augmented_set_whose_marks_make_no_sense_is_refused(config, genes, tmp_path, fault, message):
    table = write_augmented(tmp_path / "in.csv", **fault)
    assert message in genes("train", table, "--out", tmp_path / "m", "--config", config()).err
