import json
import re

import joblib
import pytest

from genes_core.settings import Training
from pipelines.audit.inputs import Files, TestFile, read_inputs
from pipelines.audit.job import run_audit
from pipelines.audit.report import summary_lines
from pipelines.audit.settings import AuditSettings
from pipelines.store.location import Location
from pipelines.tables import Columns
from tests.support.audit_data import pairs_of, reviews, save
from tests.support.own_classifiers import fitted_pipeline

QUICK = ("--c", 1, "--seeds", 2, "--share", 0.25, "--no-by-type")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train = reviews(200)
    save(train, "train.csv")
    save(pairs_of(train), "twins.csv")
    save(reviews(100, seed=1, cue=0.5), "shifted.csv")
    save(reviews(100, seed=2, cue=0.5), "validation.csv")
    return tmp_path


@pytest.fixture
def audit(genes, folder):
    def run(*arguments, pairs="twins.csv", test="shifted=shifted.csv"):
        return genes(
            "audit",
            "--train",
            "train.csv",
            "--counterfactuals",
            pairs,
            "--test",
            test,
            "--out",
            "out",
            *arguments,
        )

    return run


def found():
    return json.loads(Location.of("out/audit.json").read_bytes(), parse_constant=pytest.fail)


def test_default_audit_finds_that_twins_remove_a_spurious_cue(audit, folder, ray_cluster):
    outcome = audit("--validation", "validation.csv")

    assert outcome.code == 0
    assert outcome.out.startswith("The counterfactuals help on shifted data.")
    result = found()
    assert len({json.dumps(arm["parameters"]) for arm in result["arms"].values()}) == 1
    mix = result["verdict"]["use"]
    scores = result["tests"]["shifted"][mix]
    assert scores["change"]["originals, weighted"]["macro_f1"]["low"] > 0.2
    assert scores["mcnemar"]["originals"]["p"] < 0.001
    assert scores["change"]["originals"]["identity_false_positives"]["value"] < 0
    assert result["features"]["originals"]["negative"]["top"][0]["word"] in ("western", "cowboys", "horses")
    assert result["features"]["twins: added"]["negative"]["top"][0]["core"]
    assert all(swap["rows"] > 10 for swap in result["robustness"]["shifted"].values())

    page = (folder / "out/report.html").read_text()
    assert "cowboys" in page
    assert "cowboys" not in re.sub(r'<details class="sensitive">.*?</details>', "", page, flags=re.S)


def test_test_sets_choose_nothing(audit, ray_cluster):
    outcome = audit(*QUICK)
    first = found()
    assert first["tests"]["shifted"]["twins: added"]["change"]["originals"]["macro_f1"]["low"] > 0.2
    assert first["verdict"]["result"] == "no evidence"  # held-out rows share the cue
    assert {name: (one["result"], one["on"]) for name, one in first["domains"].items()} == {
        "in-domain": ("no evidence", ["validation"]),
        "shifted": ("helps", ["shifted"]),
    }
    assert "For use on shifted data, train on the originals plus" in outcome.out

    save(reviews(60, seed=7), "other.csv")
    audit(*QUICK, "also=validation.csv", test="other=other.csv")
    assert list(found()["tests"]) == ["other", "also"]
    assert found()["verdict"] == first["verdict"]
    assert found()["domains"]["shifted"]["on"] == ["also"]


def test_resumes_and_refits_only_what_changed(audit, folder, ray_cluster):
    audit(*QUICK)
    first = found()
    for lost in sorted((folder / "out/fits").glob("*.npz"))[:2]:
        lost.unlink()
    audit(*QUICK)
    assert found()["tasks"] == {"computed": 2, "reused": first["tasks"]["computed"] - 2}
    assert found()["tests"] == first["tests"]

    save(pairs_of(reviews(200)).assign(text=lambda pairs: "so " + pairs["text"]), "twins.csv")
    audit(*QUICK)
    assert found()["tasks"]["reused"] == 2  # the baselines


