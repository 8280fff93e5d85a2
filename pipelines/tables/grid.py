"""From rows of cells to a table: titles, the header, empty rows and ragged rows. For CSV and xlsx."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from genes_core.errors import GenesError
from pipelines.tables.columns import Columns, name_key, no_column, position_name
from pipelines.tables.parts import Part, check_width, text_schema, to_batches

Line = tuple[int, list[str]]  # the number that an editor shows, and the cells
Lines = Callable[[], Iterator[Line]]


def is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def header_score(cells: Sequence[str], columns: Columns) -> tuple[int, int]:
    """The header is the first row with the most wanted names, then the most cells."""
    keys = {name_key(cell) for cell in cells} - {""}
    return sum(name_key(name) in keys for name in columns.wanted), len(keys)


def find_header(head: Sequence[Sequence[str]], columns: Columns) -> int:
    return max(range(len(head)), key=lambda index: header_score(head[index], columns))


def no_header(head: Sequence[Sequence[str]], columns: Columns) -> GenesError:
    """The first row may be data, which no message quotes. So only single, unrepeated words are shown."""
    first = next((row for row in head if len(row) > 1), head[0])
    is_data = any(cell.strip() and cell in row for cell in first for row in head if row is not first)
    names = [cell.strip() if re.fullmatch(r"[\w.-]+", cell.strip()) else "(several words)" for cell in first]
    return GenesError(
        (f"There is no column {columns.text!r}." if is_data else no_column(names, columns.text))
        + " If there is no header, the columns are called column1, column2 and so on."
    )


def grid_part(header: Sequence[str], body: Lines, *, short_rows: bool = False, advice: str = "") -> Part:
    """`short_rows` is for formats that do not store the empty cells at the end of a row."""
    check_width(len(header))
    header = [cell.strip() for cell in header]
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise GenesError(f"Column {header.index(repeated[0]) + 1} has the same name as a later one.")
    named = max((index + 1 for index, name in enumerate(header) if name), default=0)
    for _, cells in islice((line for line in body() if not is_blank(line[1])), 1):
        if is_blank(cells[len(header) :]):  # some programs end every row with a separator
            header += [""] * (len(cells) - len(header))
    width = len(header)
    check_width(width)

    def rows() -> Iterator[list[str]]:
        for number, cells in body():
            if is_blank(cells) or (width > 1 and cells == header):  # joined files repeat the header
                continue
            if len(cells) > width or (len(cells) < named and not short_rows):
                raise GenesError(f"Line {number} has {len(cells)} cells where {width} are expected.{advice}")
            yield cells + [""] * (width - len(cells))

    empty = {index for index, name in enumerate(header) if not name}
    for cells in rows():
        empty = {index for index in empty if not cells[index].strip()}
        if not empty:
            break
    kept = [index for index in range(width) if index not in empty]
    schema = text_schema(header[index] or position_name(index) for index in range(width))
    return Part(
        text_schema(schema.names[index] for index in kept),
        lambda: (batch.select(kept) for batch in to_batches(rows(), schema)),
    )
