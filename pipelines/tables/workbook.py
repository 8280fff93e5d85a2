"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice, zip_longest
from typing import Any
from zipfile import ZipFile

from genes_core.errors import GenesError
from pipelines.tables.columns import Columns, list_names, match_column
from pipelines.tables.files import File
from pipelines.tables.grid import HEAD_ROWS, column_names, grid_part, header_score, is_blank, no_header
from pipelines.tables.parts import MAX_CHARACTERS, Part, arrow_type, as_text, kind_of

MAX_PACKING = 200


def workbook_part(file: File, columns: Columns) -> Part:
    """Holds the sheet whole, since it is slow to parse. Its cells are given as text."""
    from openpyxl import load_workbook

    with file.open() as stream, warnings.catch_warnings(action="ignore"):  # of styles, which are not read
        sizes = [(entry.compress_size, entry.file_size) for entry in ZipFile(stream).infolist()]
        if any(unpacked > max(MAX_CHARACTERS, MAX_PACKING * packed) for packed, unpacked in sizes):
            raise GenesError(f"It unpacks past the limit of {MAX_PACKING} times its size. Save it as CSV.")
        with closing(load_workbook(stream, read_only=True, data_only=True)) as book:
            rows = list(_rows(book[_choose_sheet(book, columns)]))
    head = [cells for _, cells, _ in rows[:HEAD_ROWS]]
    header = max(head, key=lambda cells: header_score(cells, columns.wanted))
    if header_score(header, columns.wanted)[0]:
        rows = rows[head.index(header) + 1 :]
    elif columns.by_position:
        header = column_names([""] * max(map(len, head)))
    else:
        raise no_header(head, columns)
    lines = [(number, cells + [""] * (len(header) - len(cells))) for number, cells, _ in rows]
    part = grid_part(header, lambda: iter(lines), "Give every column a name.")
    kinds = zip_longest(*{kinds for _, cells, kinds in rows if cells != header}, fillvalue=type(None))
    types = {name: arrow_type(set(found)) for name, found in zip(column_names(header), kinds, strict=False)}
    return Part(part.schema, list(part.batches()).__iter__, types=types)


def _choose_sheet(book: Any, columns: Columns) -> str:
    needed = (columns.text, columns.label, columns.id)
    heads = {sheet.title: [row[1] for row in islice(_rows(sheet), HEAD_ROWS)] for sheet in book.worksheets}
    found = {name: max(header_score(row, needed)[0] for row in head) for name, head in heads.items() if head}
    if not found:
        raise GenesError("The workbook is empty.")
    if columns.sheet is not None:
        if title := match_column(list(found), columns.sheet):
            return title
        raise GenesError(f"There is no sheet {columns.sheet!r}. Those with data are: {list_names([*found])}.")
    best = [title for title, count in found.items() if count == max(found.values())]
    if len(best) > 1 and (found[best[0]] or columns.by_position):
        raise GenesError(f"The sheets {list_names(best)} all have these columns. Set columns.sheet.")
    return best[0]


def _rows(sheet: Any) -> Iterator[tuple[int, list[str], tuple[type, ...]]]:
    """The number, cells and cells' types of each row that is not empty."""
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs state too small a size, which would cut rows off
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = [unescape(as_text(value) or "") for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if not is_blank(cells):
            yield number, cells, tuple(map(kind_of, values[: len(cells)]))
