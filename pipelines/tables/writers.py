"""Streaming writers."""

import io
import json
import math
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import IO, Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from genes_core.errors import GenesError
from pipelines.store.scratch import scratch_folder
from pipelines.tables.parts import as_text

OutputFormat = Literal["parquet", "jsonl", "xlsx"]

ROW_GROUP_ROWS = 16_384
XLSX_MAX_ROWS = 1_048_575  # under the header
XLSX_MAX_CHARACTERS = 32_767
XLSX_EXACT_INTEGERS = 10**15


def write_table(
    batches: Iterable[pa.Table], schema: pa.Schema, sink: IO[bytes], format: OutputFormat
) -> None:
    """Writes the batches as one table, and leaves `sink` open."""
    writers: dict[str, Any] = {"parquet": _write_parquet, "jsonl": _write_jsonl, "xlsx": write_xlsx}
    writers[format]((batch.select(schema.names).cast(schema) for batch in batches), schema, sink)


def _write_parquet(batches: Iterable[pa.Table], schema: pa.Schema, sink: IO[bytes]) -> None:
    with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
        for group in regroup(batches):
            writer.write_table(group)


def regroup(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Joins small batches, which make large files and slow sums."""
    waiting, rows = [], 0
    for batch in batches:
        waiting.append(batch)
        rows += len(batch)
        if rows >= ROW_GROUP_ROWS:
            yield pa.concat_tables(waiting)
            waiting, rows = [], 0
    if rows:
        yield pa.concat_tables(waiting)


def _write_jsonl(batches: Iterable[pa.Table], schema: pa.Schema, sink: IO[bytes]) -> None:
    encoder = json.JSONEncoder(ensure_ascii=False, default=str)
    floats = [field.name for field in schema if pa.types.is_floating(field.type)]
    for batch in batches:
        records = batch.to_pylist()
        for record in records:  # JSON has no NaN
            record.update({name: None for name in floats if not math.isfinite(record[name] or 0)})
        sink.write("".join(encoder.encode(record) + "\n" for record in records).encode())


def write_xlsx(
    batches: Iterable[pa.Table],
    schema: pa.Schema,
    sink: IO[bytes],
    *,
    wide: Sequence[str] = (),
    choices: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Text stays text: never a formula, a link or a number. Columns in `choices` get a drop-down list."""
    import xlsxwriter

    with scratch_folder() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        packed = io.BytesIO()  # a ZipFile that fails to write prints a traceback when it is dropped
        book = xlsxwriter.Workbook(packed, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"})
        sheet = book.add_worksheet("data")
        bold = book.add_format({"bold": True})
        # The text format keeps "=1+1" from becoming a formula when someone edits its cell.
        plain = book.add_format({"num_format": "@", "valign": "top"})
        wrapped = book.add_format({"num_format": "@", "valign": "top", "text_wrap": True})
        styles = [wrapped if name in wide else plain for name in schema.names]
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(schema.names):
            sheet.set_column(column, column, 60 if name in wide else 16)
            _write_text(sheet, 0, column, name, bold)
            if choices and name in choices:
                rule = {"validate": "list", "source": list(choices[name])}
                sheet.data_validation(1, column, XLSX_MAX_ROWS, column, rule)
        rows = (row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True))
        for number, row in enumerate(rows, start=1):
            if number > XLSX_MAX_ROWS:
                raise GenesError(f"An xlsx sheet holds {XLSX_MAX_ROWS:,} rows. Use parquet or jsonl.")
            for column, value in enumerate(row):
                _write_cell(sheet, number, column, value, styles[column])
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # drops that ZipFile while it can close
            raise error.args[0] from None  # the OSError, such as a full disk
    sink.write(packed.getbuffer())


def _write_cell(sheet: Any, row: int, column: int, value: object, style: Any) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float) and abs(value) < XLSX_EXACT_INTEGERS:
        sheet.write_number(row, column, value)
    elif isinstance(value, date) and value.year > 1900 and not getattr(value, "tzinfo", None):
        sheet.write_datetime(row, column, value)
    elif text := as_text(value):
        _write_text(sheet, row, column, text, style)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > XLSX_MAX_CHARACTERS:
        raise GenesError(
            f"Row {row} has a cell over xlsx's {XLSX_MAX_CHARACTERS:,} characters. Use parquet or jsonl."
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy this into its XML as it is
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)
