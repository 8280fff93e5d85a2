"""Excel workbooks."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any
from zipfile import ZipFile

from genes_core.errors import GenesError
from pipelines.tables.columns import Columns, list_names, match_column, name_key, position_name
from pipelines.tables.files import File
from pipelines.tables.grid import Line, find_header, grid_part, header_score, is_blank, no_header
from pipelines.tables.parts import HEAD_ROWS, MAX_CHARACTERS, Part, arrow_type, as_text, kind_of

MAX_PACKING = 200


def workbook_part(file: File, columns: Columns) -> Part:
    with _open(file) as book:
        heads = {sheet.title: list(islice(_lines(sheet), HEAD_ROWS)) for sheet in book.worksheets}
    heads = {title: head for title, head in heads.items() if head}
    if not heads:
        raise GenesError("The workbook is empty.")
    headers = {
        title: head[find_header([cells for _, cells in head], columns)] for title, head in heads.items()
    }
    wanted = {title: header_score(cells, columns)[0] for title, (_, cells) in headers.items()}
    title = _choose_sheet({title: _needed(cells, columns) for title, (_, cells) in headers.items()}, columns)
    number, header = headers[title]
    if not wanted[title] and columns.by_position:
        number, header = 0, [position_name(i) for i in range(max(len(cells) for _, cells in heads[title]))]
    elif not wanted[title]:
        raise no_header([cells for _, cells in heads[title]], columns)

    def body() -> Iterator[Line]:
        with _open(file) as book:
            yield from (line for line in _lines(book[title]) if line[0] > number)

    kinds: dict[int, set[type]] = defaultdict(set)
    with _open(file) as book:
        for at, values in _rows(book[title]):
            if at > number and _texts(values) != header:
                for index, value in enumerate(values):
                    kinds[index].add(kind_of(value))
    names = [cell.strip() or position_name(index) for index, cell in enumerate(header)]
    part = grid_part(header, body, short_rows=True, advice=" Give every column a name.")
    return replace(part, types={name: arrow_type(kinds[index]) for index, name in enumerate(names)})


def _needed(header: list[str], columns: Columns) -> int:
    keys = set(map(name_key, header))
    return sum(name_key(name) in keys for name in (columns.text, columns.label, columns.id) if name)


def _choose_sheet(wanted: dict[str, int], columns: Columns) -> str:
    """`wanted` has the number of wanted columns in each sheet."""
    if columns.sheet is not None:
        if title := match_column(list(wanted), columns.sheet):
            return title
        raise GenesError(
            f"There is no sheet {columns.sheet!r}. Those with data are: {list_names([*wanted])}."
        )
    best = [title for title, count in wanted.items() if count == max(wanted.values())]
    if len(best) > 1 and (wanted[best[0]] or columns.by_position):
        raise GenesError(
            f"The sheets {list_names(best)} all have these columns. Pick one with columns.sheet."
        )
    return best[0]


@contextmanager
def _open(file: File) -> Iterator[Any]:
    from openpyxl import load_workbook

    with file.open() as stream:
        with ZipFile(stream) as archive:  # its texts are held whole
            packed, unpacked = (
                sum(getattr(e, size) for e in archive.infolist()) for size in ("compress_size", "file_size")
            )
        if unpacked > max(MAX_CHARACTERS, MAX_PACKING * packed):
            raise GenesError(f"It unpacks past the limit of {MAX_PACKING} times its size. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = load_workbook(stream, read_only=True, data_only=True)
        with closing(book):
            yield book


def _rows(sheet: Any) -> Iterator[tuple[int, Sequence[object]]]:
    sheet.reset_dimensions()  # some programs state too small a size, which would cut rows off
    return enumerate(sheet.iter_rows(values_only=True), start=1)


def _texts(values: Sequence[object]) -> list[str]:
    from openpyxl.utils.escape import unescape

    cells = [unescape(as_text(value) or "") for value in values]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _lines(sheet: Any) -> Iterator[Line]:
    return ((number, cells) for number, values in _rows(sheet) if not is_blank(cells := _texts(values)))
