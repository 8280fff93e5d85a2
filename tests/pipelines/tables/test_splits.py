"""Only training rows are offered for training and rewriting."""

import pytest

from genes_core import GenesError
from pipelines.tables import Columns
from pipelines.tables.survey import Survey


def survey_of(tmp_path, name, values, **columns):
    rows = "".join(f"text {n},{'ab'[n % 2]},{value}\n" for n, value in enumerate(values, start=1))
    (tmp_path / "in.csv").write_text(f"text,label,{name}\n{rows}")
    return Survey([str(tmp_path / "in.csv")], Columns(**columns))


def ids(survey, *split):
    return [row.id for row in survey.rows(*split)]


@pytest.mark.parametrize("name", ["split", "SPLIT", "Set", "subset", "data split", "partition"])
def test_usual_names_and_values(tmp_path, name):
    survey = survey_of(tmp_path, name, ["Test", "TRAIN", "dev", " training", "", "extra", "val"])
    assert (ids(survey), ids(survey, "validation"), ids(survey, "test")) == (["2", "4"], ["3", "7"], ["1"])
    assert [text for batch in survey.batches() for text in batch["text"].to_pylist()] == ["text 2", "text 4"]
    assert (survey.size, survey.training_size, survey.label_counts) == (7, 2, {"a": 2})
    assert survey.notes == [
        f"Used only the 2 training rows of the column {name!r}. Held out: 1 test, 2 validation, 2 other."
    ]


@pytest.mark.parametrize(
    ("name", "values"), [("split", "xy"), ("topic", ["train", "test"]), ("set", ["dev", "x"])]
)
def test_other_columns_are_no_split(tmp_path, name, values):
    survey = survey_of(tmp_path, name, values)
    assert (ids(survey), survey.notes) == (["1", "2"], [])


def test_the_user_names_other_columns_and_values(tmp_path):
    assert ids(survey_of(tmp_path, "use", ["fit", "check", "Fit"], split="Use", train="fit")) == ["1", "3"]
    assert ids(survey_of(tmp_path, "split", ["train", "test"], split="")) == ["1", "2"]


def test_a_table_of_test_rows_alone_is_refused(tmp_path):
    with pytest.raises(GenesError, match=r"columns\.train"):
        survey_of(tmp_path, "split", ["test", "dev"])


@pytest.mark.parametrize(
    "names",
    [
        ("test.csv", "train.csv"),
        ("test/0.csv", "train/0.csv"),
        ("a_dev.csv", "a_train.csv"),
        ("split=test/0.csv", "split=train/0.csv"),
    ],
)
def test_files_named_for_their_splits(tmp_path, names):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text,label\nx,a\n")
    assert ids(Survey([str(tmp_path)], Columns())) == ["2"]
    assert ids(Survey([str(tmp_path / names[0])], Columns())) == ["1"]
