import json

import pytest

from genes_core import GenesError, Pair
from pipelines.evaluate.pairs import load_pairs
from pipelines.tables import Columns
from tests.support.sample_run import write_run


def write(tmp_path, content, name="pairs.csv"):
    (tmp_path / name).write_text(content)
    return str(tmp_path / name)


def test_a_run_folder_gives_its_candidates(tmp_path):
    results = [
        Pair("Fine.", "Awful.", "rude", id="a", source_label="normal", p_target=0.9),
        Pair(
            "Fine.",
            "Okay.",
            "rude",
            id="a",
            variant=1,
            source_label="normal",
            status="not_flipped",
            p_target=0.1,
        ),
        Pair("", "", "", id="b", status="skipped", reason="no words"),
    ]
    write_run(tmp_path, results)
    assert load_pairs(str(tmp_path), kept_only=False) == results
    assert load_pairs(str(tmp_path), kept_only=True) == results[:1]


def test_headers_in_any_case_and_a_strangers_status_column(tmp_path):
    path = write(tmp_path, "Source Text,TEXT,Label,status,p_target\nNA,007,1,approved,0.5\nb,c,0,kept,\n")
    assert load_pairs(path, kept_only=True) == [Pair("NA", "007", "1", p_target=0.5), Pair("b", "c", "0")]


def test_the_training_tables_threshold_and_split_do_not_apply(tmp_path):
    path = write(tmp_path, "source_text,text,label\na,b,1\nc,d,0\n")
    for columns in (Columns(label="stars", threshold=4), Columns(split="purpose", train="fit")):
        assert [pair.label for pair in load_pairs(path, True, columns)] == ["1", "0"]


def test_labels_stored_as_numbers_become_text(tmp_path):
    record = {"source_text": "a", "source_label": 0, "text": "b", "label": 1}
    (pair,) = load_pairs(write(tmp_path, json.dumps(record), "pairs.jsonl"), kept_only=False)
    assert (pair.source_label, pair.label) == ("0", "1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\na,rude\n", "no column 'source_text'. The columns are: text, label"),
        ("source_text,text,label\na,b,rude\nc,d,\n", "Row 2 has no label"),
        ("source_text,text,label\n ,b,rude\n", "Row 1 has no source_text"),
        ("source_text,text,label,p_target\na,b,rude,high\n", "p_target must hold numbers"),
    ],
)
def test_bad_tables_are_refused(tmp_path, content, message):
    with pytest.raises(GenesError, match=message):
        load_pairs(write(tmp_path, content), kept_only=False)
