"""Files, folders and globs, on disk and on S3."""

import re
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from genes_core import GenesError
from pipelines.store.location import Location
from pipelines.tables import Columns, open_table
from tests.support import ROOT

FILES = {
    "b.csv": "Label,Text,score\nRUDE,two,high\n",
    "a.jsonl": '{"text": "one", "label": "rude", "score": 3, "extra": true}\n',
    "deeper/c.csv": "text,label\nthree,normal\n",
    "README.md": "not a table",
    "_SUCCESS.txt": "done",
    ".hidden/d.csv": "not a table",
}


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path):
    root = Location.of(tmp_path if request.param == "disk" else request.getfixturevalue("s3").url) / "in"
    for name, content in FILES.items():
        (root / name).write_text(content)
    return str(root)


def texts(*paths):
    return [row.text for row in open_table(paths, Columns()).rows()]


def test_a_folder_is_one_table_with_every_column(folder):
    batches = list(open_table([folder], Columns()).batches())
    assert all(batch.schema == batches[0].schema for batch in batches)
    assert [record for batch in batches for record in batch.to_pylist()] == [
        {"text": "one", "label": "rude", "score": "3", "extra": True},
        {"text": "two", "label": "rude", "score": "high", "extra": None},
        {"text": "three", "label": "normal", "score": None, "extra": None},
    ]


def test_globs_and_order(folder):
    assert texts(f"{folder}/*.csv") == ["two"]
    assert texts(f"{folder}/**/*.csv") == ["two", "three"]
    assert texts(f"{folder}/deeper/c.csv", folder) == ["three", "one", "two"]


@pytest.mark.parametrize("name", ["missing.csv", "*.parquet"])
def test_a_path_that_matches_nothing_is_refused(folder, name):
    with pytest.raises(GenesError, match=re.escape(f"no table at {folder}/{name}")):
        texts(f"{folder}/b.csv", f"{folder}/{name}")


def test_relative_globs_brackets_and_links(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("blob").write_text(FILES["a.jsonl"])
    Path("data [1].jsonl").symlink_to("blob")
    assert texts("data [1].jsonl") == texts("*.jsonl") == ["one"]


def test_every_file_is_checked_before_any_row_is_read(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\na,b\n")
    (tmp_path / "z.csv").write_text("text,kind\na,b\n")
    with pytest.raises(GenesError, match=r"z\.csv: There is no column 'label'"):
        open_table([str(tmp_path)], Columns())


def test_the_example_is_balanced_and_has_no_repeats():
    rows = list(open_table([str(ROOT / "examples/comments.csv")], Columns()).rows())
    assert Counter(row.label for row in rows) == {"normal": 200, "rude": 200}
    assert len({row.text for row in rows}) == 400


def test_outputs_inside_the_input_folder_are_not_input(tmp_path):
    files = {
        "a.csv": "text,label\none,a\n",
        "2024/run.json": '[{"text": "two", "label": "a"}]',
        "out/run.json": '{"format_version": 1}',
        "out/augmented.csv": "text,label\ntwin,a\n",
        "sweep/tune.json": '{"format_version": 1}',
        "killed/discriminator/config.json": "{}",
        "killed/discriminator/model.safetensors": "weights",
    }
    for name, content in files.items():
        (Location.of(tmp_path) / name).write_text(content)
    assert texts(str(tmp_path)) == ["two", "one"]
    assert texts(f"{tmp_path}/**/*.csv") == ["one"]
    assert texts(f"{tmp_path}/*/augmented.csv") == ["twin"]


def test_partition_folders_are_columns(tmp_path):
    frame = pd.DataFrame({"text": ["x", "y"], "label": ["not ok", "ok"], "lang": ["en", "de"]})
    frame.to_parquet(tmp_path, partition_cols=["label", "lang"])
    assert open_table([str(tmp_path)], Columns()).read().to_pydict() == frame.to_dict("list")
