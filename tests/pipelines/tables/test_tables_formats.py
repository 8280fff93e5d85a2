"""Every way of saving one table gives the same rows."""

import csv
import errno
import gzip
import io
import json
from datetime import datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core import GenesError, Row
from pipelines.tables import Columns, open_table, write_table, writers
from tests.support.awkward_texts import AWKWARD

HEADER = ["id", "text", "label"]
CELLS = [
    ["007", "NA", "normal"],
    ["a2", 'A naïve “café”, isn\'t it; he said "no" | twice', "rude"],
    ["a3", "Two\nlines for €5", "normal"],
]
ROWS = [Row(*cells) for cells in CELLS]
RECORDS = [dict(zip(HEADER, cells, strict=True)) for cells in CELLS]


def separated(rows=(HEADER, *CELLS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, sink = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(sink)
    return sink.getvalue()


def parquet(table):
    sink = io.BytesIO()
    pq.write_table(table, sink)
    return sink.getvalue()


def save(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def rows_of(path, **columns):
    return list(open_table([path], Columns(**columns)).rows())


JSON_LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
FORMS = {
    "comma.csv": separated(),
    "semicolon.csv": separated(delimiter=";"),
    "pipe.csv": separated(delimiter="|"),
    "tab.tsv": separated(delimiter="\t"),
    "quoted.csv": separated(quoting=csv.QUOTE_ALL, delimiter=";"),
    "no-extension": separated(),
    "UPPER.CSV": separated(),
    "crlf.csv": separated(lineterminator="\r\n"),
    "bom.csv": separated().encode("utf-8-sig"),
    "windows.csv": separated().encode("cp1252"),
    "excel-unicode.txt": separated(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "packed.csv.gz": gzip.compress(separated().encode()),
    "title.csv": 'Export of "text, label" pairs\nMade; on Monday\n\n' + separated(),
    "sep-line.csv": "sep=;\n" + separated(delimiter=";"),
    "empty-rows.csv": separated([[], HEADER, CELLS[0], ["", "", ""], [], *CELLS[1:], [" "]]),
    "header-case.csv": separated([["ID", " Text ", "LABEL "], *CELLS]),
    "trailing-separator.csv": separated([HEADER, *([*cells, ""] for cells in CELLS)]),
    "empty-column.csv": separated([["", *cells] for cells in (HEADER, *CELLS)]),
    "label-case.csv": separated([HEADER, *CELLS[:2], [*CELLS[2][:2], " Normal "]]),
    "joined.csv": separated([HEADER, CELLS[0], HEADER, *CELLS[1:]]),
    "lines.jsonl": JSON_LINES + "\n",
    "lines.jsonl.gz": gzip.compress(JSON_LINES.encode("utf-8-sig")),
    "lines.json": JSON_LINES,
    "key-case.jsonl": JSON_LINES.replace('"text"', '"Text"', 1),
    "list.json": json.dumps(RECORDS, indent=2),
    "utf16.json": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
    "wrapped.json": json.dumps({"version": 2, "data": RECORDS}),
    "keyed.json": json.dumps({id: {"text": text, "label": label} for id, text, label in CELLS}),
    "columns.json": json.dumps(pa.Table.from_pylist(RECORDS).to_pydict()),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
    "plain.parquet": parquet(pa.Table.from_pylist(RECORDS)),
    "categories.parquet": pd.DataFrame(RECORDS).astype({"label": "category"}).to_parquet(),
    "plain.xlsx": workbook(data=[HEADER, *CELLS]),
    "offset.xlsx": workbook(
        notes=[["Read me"]], data=[["Title"], [], *([None, *cells] for cells in (HEADER, *CELLS))]
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_rows(tmp_path, name):
    source = open_table([save(tmp_path, name, FORMS[name])], Columns())
    assert list(source.rows()) == ROWS
    assert [name.lower() for name in source.schema.names] == HEADER


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_large_file_with_line_breaks_and_a_late_accent(tmp_path, encoding):
    texts = [f"line one of {n}\nand line two, which is a good deal longer" for n in range(22_000)] + ["naïve"]
    content = separated([["text", "label"], *([text, "a"] for text in texts)]).encode(encoding)
    assert len(content) > 2**20
    rows = rows_of(save(tmp_path, "big.csv", content))
    assert [row.text for row in rows] == texts
    assert rows[-1].id == "22001"


def test_a_windows_row_in_a_utf8_file_garbles_neither(tmp_path):
    content = "text,label\nA “naïve” café,a\n".encode() + "thé “soup”,b\n".encode("cp1252")
    assert [row.text for row in rows_of(save(tmp_path, "a.csv", content))] == ["A “naïve” café", "thé “soup”"]


def test_pandas_json_with_its_texts_far_down(tmp_path):
    frame = pd.DataFrame({"id": range(11_000), "label": 1, "text": "hi"})
    assert rows_of(save(tmp_path, "a.json", frame.to_json()))[-1] == Row("10999", "hi", "1")


@pytest.mark.parametrize(
    ("labels", "read"),
    [
        (["0", "1", "-1"], ["0", "1", ""]),
        (["good", "bad", "-1.0"], ["good", "bad", ""]),
        (["-1", "1"], ["-1", "1"]),
        (["-2", "-1", "0", "1"], ["-2", "-1", "0", "1"]),
        ([["good"], ["Good"], ["good"], []], ["good", "good", "good", ""]),
    ],
)
def test_minus_one_and_lists_of_one(tmp_path, labels, read):
    frame = pd.DataFrame({"text": "hi", "label": labels})
    forms = {"csv": frame.to_csv(index=False), "json": frame.to_json(), "parquet": frame.to_parquet()}
    for suffix, content in forms.items():
        assert [row.label for row in rows_of(save(tmp_path, f"a.{suffix}", content))] == read


@pytest.mark.parametrize(
    ("stored", "read"),
    [([0, 1], ["0", "1"]), ([0.0, 1.0, None], ["0", "1", ""]), ([False, True], ["false", "true"])],
)
def test_typed_labels_and_ids_become_text(tmp_path, stored, read):
    records = [{"id": 2**60 + n, "text": 5, "label": label} for n, label in enumerate(stored)]
    expected = [Row(str(2**60 + n), "5", label) for n, label in enumerate(read)]
    assert rows_of(save(tmp_path, "a.parquet", parquet(pa.Table.from_pylist(records)))) == expected
    assert rows_of(save(tmp_path, "a.json", json.dumps(records))) == expected


def test_labels_get_their_commonest_spelling(tmp_path):
    labels = ["RUDE", "rude", " rude", "rude", "1.0", "1", "True", ""]
    rows = rows_of(save(tmp_path, "a.csv", "text,label\n" + "".join(f"hi,{label}\n" for label in labels)))
    assert [row.label for row in rows] == ["rude"] * 4 + ["1"] * 3 + [""]


def test_json_keeps_types_and_late_keys(tmp_path):
    records = [
        {"text": "cut \ud83d", "n": 1, "mixed": 1},
        {"text": "b", "n": 2.5, "mixed": "x", "tags": ["é"]},
    ]
    table = open_table([save(tmp_path, "a.jsonl", "\n".join(map(json.dumps, records)))], Columns(label=None))
    assert table.read().to_pydict() == {
        "text": ["cut \ufffd", "b"],
        "n": [1.0, 2.5],
        "mixed": ["1", "x"],
        "tags": [None, '["é"]'],
    }


@pytest.mark.parametrize(
    "texts",
    [
        ['"Great" film', '"Never closed'],
        ['"Opens here', "plain", 'closes here"'],
        ['"Best film ever"', "plain"],
    ],
)
def test_unquoted_tsv_keeps_its_quotation_marks(tmp_path, texts):
    rows = rows_of(save(tmp_path, "a.tsv", "text\tlabel\n" + "".join(f"{text}\ta\n" for text in texts)))
    assert [row.text for row in rows] == texts


@pytest.mark.parametrize(
    "content", ['"text"\t"label"\n"yes, no"\t"a"\n"b"\t"a"', 'text\tlabel\n"yes, no"\ta\nb\ta']
)
def test_tsv_quoted_by_r_or_excel(tmp_path, content):
    assert [row.text for row in rows_of(save(tmp_path, "a.tsv", content))] == ["yes, no", "b"]


@pytest.mark.parametrize("lines", [["soup", "call, text, or email me"], ["call, text, or email me", "soup"]])
def test_a_sentence_is_no_header(tmp_path, lines):
    assert [row.text for row in rows_of(save(tmp_path, "a.txt", "\n".join(lines)), label="file")] == lines


def test_spaces_after_separators(tmp_path):
    assert rows_of(save(tmp_path, "a.csv", 'id, text, label\n1, "a, b", c\n')) == [Row("1", "a, b", "c")]


def test_one_column_keeps_its_commas(tmp_path):
    rows = rows_of(save(tmp_path, "a.csv", 'text\nwell, yes\n"no, not"\n'), label=None)
    assert [row.text for row in rows] == ["well, yes", "no, not"]


def test_plain_lines_take_labels_from_file_names(tmp_path):
    save(tmp_path, "normal.txt", 'Yes, "please"\r\n\r\ntext\r\n')
    save(tmp_path, "rude.txt", "No, you fool")
    assert rows_of(str(tmp_path), label="file") == [
        Row("1", 'Yes, "please"', "normal"),
        Row("2", "text", "normal"),
        Row("3", "No, you fool", "rude"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.0", "well, no\tx\nyes\ty\n"),
        ("a.csv", '"well, no",x\nyes,y\n'),
        ("a.xlsx", workbook(a=[["well, no", "x"], ["yes", "y"]])),
    ],
    ids=["tabs", "commas", "xlsx"],
)
def test_columns_by_position(tmp_path, name, content):
    rows = rows_of(save(tmp_path, name, content), text="column1", label="column2")
    assert rows == [Row("1", "well, no", "x"), Row("2", "yes", "y")]


def test_options_settle_what_cannot_be_guessed(tmp_path):
    path = save(tmp_path, "a.dat", 'text~label\n"Привет~a\n'.encode("cp1251"))
    assert rows_of(path, encoding="cp1251", separator="~", quoted=False) == [Row("1", '"Привет', "a")]
    path = save(tmp_path, "a.xlsx", workbook(one=[HEADER, CELLS[0]], two=[HEADER, CELLS[1]]))
    assert rows_of(path, sheet="Two") == ROWS[1:2]


SECRET = "a private comment that no message may quote"
HUGE = b"a" * 10_200_000
REFUSALS = {
    "no-label.csv": ("id,text,kind\n1,a,b\n", "no column 'label'. The columns are: id, text, kind."),
    "no-text.csv": ("Title\nbody;kind\na;b\n", "The columns are: body, kind."),
    "no-text.json": ('[{"body": "a", "label": 1}]', "The columns are: body, label."),
    "no-header.tsv": (f"{SECRET}\ta\n", "column1, column2"),
    "no-header.csv": ("so private,pos\nbad soup,neg\n", "column1, column2"),
    "no-header.xlsx": (workbook(a=[["private", "pos"], ["fine", "pos"]]), "column1, column2"),
    "sheet-without-id.xlsx": (workbook(a=[HEADER, *CELLS], b=[HEADER[1:], ["x", "y"]]), "columns.sheet"),
    "deep.json": ("[" * 50_000 + "]" * 50_000, "100 levels"),
    "deep.jsonl": ("[" * 50_000 + "]" * 50_000, "100 levels"),
    "deep-cell.jsonl": (
        '{"text": "private", "label": "pos", "x": ' + "[" * 100 + "]" * 100 + "}",
        "100 levels",
    ),
    "long.csv.gz": (gzip.compress(b"text,label\n" + HUGE, 1), "Line 2 is over the limit"),
    "long.jsonl.gz": (gzip.compress(HUGE, 1), "Line 1 is over the limit"),
    "long.json.gz": (gzip.compress(b'[{"text": "' + HUGE, 1), "over the limit"),
    "long.parquet": (parquet(pa.table({"text": [HUGE.decode()], "label": [1]})), "over the limit"),
    "wide.csv": ("text,label" + "," * 20_000 + "\na,b\n", "16,384 columns"),
    "long-row.csv": (f'text,label\n"a\nb",c\n{SECRET}, more,d\n', "Line 4 has 3 cells"),
    "short-row.csv": (f"id,text,label\n1,a,b\n{SECRET},c\n", "Line 3 has 2 cells"),
    "open-quote.csv": (f'text,label\na,b\n"{SECRET},c\nd,e\n', "Line 3 has a quotation mark"),
    "same-name.csv": ("text,label,text\na,b,c\n", "same name"),
    "two-cases.csv": ("Text,TEXT,label\na,b,c\n", "exact name"),
    "same-id.csv": ("id,text,label\n7,a,b\n8,a,b\n7,a,b\n", "Rows 1 and 3 both have the id '7'"),
    "no-id.csv": ("id,text,label\n7,a,b\n,a,b\n", "Row 2 has no id"),
    "texts-as-labels.csv": ("text,label\n" + "".join(f"a,{n}\n" for n in range(1001)), "--label-column"),
    "empty.csv": ("\n", "empty"),
    "nothing.xlsx": ("", "empty"),
    "binary.csv": (bytes(range(256)), "columns.encoding"),
    "cyrillic.csv": (
        ("text,label\n" + "Привет, как дела сегодня,a\n" * 50).encode("cp1251"),
        "columns.encoding",
    ),
    "broken.jsonl": (f'{{"text": "a", "label": 1}}\n{{"text": "{SECRET}\n', "Line 2 is not valid JSON"),
    "broken.json": (f'[{{"text": "{SECRET}", }}]', "not strict JSON"),
    "strings.json": (json.dumps([SECRET]), "Record 1 is not a JSON object"),
    "splits.json": (json.dumps({"train": RECORDS, "test": RECORDS}), "several lists"),
    "uneven.json": ('{"text": ["a", "b"], "label": [1]}', "different lengths"),
    "two-sheets.xlsx": (workbook(a=[HEADER, *CELLS], b=[HEADER, *CELLS]), "columns.sheet"),
    "cut.xlsx": (FORMS["plain.xlsx"][:500], "Cannot read"),
    "cut.parquet": (FORMS["plain.parquet"][:-20], "Cannot read"),
    "cut.csv.gz": (FORMS["packed.csv.gz"][:-20], "Cannot read"),
    "old.xls": (b"\xd0\xcf", "Save the table as"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_bad_files_get_one_line_without_text(tmp_path, name):
    content, expected = REFUSALS[name]
    with pytest.raises(GenesError) as refusal:
        rows_of(save(tmp_path, name, content))
    message = str(refusal.value)
    assert expected in message
    assert "\n" not in message
    assert "private" not in message


def written(table, format):
    sink = io.BytesIO()
    write_table([table.slice(0, 1), table.slice(1)], table.schema, sink, format)
    return sink.getvalue()


@pytest.mark.parametrize("format", ["parquet", "jsonl", "xlsx"])
def test_awkward_texts_survive_writing_and_reading(tmp_path, format):
    table = pa.table({"id": list(AWKWARD), "text": list(AWKWARD.values())})
    assert (
        open_table([save(tmp_path, f"a.{format}", written(table, format))], Columns(label=None)).read()
        == table
    )


def test_xlsx_cells_have_the_right_types():
    record = {"formula": "=1+1", "link": "https://example.com", "id": "007", "big": 2**60, "n": 3, "ok": True}
    cells = openpyxl.load_workbook(io.BytesIO(written(pa.Table.from_pylist([record]), "xlsx"))).active[2]
    assert [cell.value for cell in cells] == ["=1+1", "https://example.com", "007", str(2**60), 3, True]
    assert [cell.data_type for cell in cells] == list("ssssnb")
    assert not any(cell.hyperlink for cell in cells)


def test_xlsx_refuses_what_it_would_cut(monkeypatch):
    with pytest.raises(GenesError, match="32,767 characters"):
        written(pa.table({"text": ["a" * 40_000]}), "xlsx")
    monkeypatch.setattr(writers, "XLSX_MAX_ROWS", 2)
    with pytest.raises(GenesError, match="holds 2 rows"):
        written(pa.table({"text": list("abc")}), "xlsx")


def test_xlsx_takes_bytes_and_dates():
    table = pa.table({"image": [b"\xff\x00"], "day": [datetime(2024, 3, 1, 12)]})
    cells = openpyxl.load_workbook(io.BytesIO(written(table, "xlsx"))).active[2]
    assert cells[0].value.startswith("\\xff")
    assert cells[1].value == datetime(2024, 3, 1, 12)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_is_a_plain_error_in_xlsx(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("xlsxwriter.packager.Packager._create_package", full)
    with pytest.raises(OSError, match="No space"):
        written(pa.table({"text": ["a"]}), "xlsx")


def test_jsonl_has_no_nan():
    assert written(pa.table({"score": [float("nan"), 0.5]}), "jsonl") == b'{"score": null}\n{"score": 0.5}\n'


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    texts=st.lists(
        st.text(st.sampled_from(",;|\t\"'\r\n\\ \0") | st.characters(codec="utf-8")), min_size=1, max_size=6
    ),
    separator=st.sampled_from(",;|\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_survives_any_dialect(tmp_path_factory, texts, separator, encoding):
    cells = [[str(number), text, "a"] for number, text in enumerate(texts)]
    content = separated([HEADER, *cells], delimiter=separator, lineterminator="\r\n").encode(encoding)
    assert rows_of(save(tmp_path_factory.getbasetemp(), "any.csv", content)) == [Row(*row) for row in cells]
