"""The report's figures, the charts, the dataset card and the review sheet."""

import math
import os
import subprocess
import sys
from xml.etree import ElementTree

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core.model_names import as_name
from genes_core.text.highlight import highlight
from pipelines.reports import charts
from pipelines.reports.card import render_card
from pipelines.reports.page import percent
from pipelines.reports.run_report import render_run_report
from pipelines.reports.tally import KEPT_SAMPLED, Tally
from pipelines.tables import write_table
from tests.support.awkward_texts import AWKWARD
from tests.support.sample_run import batches, candidate, manifest


def test_tally_counts_every_row_and_samples_regardless_of_order():
    rows = [candidate(str(n), status="not_flipped" if n % 4 == 0 else "kept") for n in range(20_000)]
    rows.append(candidate("none", status="skipped", reason="no words", p_target=None))
    tally, backwards = Tally(batches(rows, 500)), Tally(batches(rows[::-1], 700))
    assert tally.statuses == {"kept": 15_000, "not_flipped": 5000, "skipped": 1}
    assert tally.reasons["skipped"] == {"no words": 1}
    assert tally.directions == {("rude", "normal"): {"kept": 15_000, "not_flipped": 5000}}
    assert tally.scores["p_target"].sum(axis=1).tolist() == [15_000, 5000]
    assert tally.kept.rows == backwards.kept.rows
    assert len(tally.kept.rows) == KEPT_SAMPLED
    assert 0.45 < sum(int(row["id"]) < 10_000 for row in tally.kept.rows) / KEPT_SAMPLED < 0.55


def test_the_page_stays_small_with_many_long_rows():
    start = " ".join(f"On day {day} we walked to the harbour." for day in range(20))
    rows = [candidate(str(n), f"{start} It was awful.", f"{start} It was lovely.") for n in range(1000)]
    page = render_run_report(manifest(), batches(rows))
    assert len(page) < 400_000
    assert page.count("<ins>lovely</ins>") == 300
    assert "private" not in page


@pytest.mark.parametrize("rows", [[], [candidate("1", status="failed", p_target=None)]])
def test_a_run_that_kept_nothing_has_a_report(rows):
    assert f"0 kept of {len(rows)} candidates" in render_run_report(manifest(), batches(rows))


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("ab <\n.é", max_size=60), st.text("ab <\n.é", max_size=60))
def test_highlighting_loses_no_character(source, text):
    assert ["".join(piece.text for piece in side) for side in highlight(source, text)] == [source, text]


def test_percent_never_rounds_to_all_or_none():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]


@settings(derandomize=True, deadline=None, database=None, max_examples=6)
@given(st.lists(st.floats(-1e7, 1e7) | st.just(math.nan), max_size=5))
def test_charts_are_well_formed_and_keep_text_as_text(values):
    name = '<b> & $x^$ "漢" </a>'
    drawn = [
        charts.scatter([charts.Series(name, values, values, line=True)], x_label=name, y_label="y"),
        charts.bars({f"{name}{n}": value for n, value in enumerate(values)}, label=name),
        charts.intervals({f"{n}": (value, value, value) for n, value in enumerate(values)}, label=name),
    ]
    for chart in drawn:
        figure = ElementTree.fromstring(chart)
        assert name in "".join(figure.itertext())
        assert not {"b", "a", "script"} & {element.tag for element in figure.iter()}
    notes = [note.text for note in ElementTree.fromstring(drawn[0]).iter("title")]
    assert notes == [name for value in values if not math.isnan(value)]


def test_the_card_has_no_private_text_or_folders():
    card = render_card(manifest())
    for expected in ("Content warning", "Intended use", "comments.csv", "e2da8e2", "method: genes-span"):
        assert expected in card
    assert "private" not in card
    assert "someone" not in card


def test_the_card_keeps_apart_models_whose_folders_have_one_name():
    card = render_card(manifest() | {"models": {"/home/someone/a/model": "77ab", "~/someone/model": "88cd"}})
    assert "model: 77ab" in card
    assert "model (2): 88cd" in card
    assert "someone" not in card


def test_datasets_loads_only_the_augmented_set(tmp_path):
    table = pa.table({"text": list(AWKWARD.values()), "synthetic": [False] * len(AWKWARD)})
    for format in ("parquet", "jsonl"):
        run = tmp_path / format
        (run / "candidates").mkdir(parents=True)
        (run / "README.md").write_text(render_card(manifest(format)), encoding="utf-8")
        (run / "run.json").write_text("{}")
        for name, rows in ((f"augmented.{format}", table), (f"candidates/train.{format}", table.slice(0, 2))):
            with (run / name).open("wb") as sink:
                write_table([rows], table.schema, sink, format)
    script = (
        "import sys, datasets\n"
        "for run in sys.argv[1:]: print({k: v.shape for k, v in datasets.load_dataset(run).items()})"
    )
    # In a process of its own, since `datasets` reads its offline switch on import.
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-c", script, tmp_path / "parquet", tmp_path / "jsonl"]
    printed = subprocess.run(command, env=offline, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == [str({"train": table.shape})] * 2


def test_the_card_names_a_classifier_that_python_holds():
    name = as_name(len)
    assert "<len>: 77ab" in render_card(manifest() | {"models": {name: "77ab"}, "settings": {"x": name}})
