"""Text files: cells between separators, or one text a line."""

import csv
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from genes_core.errors import GenesError
from pipelines.tables.columns import Columns
from pipelines.tables.files import File
from pipelines.tables.grid import HEAD_ROWS, Line, column_names, grid_part, header_score, is_blank, no_header
from pipelines.tables.parts import MAX_CHARACTERS, Part, to_batches

SEPARATORS = "\x1f\t,;|"  # the first is for a file of one column, whose commas are text
HEAD_CHARACTERS = 4000
FILE_COLUMN = "file"
ADVICE = "Quote any text that holds the separator, or set columns.separator."


def text_part(file: File, columns: Columns, format: str) -> Part:
    def filled() -> Iterator[tuple[int, str]]:
        return ((at, line.rstrip("\r\n")) for at, line in enumerate(file.lines()) if line.strip())

    head = {at: line[:HEAD_CHARACTERS] for at, line in islice(filled(), HEAD_ROWS)}
    if not head:
        raise GenesError("The file is empty.")
    if "\0" in head[min(head)]:
        raise GenesError("This is not text in a known encoding. Set columns.format or columns.encoding.")
    csv.field_size_limit(MAX_CHARACTERS)
    split = partial(csv.reader, skipinitialspace=True)
    separators = columns.separator or SEPARATORS
    # Each line is split alone: a title may hold other separators, or half of a quotation.
    scores = {
        (at, separator): header_score(next(split([line], delimiter=separator)), columns.wanted)
        for at, line in head.items()
        for separator in separators
    }
    (at, separator), (wanted, width) = max(scores.items(), key=lambda item: item[1])
    # Among plain lines, a sentence may hold the word "text" between commas.
    is_table = format == "csv" or wanted > 1 or (width > 1 and separator == "\t")
    is_first = at == min(head) and (width == 1 or columns.label != FILE_COLUMN)
    if format != "lines" and wanted and (is_table or is_first):
        padded = width > 1 and all(cell.startswith(" ") for cell in head[at].split(separator)[1:])
        lines = _layout(file, columns, at, delimiter=separator, skipinitialspace=padded)
        return grid_part(next(lines())[1], lambda: islice(lines(), 1, None), ADVICE)

    rows = {separator: list(split(head.values(), delimiter=separator)) for separator in separators}
    separator = max(rows, key=lambda separator: _rows_alike(rows[separator]))
    if format != "lines" and columns.by_position:
        lines = _layout(file, columns, 0, delimiter=separator)
        part = grid_part(column_names([""] * len(next(lines())[1])), lines, ADVICE)
    elif format == "lines" or (format == "auto" and not all("\t" in line for line in head.values())):
        schema = pa.schema({columns.text: pa.string()})
        part = Part(schema, lambda: to_batches(([line] for _, line in filled()), schema))
    else:
        raise no_header(rows[separator], columns)
    # Files with no header often hold one label each, as `rude.txt` does, so their name is a column.
    name = file.name[: -len(file.suffix)] if file.suffix in (".txt", ".csv", ".tsv") else file.name
    return Part(
        part.schema.append(pa.field(FILE_COLUMN, pa.string())),
        lambda: (batch.append_column(FILE_COLUMN, pa.repeat(name, len(batch))) for batch in part.batches()),
    )


def _rows_alike(rows: list[list[str]]) -> int:
    """The right separator cuts most rows into the same number of cells."""
    count = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    return count if count > len(rows) / 2 else 0


def _layout(file: File, columns: Columns, skip: int, **dialect: Any) -> partial[Iterator[Line]]:
    """A function that gives the rows below the first `skip` lines."""
    lines = partial(_lines, file, skip, **dialect)
    quoted = columns.quoted
    if quoted is None:
        quoted = dialect["delimiter"] != "\t" or _quotes_cells(lines(quoting=csv.QUOTE_NONE))
    return partial(lines, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)


def _lines(file: File, skip: int, **dialect: Any) -> Iterator[Line]:
    reader = csv.reader(islice(file.lines(), skip, None), strict=True, **dialect)
    number = skip + 1
    try:
        for cells in reader:
            if not is_blank(cells):
                yield number, cells
            number = skip + reader.line_num + 1
    except csv.Error:
        raise GenesError(
            f"Line {number} has a quotation mark that is not closed or not doubled, or a cell of over "
            f"{MAX_CHARACTERS:,} characters. If no cell is quoted, set columns.quoted to false."
        ) from None


def _quotes_cells(lines: Iterator[Line]) -> bool:
    """Many TSV files quote nothing, and then a text may well begin or end with a quotation mark."""
    _, first = next(lines)
    is_quoted = all(cell.startswith('"') for cell in first)
    is_needless = is_unpaired = False
    for _, cells in chain([(0, first)], lines):
        if len(cells) < len(first) or not is_blank(cells[len(first) :]):
            return True  # a cell holds a tab or a line break
        for cell in (cell for cell in cells if cell.startswith('"')):
            is_unpaired |= len(cell) < 2 or not cell.endswith('"') or '"' in cell[1:-1].replace('""', "")
            is_quoted |= '""' in cell[1:-1]
            is_needless |= not any(mark in cell for mark in ",;")  # Excel quotes these in a TSV too
    return not is_unpaired and (is_quoted or not is_needless)
