"""Decisions belong to the run. These tests work on the first release's run, and need no Ray."""

import json

import openpyxl
import pyarrow.parquet as pq
import pytest

from genes_core import Pair
from pipelines.config import Config
from pipelines.evaluate.pair_sets import load_pair_set
from pipelines.evaluate.pairs import load_pairs
from pipelines.run.review import Decision
from pipelines.run.workbook import read_marks
from tests.support.awkward_texts import AWKWARD
from tests.support.sample_run import fill_in, write_run


@pytest.fixture
def export(released, genes):
    """Exports, and gives the synthetic rows."""

    def export(*options, run="run"):
        outcome = genes("export", run, "--input", "comments.csv", "--format", "parquet", *options)
        assert outcome.code == 0, outcome.err
        return [row for row in pq.read_table(f"{run}/augmented.parquet").to_pylist() if row["synthetic"]]

    assert genes("review", "run").code == 0
    return export


def test_every_later_command_honours_a_review_until_it_is_dropped(export, genes, released):
    everything = export()
    rows = fill_in("run/review.xlsx", {"approved": "yes"}, {"approved": "no"}, {}, {"approved": "x"})
    ids = [rows[0]["id"], rows[3]["id"]]
    assert [row["source_id"] for row in export("--approved", "run/review.xlsx")] == ids
    (released / "run/review.xlsx").unlink()

    assert "Review: 1 rejected" in genes("export", "run", "--format", "jsonl").out
    lines = (released / "run/augmented.jsonl").read_text().splitlines()
    assert [row["source_id"] for row in map(json.loads, lines) if row["synthetic"]] == ids
    assert genes("augment", "comments.csv", "--config", "genes.yaml", "--out", "run", "--top-n", 9).code == 0
    assert pq.read_table("run/augmented.parquet")["source_id"].drop_null().to_pylist() == ids
    assert [pair.id for pair in load_pairs("run", kept_only=True)] == ids
    assert [pair.id for pair in load_pair_set("run", Config(), None).attempts] == ids

    assert export("--drop-review") == export() == everything


def test_corrections_are_exported_as_a_persons_and_shown_in_the_next_workbook(export, genes):
    changes = {"approved": "yes", "text": "=A better twin."}, {"label": " NEGATIVE"}, {"approved": "yes"}
    rows = fill_in("run/review.xlsx", *changes)
    twins = export("--approved", "run/review.xlsx")
    assert [(row["text"], row["label"]) for row in twins] == [
        ("=A better twin.", "positive"),
        (rows[1]["text"], "negative"),
        (rows[2]["text"], "positive"),
    ]
    assert [row["corrected"] for row in twins] == [True, True, False]
    pairs = load_pairs("run", kept_only=True)
    assert [(pair.method, pair.p_target is None) for pair in pairs] == [("person", True)] * 2 + [
        ("stand-in", False)
    ]
    assert export("--top-n", 2) == twins[:2]

    assert genes("review", "run", "--out", "second.xlsx").code == 0
    again = fill_in("second.xlsx", {}, {}, {"approved": "no"})
    assert (again[0]["approved"], again[0]["text"]) == ("yes", "=A better twin.")
    assert export("--approved", "second.xlsx") == twins[:2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"approved": "maybe"}, "marked neither"),
        ({"approved": "no"}, "No row"),
        ({"approved": "yes", "id": None}, "lost its id"),
        ({"approved": "yes", "run": "3fa2b81c"}, "from another run"),
        ({"approved": "yes", "text": " "}, "has no text"),
        ({"approved": "yes", "label": "postive"}, "none of negative, positive"),
    ],
)
def test_an_unclear_workbook_is_refused_and_changes_nothing(export, genes, released, change, message):
    fill_in("run/review.xlsx", change)
    outcome = genes("export", "run", "--input", "comments.csv", "--approved", "run/review.xlsx")
    assert outcome.code == 1 and message in outcome.err
    assert not (released / "run/review.json").exists()


@pytest.mark.parametrize("workbook", ["run/review.xlsx", "review.xlsx"], ids=["new", "first release"])
def test_a_mark_applies_only_to_the_text_that_was_seen(export, genes, workbook):
    rows = fill_in(workbook, *[{"approved": "yes"}] * 4)
    block = pq.read_table("run/candidates/00000000.parquet")
    other = {"text": "What other weights wrote.", "p_target": 0.7123}
    changed = [row | other if row["id"] == rows[0]["id"] else row for row in block.to_pylist()]
    pq.write_table(block.from_pylist(changed, block.schema), "run/candidates/00000000.parquet")
    assert [row["source_id"] for row in export("--approved", workbook)] == [row["id"] for row in rows[1:4]]


def test_a_first_release_workbook_gives_its_correction(export):
    assert export("--approved", "review.xlsx")[2]["text"] == "On this visit, the soup was lovely."


def test_a_first_release_review_lasts(export, genes):
    before = pq.read_table("reviewed-run/augmented.parquet")["source_id"].drop_null().to_pylist()
    assert genes("export", "reviewed-run", "--input", "comments.csv", "--format", "xlsx").code == 0
    assert [row["source_id"] for row in export(run="reviewed-run")] == before and len(before) == 3


def test_awkward_texts_come_back_as_no_correction(genes, tmp_path):
    pairs = [
        Pair(text, f"{text}!", "rude", id=id, kind=kind)
        for id, text in AWKWARD.items()
        for kind in ("flip", "typo")
    ]
    run = write_run(tmp_path, pairs)
    assert genes("review", tmp_path).code == 0
    path = tmp_path / "review.xlsx"
    assert not any(cell.data_type == "f" for row in openpyxl.load_workbook(path).active for cell in row)
    assert not read_marks(str(path), "00123e45", run.read_candidates(), []).decisions
    fill_in(path, *({"approved": mark} for mark in (" Yes ", 0, True, "no", 1)))
    decisions = read_marks(str(path), "00123e45", run.read_candidates(), []).decisions
    assert list(decisions.values()) == [Decision(approved) for approved in (True, False, True, False, True)]


def test_a_random_sample_gives_an_estimate_and_leaves_the_other_twins_in(export, genes):
    everything = [row["source_id"] for row in export()]
    assert "--marks" in genes("review", "run", "--sample", 10, "--out", "sample.xlsx").out
    rows = fill_in("sample.xlsx", *[{"approved": "yes"}] * 7)
    ids = [row["id"] for row in rows]
    assert len(ids) == 10 and set(ids) < set(everything) and ids != everything[:10]
    partly = genes("review", "run", "--marks", "sample.xlsx").out
    assert "interval 40% to 100%" in partly and "other 3 row" in partly

    fill_in("sample.xlsx", *[{}] * 7, {"approved": "yes"}, {"approved": "no"}, {"text": "Better."})
    assert "About 80% of kept twins are right as written (95% interval 49% to 94%): 8 of 10" in (
        genes("review", "run", "--marks", "sample.xlsx").out
    )
    twins = {row["source_id"]: row["text"] for row in export()}
    assert (set(everything) - set(twins), twins[ids[9]]) == ({ids[8]}, "Better.")
    assert [pair.id for pair in load_pairs("run", kept_only=False) if pair.status == "rejected"] == [ids[8]]


def test_the_most_confident_twins_give_no_estimate(export, genes):
    assert genes("review", "run", "--top-n", 3, "--out", "best.xlsx").code == 0
    fill_in("best.xlsx", *[{"approved": "yes"}] * 3)
    assert genes("review", "run", "--marks", "best.xlsx").out.startswith("Stored 3 decision")
