"""An update generates only what is missing, and loses nothing when it is killed."""

import zipfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core import GenesError, Pair, Row
from pipelines.evaluate.pairs import load_pairs
from pipelines.job.driver import run_job
from pipelines.run.candidates import as_pairs, as_table
from pipelines.run.folder import RunFolder
from pipelines.run.update import Update
from pipelines.store.location import Location
from tests.support.sample_run import fill_in, write_run


def twins(run):
    return {pair.source_text: pair.text for pair in load_pairs(str(run), kept_only=False)}


def made(rows, when):
    return [Pair.of(row, f"{when} {row.text}", "b", kind=kind) for row in rows for kind in ("flip", "typo")]


def update(run, rows):
    """Gives the rows that had to be generated."""
    update = Update(run, run.manifest(), rows)
    if update.missing:
        update.new.write_block(0, as_table(made(update.missing, "new")))
    update.finish(run.manifest(), block_rows=2)
    return update.missing


def numbered(sources):
    return [Row(str(number), *source) for number, source in enumerate([*sources, ("always", "a")])]


SOURCES = st.lists(st.tuples(st.sampled_from("wxyz"), st.sampled_from("ab")), max_size=6)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(SOURCES, SOURCES)
def test_each_row_gets_its_own_candidates_and_only_missing_ones_are_made(tmp_path_factory, before, after):
    run = write_run(tmp_path_factory.mktemp("run"), made(numbered(before), "old"))
    missing = update(run, rows := numbered(after))
    assert len(missing) == sum(max(0, after.count(one) - before.count(one)) for one in set(after))
    expected = [pair for row in rows for pair in made([row], "new" if row in missing else "old")]
    assert load_pairs(str(run), kept_only=False) == expected


def test_appended_rows_leave_the_earlier_blocks_alone(tmp_path):
    rows = [Row(str(number), f"text {number}", "a") for number in range(6)]
    run = write_run(tmp_path, made(rows[:1], "old"))
    update(run, rows[:5])
    before = [Path(run.block(number).path).stat().st_ino for number in range(2)]
    assert update(run, rows) == rows[5:] and list(twins(run)) == [row.text for row in rows]
    assert [Path(run.block(number).path).stat().st_ino for number in range(2)] == before


@pytest.mark.parametrize("writes", range(1, 8))
def test_a_kill_before_any_write_loses_nothing(tmp_path, writes):
    run = write_run(tmp_path, made(numbered([("x", "a"), ("y", "a"), ("gone", "a")]), "old"))
    rows, real, done = numbered([("z", "a"), ("y", "a"), ("w", "a"), ("x", "a")]), Location.writing, []

    def writing(location):
        if len(done) == writes:
            raise KeyboardInterrupt
        done.append(location)
        return real(location)

    with patch.object(Location, "writing", writing), suppress(KeyboardInterrupt):
        update(run, rows)
    if run.manifest().state == "updating":
        with pytest.raises(GenesError, match="middle of an update"):
            twins(run)
    assert update(run, rows) == []
    assert list(twins(run).values()) == ["new z", "old y", "new w", "old x", "old always"]
    assert not (tmp_path / ".update").exists()


def test_an_input_with_none_of_the_sources_is_refused(tmp_path):
    run = write_run(tmp_path, made(numbered([]), "old"))
    with pytest.raises(GenesError, match="would delete every twin"):
        update(run, [Row("1", "this week's only", "a")])


def test_the_command_keeps_twins_and_marks_and_forgets_deleted_rows(example, finished, genes, tmp_path):
    assert genes("review", finished).code == 0
    workbook, before = finished / "review.xlsx", twins(finished)
    marks = {"text": "A secret correction."}, {"approved": "no"}, {"text": "Better."}
    deleted, rejected, corrected, *_ = shown = fill_in(workbook, *marks)
    assert genes("review", finished, "--marks", workbook).code == 0
    fill_in(workbook, {}, {}, {}, {"approved": "yes"})

    table = pd.read_csv(example.input).set_index("id").drop(deleted["id"]).iloc[::-1]
    table.loc["new"] = ["A new comment.", "negative", 1]
    table.loc["r199", "label"] = "negative"
    table.to_csv(changed := tmp_path / "changed.csv")
    job = example.job(finished, inputs=[str(changed)])
    with pytest.raises(GenesError, match="--update"):
        run_job(job)
    run_job(example.job(finished, inputs=[str(changed)], update=True))

    after = twins(finished)
    assert list(after) == table["text"].tolist()
    anew = {text for text in after if after[text] != before.get(text)}
    assert anew == {"A new comment.", table["text"]["r199"], corrected["source_text"]}
    exported = example.augmented(finished).to_pandas().query("synthetic").set_index("source_id")["text"]
    assert exported[corrected["id"]] == "Better." and rejected["id"] not in exported

    left = fill_in(workbook)
    assert [row["id"] for row in left] == [row["id"] for row in shown[1:]] and left[2]["approved"] == "yes"
    with zipfile.ZipFile(workbook) as book:
        contents = [book.read(name).decode() for name in book.namelist()]
    contents += [
        path.read_text() for path in finished.glob("*.*") if path.suffix in (".json", ".html", ".md")
    ]
    assert not any(deleted["source_text"] in text or "secret" in text for text in contents)
    assert not (finished / ".update").exists() and run_job(job).updates == 1


def test_a_higher_limit_extends_a_run_and_a_lost_block_is_made_again(example, tmp_path):
    run_job(example.job(tmp_path, limit=20))
    first = twins(tmp_path)
    run_job(example.job(tmp_path, limit=40))
    assert len(twins(tmp_path)) == 40 and first.items() < twins(tmp_path).items()
    with pytest.raises(GenesError, match="limit was 40, now 30"):
        run_job(example.job(tmp_path, limit=30, update=True))

    run = RunFolder.at(tmp_path)
    left = {pair.source_text: pair.text for pair in as_pairs(run.read_block(1))}
    run.block(0).remove()
    run_job(example.job(tmp_path, limit=40))
    assert len(twins(tmp_path)) == 40 and left.items() < twins(tmp_path).items()


def test_a_reviewed_run_of_the_first_release_keeps_its_decisions(released, genes):
    approved = [pair.text for pair in load_pairs("reviewed-run", kept_only=True)]
    pd.read_csv("comments.csv").iloc[::-1].to_csv("comments.csv", index=False)
    outcome = genes("augment", "comments.csv", "--config", "genes.yaml", "--out", "reviewed-run", "--update")
    assert outcome.code == 0, outcome.err
    assert [pair.text for pair in load_pairs("reviewed-run", kept_only=True)] == approved[::-1]
