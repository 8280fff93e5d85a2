"""Scores, votes, several labels a row and Hugging Face datasets: from cells to labels, and back."""

import json

import datasets
import pandas as pd
import pyarrow as pa
import pytest

from genes_core import GenesError, Settings
from pipelines.run.augmented import AugmentedSet
from pipelines.tables import Columns
from pipelines.tables.survey import Survey
from tests.pipelines.tables.test_tables_formats import save, workbook


def labels(survey):
    return [row.label for row in survey.rows()]


def with_twin(survey, label, changes=None):
    """The first row and a twin of it."""
    twin = {
        "id": ["1"],
        "variant": [0],
        "text": ["new"],
        "label": [label],
        "relabelled": [json.dumps(changes)],
    }
    return pa.concat_tables(AugmentedSet(survey).batches([pa.table(twin)]))[:2]


@pytest.fixture(params=["csv", "jsonl", "parquet", "xlsx"])
def survey_of(request, tmp_path):
    def survey(cells, **columns):
        frame = pd.DataFrame(cells).assign(text="hi")
        rows = [[str(c) if isinstance(c, list) else c for c in row] for row in frame.to_numpy().tolist()]
        content = {
            "csv": lambda: frame.to_csv(index=False),
            "jsonl": lambda: frame.to_json(orient="records", lines=True),
            "parquet": frame.to_parquet,
            "xlsx": lambda: workbook(
                a=[list(frame), *([c if c == c else None for c in row] for row in rows)]
            ),
        }[request.param]()
        columns = Columns(label=",".join(cells), **columns)
        return Survey([save(tmp_path, f"a.{request.param}", content)], columns)

    return survey


def test_scores_are_cut_at_a_threshold_and_stay_in_the_originals(survey_of):
    scores = {"isHate": [0.25, 0.5, 1, None, -1]}
    survey = survey_of(scores)
    assert labels(survey) == ["0", "1", "1", "", ""]
    assert with_twin(survey, "1")["isHate"].to_pylist() == [0.25, 1.0]
    assert survey.named(Settings()).prompt.names == {"0": "not hate", "1": "hate"}
    assert labels(survey_of(scores, threshold=0.75)) == ["0", "0", "1", "", ""]

    survey = survey_of({"label": [2, 5, 1]}, threshold=4)
    assert labels(survey) == ["0", "1", "0"]
    assert with_twin(survey, "1")["label"].to_pylist() == [2, 5]
    assert survey.named(Settings()) == Settings()


def test_many_scores_and_decimal_commas(tmp_path):
    path = save(tmp_path, "a.csv", "text;label\n" + "".join(f"hi;0,{n:04d}\n" for n in range(0, 10_000, 5)))
    assert Survey([path], Columns()).label_counts == {"0": 1000, "1": 1000}


@pytest.mark.parametrize("scale", [1, 0.25], ids=["counts", "shares"])
def test_the_most_votes_win(survey_of, scale):
    votes = (pd.DataFrame({"rude": [3, 2, 0], "spam": [1, 2, 0], "fine": [0, 0, 4]}) * scale).to_dict("list")
    survey = survey_of(votes)
    assert labels(survey) == ["rude", "", "fine"]
    assert with_twin(survey, "fine").select(list(votes)).to_pylist()[1] == {"rude": 0, "spam": 0, "fine": 1}
    assert labels(survey_of(votes, threshold=0.8)) == ["", "", "fine"]


def test_one_column_is_flipped_and_the_others_are_held_or_relabelled(survey_of):
    flags = {"rude": [1, 0], "insult": [1, 0], "spam": [0.75, 0], "sad": [0, 1]}
    survey = survey_of(flags)
    assert labels(survey) == ["rude", "not rude"]
    assert labels(survey_of(flags, flip="not sad")) == ["not sad", "sad"]

    def twin(changes):
        return list(with_twin(survey, "not rude", changes).select(list(flags)).to_pylist()[1].values())

    assert twin({"insult": False, "spam": True, "sad": True}) == [0, 0, 0.75, 1]
    assert twin({}) == [0, 1, 0.75, 0]
    assert twin(None) == [0, None, None, None]


def test_lists(survey_of):
    tags = {"tags": [["spam", "rude", "insult"], [], ["Rude"]]}
    with pytest.raises(GenesError, match="are: insult, rude, spam"):
        survey_of(tags, flip="sad")
    assert labels(survey_of(tags)) == ["rude", "not rude", "rude"]
    assert labels(survey_of(tags, flip="spam")) == ["spam", "not spam", "not spam"]
    survey = survey_of(tags, flip="not rude")
    assert labels(survey) == ["rude", "not rude", "rude"]
    assert with_twin(survey, "not rude", {"insult": False})["tags"].to_pylist() == [tags["tags"][0], ["spam"]]


def test_a_stray_word_among_scores_is_refused_unquoted(tmp_path):
    scores = "text,label\nhi,0.2\nhi,0.9\nhi,#N/A\n"
    assert labels(Survey([save(tmp_path, "a.csv", scores)], Columns())) == ["0", "1", ""]
    with pytest.raises(GenesError, match=r"^Row 4 has no number in the column 'label'\.$"):
        Survey([save(tmp_path, "a.csv", scores + "hi,private\n")], Columns())


@pytest.fixture
def splits():
    names = datasets.ClassLabel(names=["normal", "rude"])
    features = {"text": datasets.Value("string"), "label": names, "tags": datasets.List(names)}
    rows = {"text": ["x", "y"], "label": [0, 1], "tags": [[0, 1], []]}
    one = datasets.Dataset.from_dict(rows, datasets.Features(features))
    return datasets.DatasetDict(train=one, unsupervised=one, test=one)


def test_a_saved_dataset_keeps_its_splits_and_names(splits, tmp_path):
    splits.save_to_disk(tmp_path)
    datasets.load_from_disk(tmp_path).map(lambda row: row)  # leaves its caches beside the data
    survey = Survey([str(tmp_path)], Columns())
    assert survey.split_sizes == {"train": 2, "test": 2, "other": 2}
    assert survey.named(Settings()).label_map == {"0": "normal", "1": "rude"}

    survey = Survey([str(tmp_path / "train")], Columns(label="tags", flip="rude"))
    augmented = datasets.Dataset(with_twin(survey, "not rude", {}))
    assert (list(augmented["tags"]), augmented.features["tags"].feature.names) == (
        [[0, 1], [0]],
        ["normal", "rude"],
    )


def test_a_dataset_by_name(splits, tmp_path, monkeypatch):
    """The package loads a repository on disk in place of the hub's."""
    for name in ("train", "test"):
        splits[name].to_parquet(tmp_path / "owner" / "comments" / f"{name}.parquet")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    survey = Survey(["hf://datasets/owner/comments"], Columns())
    assert (survey.split_sizes, survey.source.labels.names["1"]) == ({"train": 2, "test": 2}, "rude")
    assert Survey(survey.paths, Columns()).fingerprint == survey.fingerprint
    with pytest.raises(GenesError, match="write hf://datasets/owner/other"):
        Survey(["owner/other"], Columns())
