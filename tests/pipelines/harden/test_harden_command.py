import json

import pandas as pd
import pytest
import transformers
import yaml

from pipelines.harden import job, models
from pipelines.harden.verdict import Verdict
from pipelines.store.location import Location
from tests.support.small_bert import write_small_bert

WORDS = (("awful", "bad"), ("lovely", "good"))
VERIFIER = "tests.support.verifiers:excuses_negation"


@pytest.fixture
def harden(genes, ray_cluster, tiny_base, tmp_path, monkeypatch):
    """No row is negated, so only a verifier can teach what `not` does."""
    monkeypatch.chdir(tmp_path)
    rows = [(f"soup is {'so ' * (n % 3)}{word} {n}", label) for n in range(80) for word, label in WORDS]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv("rows.csv", index=False)
    negated = [(f"soup is not awful {n}", "good") for n in range(20)]
    negated += [(f"soup is awful {n}", "bad") for n in range(100, 120)]
    pd.DataFrame(negated, columns=["text", "label"]).to_csv("negated.csv", index=False)

    def run(*options):
        named = tiny_base["models"] | {"verifier": VERIFIER}
        config = tiny_base | {"models": named, "kinds": ["negation"], "neighbours": {"per_row": 1}}
        config["training"] = config["training"] | {"batch_size": 4, "learning_rate": 0.003}
        (tmp_path / "genes.yaml").write_text(yaml.safe_dump(config))
        return genes("harden", "rows.csv", "--out", "out", "--config", "genes.yaml", "--workers", 1, *options)

    return run


def result(folder):
    return json.loads((folder / "out/harden.json").read_text())["result"]


def test_the_model_learns_what_the_rows_lack_and_a_second_call_only_tests(harden, tmp_path, monkeypatch):
    outcome = harden("--test", "negated=negated.csv", "--classifier", VERIFIER)
    assert outcome.code == 0, outcome.err
    found = result(tmp_path)
    scores = {model: one["value"] for model, one in found["sets"]["negated"]["macro_f1"]["models"].items()}
    assert found["verdict"]["helped"]
    assert scores["baseline"] < 0.5 < 0.9 < scores["hardened"] <= scores["present"]
    classify = transformers.pipeline("text-classification", "out/model")
    assert [one["label"] for one in classify(["soup is awful 7", "soup is not awful 7"])] == ["bad", "good"]
    assert "negation" in (tmp_path / "out/report.html").read_text()

    trained_on = set(pd.read_parquet("out/neighbours/augmented.parquet")["text"])
    assert trained_on.isdisjoint(pd.read_parquet("out/validation-neighbours.parquet")["source_text"])

    monkeypatch.setattr(models, "train", None)
    assert harden("--false-positive-rate", 0.2, "--verifier-share", 0.9).code == 0
    assert (result(tmp_path)["false_positive_rate"], result(tmp_path)["verifier_share"]) == (0.2, 0.9)
    assert "other settings" in harden("--seed", 1).err

    monkeypatch.setattr(job, "decide", lambda *_, **__: Verdict(False, "it is no better"))
    assert "Hardening did not help" in harden().out
    weights = [(tmp_path / "out" / name / "model.safetensors").read_bytes() for name in ("model", "baseline")]
    assert weights[0] == weights[1]


def test_a_pipeline_applies_the_threshold(tmp_path):
    base = write_small_bert(tmp_path / "base")
    transformers.AutoModelForSequenceClassification.from_pretrained(base).save_pretrained(base)

    def label(threshold):
        models.save_with_threshold(
            Location.of(base), ["good", "bad"], 0, 1, threshold, Location.of(tmp_path / "model")
        )
        return transformers.pipeline("text-classification", str(tmp_path / "model"))("soup")[0]["label"]

    assert (label(-2), label(2)) == ("bad", "good")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--kinds", "typos"], "no kind 'typos'"),
        (["--validation", "rows.csv"], "every training text"),
        (["--positive", "rude"], "--positive must be"),
        (["--classifier", "missing.skops"], "missing.skops"),
    ],
)
def test_bad_input_is_refused_before_training(harden, tmp_path, options, message):
    outcome = harden(*options)
    assert (outcome.code, message in outcome.err) == (1, True), outcome.err
    assert not (tmp_path / "out/baseline").exists()
