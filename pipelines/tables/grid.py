"""From rows of cells to a table: titles, the header, empty rows and ragged rows. For CSV and xlsx."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, islice

import pyarrow as pa

from genes_core.errors import GenesError
from pipelines.tables.columns import Columns, name_key, no_column
from pipelines.tables.parts import Part, check_width, to_batches

Line = tuple[int, list[str]]  # the number that an editor shows, and the cells
HEAD_ROWS = 50  # the header is looked for in this many rows


def is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def header_score(cells: Sequence[str], names: Sequence[str | None]) -> tuple[int, int]:
    """The header is the first row with the most of these names, then the most cells."""
    keys = {name_key(cell) for cell in cells} - {""}
    return sum(name_key(name or "") in keys for name in names), len(keys)


def column_names(header: Sequence[str]) -> list[str]:
    return [cell.strip() or f"column{number}" for number, cell in enumerate(header, start=1)]


def no_header(head: Sequence[Sequence[str]], columns: Columns) -> GenesError:
    """The first row may be data, which no message quotes. So only single, unrepeated words are shown."""
    first = next((row for row in head if len(row) > 1), head[0])
    is_data = any(cell.strip() and cell in row for cell in first for row in head if row is not first)
    names = [cell.strip() if re.fullmatch(r"[\w.-]*", cell.strip()) else "(several words)" for cell in first]
    return GenesError(
        (f"There is no column {columns.text!r}." if is_data else no_column(names, columns.text))
        + " If there is no header, the columns are called column1, column2 and so on."
    )


def grid_part(header: Sequence[str], body: Callable[[], Iterator[Line]], advice: str) -> Part:
    check_width(len(header))
    header = [cell.strip() for cell in header]
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise GenesError(f"Column {header.index(repeated[0]) + 1} has the same name as a later one.")
    named = max((index + 1 for index, name in enumerate(header) if name), default=0)
    for _, cells in islice(body(), 1):
        check_width(len(cells))
        if is_blank(cells[len(header) :]):  # some programs end every row with a separator
            header += [""] * (len(cells) - len(header))
    width = len(header)

    def rows() -> Iterator[list[str]]:
        for number, cells in body():
            if not named <= len(cells) <= width:
                raise GenesError(f"Line {number} has {len(cells)} cells where {width} are expected. {advice}")
            if width == 1 or cells != header:  # joined files repeat the header
                yield cells + [""] * (width - len(cells))

    empty = {index for index, name in enumerate(header) if not name}
    for cells in rows():
        if not (empty := {index for index in empty if not cells[index].strip()}):
            break
    kept = [index not in empty for index in range(width)]
    schema = pa.schema([(name, pa.string()) for name in compress(column_names(header), kept)])
    return Part(schema, lambda: to_batches((list(compress(cells, kept)) for cells in rows()), schema))
