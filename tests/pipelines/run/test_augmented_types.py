"""A trainer can take the augmented set as it is, whatever format the input had."""

from datetime import datetime

import datasets
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.run.augmented import AugmentedSet
from pipelines.tables import Columns, write_table
from pipelines.tables.survey import Survey
from tests.pipelines.tables.test_tables_formats import save, workbook


def export(path, label="1", format="parquet", run_id="run", **columns):
    """The input with one twin of its first row."""
    augmented = AugmentedSet(Survey([str(path)], Columns(**columns)), run_id=run_id)
    twin = pa.table({"id": ["1"], "variant": [0], "text": ["new"], "label": [label]})
    with open(out := f"{path}.{run_id}.{format}", "wb") as sink:  # noqa: PTH123
        write_table(augmented.batches([twin]), augmented.schema, sink, format)
    return out


@pytest.mark.parametrize(
    ("cells", "twin", "labels"),
    [
        (["0", "1.0", ""], "1", [0, 1, 1, None]),
        (["false", "TRUE"], "TRUE", [False, True, True]),
        (["bad", "good", "Good ", "BAD", "bad"], "good", ["bad", "good", "good", "good", "bad", "bad"]),
        (["['bad']", "['good']"], '["good"]', ["bad", "good", "good"]),
        (["01", "02"], "02", ["01", "02", "02"]),
    ],
)
def test_labels_from_csv_have_one_spelling_and_their_type(tmp_path, cells, twin, labels):
    path = save(tmp_path, "a.csv", "text,label\n" + "".join(f"hi,{cell}\n" for cell in cells))
    assert repr(pq.read_table(export(path, twin))["label"].to_pylist()) == repr(labels)


def test_a_workbooks_cells_keep_their_types(tmp_path):
    record = {"text": "hi", "label": 0, "score": 0.5, "day": datetime(2024, 3, 1), "ok": True, "zip": "12345"}
    rows = [list(record), list(record.values()), ["ho", 1, 2]]
    table = pq.read_table(export(save(tmp_path, "a.xlsx", workbook(data=rows)))).select(list(record))
    assert repr(table.to_pylist()[0]) == repr(record)
    assert table["score"].to_pylist() == [0.5, None, 2.0]


def test_pandas_and_datasets_read_the_originals_back(tmp_path):
    users = [1234567890123456789, 1234567890123456799]
    data = datasets.Dataset.from_dict({"text": ["x", "y"], "label": [0, 1], "user": users, "ok": [True] * 2})
    data.cast_column("label", datasets.ClassLabel(names=["normal", "rude"])).to_parquet(
        tmp_path / "a.parquet"
    )
    out = export(tmp_path / "a.parquet")
    frame = pd.read_parquet(out).query("not synthetic")
    assert frame["user"].tolist() == users
    assert [str(frame[name].dtype) for name in ("label", "user", "ok")] == ["int64", "Int64", "boolean"]
    again = datasets.Dataset(pq.read_table(out))
    assert again.features["label"].names == ["normal", "rude"]
    assert list(again["user"]) == [users[0], None, users[1]]


def test_view_types(tmp_path):
    views = {"v": pa.array(["a"], pa.string_view()), "w": pa.array([["b"]], pa.list_(pa.string_view()))}
    pq.write_table(pa.table({"text": ["x"], "label": [False]} | views), tmp_path / "a.parquet")
    table = pq.read_table(export(tmp_path / "a.parquet"))
    assert table.select(["v", "w"]).to_pydict() == {"v": ["a", None], "w": [["b"], None]}


@pytest.mark.parametrize("format", ["parquet", "jsonl", "xlsx", "csv"])
def test_marks_survive_a_second_run(tmp_path, format):
    once = export(save(tmp_path, "a.csv", "text,label\nx,0\ny,1\n"), format=format.replace("csv", "parquet"))
    if format == "csv":
        pd.read_parquet(once).to_csv(once := tmp_path / "once.csv", index=False)
    twice = pq.read_table(export(once, run_id="again"))
    assert not any(name.startswith("input_") for name in twice.column_names)
    assert twice["synthetic"].to_pylist() == [False, True, True, False]
    assert twice["source_id"].to_pylist() == [None, "1", "1", None]