def test_several_sets_and_a_test_file_with_its_own_spelling(audit, folder, ray_cluster):
    train = reviews(200)
    wrong = pairs_of(train).assign(text=train["text"] + " indeed")
    save(wrong, "mislabelled.csv")
    cases = reviews(60, seed=4, cue=0.5)
    cases["gold"] = ["unsure"] * 4 + [("Boo", "Yay")[label] for label in cases["label"][4:]]
    cases["kind"] = ["<script>alert(1)</script>", "plain"] * 30
    cases.rename(columns={"text": "case"})[["case", "gold", "kind"]].to_csv("cases.csv", index=False)
    columns = [f"--test-column=cases:{one}" for one in ("text=case", "label=gold", "group=kind")]
    labels = [f"--test-label=cases:{one}" for one in ("boo=negative", "yay=Positive", "unsure=")]

    outcome = audit(
        *QUICK,
        *columns,
        *labels,
        "--counterfactuals",
        "bad=mislabelled.csv",
        "--validation",
        "validation.csv",
        test="cases=cases.csv",
    )

    assert "Left out 4 row(s) of cases" in outcome.err
    result = found()
    assert result["verdict"]["sets"]["twins"]["result"] == "helps"
    assert result["verdict"]["sets"]["bad"]["result"] != "helps"
    assert result["groups"]["cases"]["kind"]["plain"]["rows"] == 28
    assert result["groups"]["cases"]["kind"]["plain"]["accuracy"]["twins: added"] == 1
    assert "<script>alert" not in (folder / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--test", "shifted.csv"], "takes NAME=FILE"),
        (["--test", "pairs=twins.csv"], "must hold no counterfactuals"),
        (["--test", "same=train.csv"], "Nothing is left of the test set same"),
        (["--validation", "shifted.csv"], "Nothing is left of the test set shifted"),
        (["--test-column", "shifted:text=body"], "There is no column 'body'"),
        (["--test-column", "yelp:text=body"], "NAME is one of shifted"),
        (["--test-label", "shifted:positive=good"], "--test-label shifted:THEIRS=OURS"),
        (["--test-label", "shifted:postive=positive"], "no label 'postive' to map"),
        (["--positive", "good"], "negative, positive"),
        (["--share", "0.8"], "at most 0.5"),
        (["--lexicon", "affect=missing.txt"], "no lexicon file"),
        (["--classifier", "./missing"], "missing"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(audit, folder, arguments, message):
    outcome = audit(*arguments)
    assert outcome.code == 1
    assert message in outcome.err
    assert len(outcome.err.splitlines()) == 1
    assert not (folder / "out").exists()


def test_every_table_is_read_with_the_configs_options(folder):
    for name in ("train", "twins", "shifted", "validation"):
        path = folder / f"{name}.csv"
        path.write_bytes(path.read_text().replace("popcorn", "Michał").encode("cp1250"))
    tests, validation = {"shifted": TestFile("shifted.csv")}, TestFile("validation.csv")
    read = read_inputs(
        Files(["train.csv"], {"twins": "twins.csv"}, tests, validation, Columns(encoding="cp1250"))
    )
    for table in (read.train, read.pairs["twins"], read.tests["shifted"], read.validation):
        assert table["text"].str.contains("Michał").any()


def test_a_split_column_keeps_each_row_on_its_side(folder):
    table = reviews(120, seed=5).assign(Split=["Train", "train", "dev", "TEST"] * 30)
    path = str(save(table, "all.csv"))
    read = read_inputs(Files([path], {"twins": "twins.csv"}, {"own": TestFile(path)}, TestFile(path)))
    for split, rows in {"train": read.train, "dev": read.validation, "test": read.tests["own"]}.items():
        assert list(rows["text"]) == list(table["text"][table["Split"].str.lower() == split])


def test_a_test_set_needs_neither_the_training_tables_split_nor_its_scale(folder):
    Location.of("stars.csv").write_text("text,stars,purpose\nfine,5,fit\npoor,1,fit\nodd,3,later\n")
    Location.of("flags.csv").write_text("text,label\ngreat,1\nbad,0\n")
    columns = Columns(label="stars", threshold=4, split="purpose", train="fit")
    read = read_inputs(Files(["stars.csv"], {}, {"flags": TestFile("flags.csv")}, None, columns))
    assert list(read.train["label"]) == list(read.tests["flags"]["label"]) == [1, 0]


def test_each_test_set_is_shown_against_its_best_baseline(audit, ray_cluster):
    audit(*QUICK)
    result = found()
    for best in ("originals", "originals, weighted"):
        result["tests"]["shifted"][best]["metrics"]["macro_f1"]["value"] = value = 0.9 + len(best) / 1000
        assert any(f"shifted: {value:.3f} ({best}) ->" in line for line in summary_lines(result))


def test_a_run_folders_report_is_left_alone(audit, folder):
    Location.of("out/report.html").write_text("a run")
    assert "a folder of its own" in audit().err
    assert (folder / "out/report.html").read_text() == "a run"


@pytest.fixture
def small_encoder(folder):
    """A one-layer BERT with random weights, which learns this world in a second."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted({word.lower() for text in reviews(200)["text"] for word in text.split()[:-1]})
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(vocabulary), **shape)).save_pretrained("encoder")
    BertTokenizer(vocab={word: i for i, word in enumerate(vocabulary)}, model_max_length=64).save_pretrained(
        "encoder"
    )
    return "encoder"


def test_an_encoder_with_integrated_gradients_and_mauve(small_encoder, ray_cluster):
    settings = AuditSettings(
        classifier=small_encoder,
        seeds=1,
        preset="cpu",
        training=Training(epochs=6, learning_rate=0.005),
        explained_rows=24,
        mauve=small_encoder,
    )
    files = Files(["train.csv"], {"twins": "twins.csv"}, {"shifted": TestFile("shifted.csv")})

    result = run_audit(files, Location.of("out"), settings, workers=1)

    assert result["tests"]["shifted"]["twins: added"]["metrics"]["macro_f1"]["value"] > 0.95
    top = result["features"]["twins: added"]
    assert top["positive"]["top"][0]["core"] or top["negative"]["top"][0]["core"]
    assert all(0 < scores["shifted"] <= 1 for scores in result["mauve"].values())
    assert len(result["mauve"]) == 2


def test_the_users_own_pipeline_is_fitted_anew_and_a_function_is_refused(audit, folder, ray_cluster):
    joblib.dump(fitted_pipeline(), "model.joblib")
    outcome = audit("--classifier", "model.joblib", "--seeds", 1, "--validation", "validation.csv")
    assert outcome.out.startswith("The counterfactuals help"), outcome.err
    assert found()["features"]["originals"]["positive"]["top"]
    assert "use genes probe" in audit("--classifier", "math:sqrt").err
