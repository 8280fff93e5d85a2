"""An export checks the input against the run's fingerprint. Those here were made by release 4fcd81e."""

from datetime import datetime

import pytest

from pipelines.tables import Columns
from pipelines.tables.survey import Survey
from tests.pipelines.tables.test_tables_formats import HEADER, save, workbook

INPUTS = {
    "numbers.csv": "text,label,n\nx,0,1\ny,1.0,\nz,-1,3\n",
    "typed.xlsx": workbook(a=[["text", "label", "day"], ["x", 0, datetime(2024, 3, 1)], ["y", 1]]),
    "lists.jsonl": '{"text": "x", "label": ["a"], "n": 1}\n{"text": "y", "label": ["b"], "n": 2.5}\n',
    "lang=en/part.csv": "text,label\nx,a\n",
    "phrase.tsv": 'text\tlabel\n"Best film ever"\ta\n',
    "mixed.csv": "text,label\nA lovely café by the sea,a\n".encode() + b"th\xe9 soup,b\n",
    "sheets.xlsx": workbook(a=[HEADER, [1, "x", "a"]], b=[HEADER[1:], ["y", "b"]]),
    "tests.csv": "text,label,split\nx,a,test\n",
}
FINGERPRINTS = {
    "numbers.csv": "6e3aa1af6e0dcf71befc0bf642972fc3",
    "typed.xlsx": "c60e00a54044d9b8ef051050a3bdcab2",
    "lists.jsonl": "675dbefba3b69c96e1ef5f4f3959d24d",
    "lang=en/part.csv": "3c19e405d851e44da1b64f6f1b6dac24",
    "phrase.tsv": "287cfbf21c564c778e6e12ba52cad803",
    "mixed.csv": "2889fc053d2ed9db050256acb278154c",
    "sheets.xlsx": "01531ab81ae8cd1a75979c0622a5d177",
    "tests.csv": "5852043991524ce4a7cbd8aa8814651a",
}


@pytest.mark.parametrize("name", INPUTS)
def test_an_unchanged_input_is_still_the_same_input(tmp_path, name):
    save(tmp_path, name, INPUTS[name])
    assert Survey.again([str(tmp_path)], Columns(), FINGERPRINTS[name]).fingerprint == FINGERPRINTS[name]


def test_a_changed_input_is_not(tmp_path):
    path = save(tmp_path, "a.csv", INPUTS["numbers.csv"].replace("3", "4"))
    assert (
        Survey.again([path], Columns(), FINGERPRINTS["numbers.csv"]).fingerprint not in FINGERPRINTS.values()
    )
