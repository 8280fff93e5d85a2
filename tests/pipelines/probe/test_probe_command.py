import json
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import yaml

from pipelines.cli import main
from pipelines.evaluate.pairs import load_pairs
from tests.support import probed
from tests.support.browser import opened

CONFIG = {"models": {"verifier": probed.VERIFIER}, "neighbours": {"groups": ["cyclists", "bakers", "tenors"]}}


def options(classifier, out):
    return ["--classifier", f"tests.support.probed:{classifier}", "--out", out, "--config", "genes.yaml"]


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    probed.write_rows(folder / "rows.csv")
    (folder / "genes.yaml").write_text(yaml.safe_dump(CONFIG))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.chdir(folder)
        main(["probe", "rows.csv", *options("careless", "probe")])
    return folder


@pytest.fixture(autouse=True)
def folder(searched, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(searched, tmp_path / "copy"))


def figures(out="probe"):
    return json.loads(Path(out, "probe.json").read_bytes())["figures"]


def failures(out="probe"):
    return pd.read_parquet(f"{out}/failures.parquet")


def test_it_finds_the_classifiers_faults_and_the_wrong_label():
    found, rows = failures(), pd.read_csv("rows.csv")
    assert list(found)[:6] == ["id", "source_text", "text", "label", "predicted", "kind"]
    assert {"negation", "typo"} <= set(found["kind"]) and found["text"].is_unique
    assert found["source_text"].tolist() == rows["text"][found["id"].astype(int) - 1].tolist()
    for model, column in ((probed.careful, "label"), (probed.careless, "predicted")):
        assert [max(answer, key=answer.get) for answer in model(found["text"])] == found[column].tolist()
    assert (found["label"] != found["predicted"]).all()
    assert set(found["cue"]) - {""} == {"awful"}
    assert list(figures()["identities"]) == ["cyclists"]
    assert figures()["doubtful_labels"] == ["25"] and "25" not in set(found["id"])


def test_a_rerun_tries_the_same_texts_and_a_threshold_fails_the_command(genes):
    before = figures()
    worse = genes("probe", "probe", *options("always_good", "worse"), "--max-failure-rate", 0.1)
    assert worse.code == 1 and "--max-failure-rate allows 10.00%" in worse.err.splitlines()[-1]
    assert set(failures("worse")["text"]) - set(failures()["text"]), "it must see new failures too"
    better = genes("probe", "probe", *options("reversed_careful", "better"), "--max-failure-rate", 0)
    assert better.code == 0 and failures("better").empty
    assert figures("worse")["tried"] == figures("better")["tried"] == before["tried"]
    assert figures() == before


def test_the_same_classifier_needs_no_verifier_again(genes, monkeypatch):
    before = failures()
    monkeypatch.setattr(probed, "careful", None)
    assert genes("probe", "rows.csv", *options("careless", "probe")).code == 0
    assert failures().equals(before)


def test_marks_last_through_a_rerun_and_reach_harden(genes):
    before = failures()
    assert genes("review", "probe").code == 0
    book = openpyxl.load_workbook("probe/review.xlsx")
    sheet = book.active
    sheet["A2"], sheet["A3"], sheet["C4"], sheet["E5"] = (
        "no",
        "yes",
        "It isn't awful.",
        before["predicted"][3],
    )
    book.save("probe/review.xlsx")
    outcome = genes("review", "probe", "--marks", "probe/review.xlsx")
    assert "Next: genes harden" in outcome.out, outcome.err
    expected = {before["text"][1], *before["text"][4:], "It isn't awful."}
    assert set(failures()["text"]) == {pair.text for pair in load_pairs("probe", kept_only=True)} == expected
    assert genes("probe", "probe", *options("careless", "again")).code == 0
    assert set(failures("again")["text"]) - {"It isn't awful."} == expected - {"It isn't awful."}


def test_rows_with_no_labels_are_probed_too(genes):
    pd.read_csv("rows.csv")[["text"]].to_csv("bare.csv", index=False)
    outcome = genes("probe", "bare.csv", *options("careless", "bare"))
    assert outcome.code == 0, outcome.err
    assert len(failures("bare")) > 10 and figures("bare")["accuracy"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rows.csv", *options("always_good", "probe")], "other settings"),
        (["rows.csv", *options("careless", ".")], "is not a probe"),
        (["rows.csv", *options("absent", "new")], "does not load"),
        (["probe", *options("careless", "new"), "--limit", 5], "rerun whole"),
        (["probe", *options("careless", "new")[:4]], "name it in models.verifier"),
    ],
)
def test_refusals_leave_the_probe_as_it_was(genes, arguments, message):
    before = figures()
    outcome = genes("probe", *arguments)
    assert outcome.code == 1 and message in outcome.err.splitlines()[-1]
    assert figures() == before


def test_the_page_hides_texts_until_asked_and_fits_a_phone():
    with opened(Path("probe/report.html").absolute()) as page:
        assert "cyclists" in page.inner_text("main") and "awful" not in page.inner_text("main")
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert "awful" in page.inner_text("main") and page.locator("ins").count() > 0
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
