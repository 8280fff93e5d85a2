"""Text files: cells between separators, or one text a line."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import pyarrow as pa

from genes_core.errors import GenesError
from pipelines.tables.columns import Columns, name_key, position_name
from pipelines.tables.files import File
from pipelines.tables.grid import Line, find_header, grid_part, header_score, is_blank, no_header
from pipelines.tables.parts import HEAD_ROWS, MAX_CHARACTERS, Part, text_schema, to_batches

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # for a file of one column, whose commas are text
SNIFFED_CHARACTERS = 4000
TITLE_LINES = 5  # a header that has no wanted name is looked for in these, to list its names
FILE_COLUMN = "file"
ADVICE = " Quote any text that holds the separator, or set columns.separator."


@dataclass(frozen=True)
class Layout:
    file: File
    encoding: str | None
    separator: str
    skip: int = 0  # lines above the first row
    quoted: bool = True
    padded: bool = False  # a space follows each separator

    def lines(self) -> Iterator[Line]:
        csv.field_size_limit(MAX_CHARACTERS)
        reader = csv.reader(
            islice(self.file.lines(self.encoding), self.skip, None),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=True,
        )
        number = self.skip + 1
        try:
            for cells in reader:
                yield number, cells
                number = self.skip + reader.line_num + 1
        except csv.Error:
            raise GenesError(
                f"Line {number} has a quotation mark that is not closed or not doubled, or a cell of "
                f"over {MAX_CHARACTERS:,} characters. If the file does not quote its cells, "
                "set columns.quoted to false."
            ) from None


def text_part(file: File, columns: Columns, format: str) -> Part:
    encoding = columns.encoding
    if format == "lines":
        return _lines_part(file, encoding, columns)
    filled = ((index, line.rstrip("\r\n")) for index, line in enumerate(file.lines(encoding)) if line.strip())
    head = [(index, line[:SNIFFED_CHARACTERS]) for index, line in islice(filled, HEAD_ROWS)]
    if not head:
        raise GenesError("The file is empty.")
    if "\0" in head[0][1]:
        raise GenesError("This is not text in a known encoding. Set columns.format or columns.encoding.")

    # Each line is sniffed alone: a title, or commas in the texts, would mislead a sniff of them all.
    names = [name_key(name) for name in columns.wanted]
    likely = [(index, line) for index, line in head if any(name in name_key(line) for name in names)]
    likely = sorted({*likely, *head[:TITLE_LINES]})
    separators = [columns.separator or _sniff(line) for _, line in likely]
    rows = [_split(line, separator) for (_, line), separator in zip(likely, separators, strict=True)]
    at = find_header(rows, columns)
    wanted, width = header_score(rows[at], columns)
    tabbed = all("\t" in line for _, line in head)
    # Among plain lines, a sentence may hold the word "text" between commas.
    is_table = format == "csv" or wanted > 1 or (width > 1 and separators[at] == "\t")
    if wanted and (is_table or (at == 0 and (width == 1 or columns.label != FILE_COLUMN))):
        padded = all(cell.startswith(" ") for cell in likely[at][1].split(separators[at])[1:]) and width > 1
        return _headed_part(Layout(file, encoding, separators[at], likely[at][0], padded=padded), columns)

    if columns.by_position:
        sample = "\n".join(line for _, line in head)
        separator = columns.separator or ("\t" if tabbed else _sniff(sample))
        return _headless_part(Layout(file, encoding, separator), columns)
    if format == "auto" and not tabbed:
        return _lines_part(file, encoding, columns)
    raise no_header(rows, columns)


def _sniff(sample: str) -> str:
    from clevercsv import Sniffer

    present = [separator for separator in SEPARATORS if separator in sample]
    if len(present) < 2:
        return present[0] if present else NO_SEPARATOR
    dialect = Sniffer().sniff(sample.replace("\0", ""), delimiters=present)
    return (dialect and dialect.delimiter) or NO_SEPARATOR


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _with_quoting(layout: Layout, columns: Columns) -> Layout:
    if columns.quoted is not None:
        return replace(layout, quoted=columns.quoted)
    return replace(layout, quoted=layout.separator != "\t" or _quotes_cells(layout))


def _quotes_cells(layout: Layout) -> bool:
    """Many TSV files quote nothing, and then a text may well begin or end with a quotation mark."""
    lines = (cells for _, cells in replace(layout, quoted=False).lines() if not is_blank(cells))
    first = next(lines)
    is_quoted = all(cell.startswith('"') for cell in first)
    is_needless = is_unpaired = False
    for cells in chain([first], lines):
        if len(cells) < len(first) or not is_blank(cells[len(first) :]):
            return True  # a cell holds a tab or a line break
        for cell in (cell for cell in cells if cell.startswith('"')):
            is_unpaired |= len(cell) < 2 or not cell.endswith('"') or '"' in cell[1:-1].replace('""', "")
            is_quoted |= '""' in cell[1:-1]
            is_needless |= not any(mark in cell for mark in ",;")  # Excel quotes these in a TSV too
    return not is_unpaired and (is_quoted or not is_needless)


def _headed_part(layout: Layout, columns: Columns) -> Part:
    layout = _with_quoting(layout, columns)
    _, header = next(layout.lines())
    return grid_part(header, lambda: islice(layout.lines(), 1, None), advice=ADVICE)


def _headless_part(layout: Layout, columns: Columns) -> Part:
    layout = _with_quoting(layout, columns)
    width = next((len(cells) for _, cells in layout.lines() if not is_blank(cells)), 1)
    part = grid_part([position_name(index) for index in range(width)], layout.lines, advice=ADVICE)
    return _with_file_name(part, layout.file)


def _lines_part(file: File, encoding: str | None, columns: Columns) -> Part:
    def rows() -> Iterator[list[str]]:
        return ([line.rstrip("\r\n")] for line in file.lines(encoding) if line.strip())

    schema = text_schema([columns.text])
    return _with_file_name(Part(schema, lambda: to_batches(rows(), schema)), file)


def _with_file_name(part: Part, file: File) -> Part:
    """Files with no header often hold one label each, as `rude.txt` does, so their name is a column."""
    name = file.name[: -len(file.suffix)] if file.suffix in (".txt", ".csv", ".tsv") else file.name
    return Part(
        part.schema.append(pa.field(FILE_COLUMN, pa.string())),
        lambda: (batch.append_column(FILE_COLUMN, pa.repeat(name, len(batch))) for batch in part.batches()),
    )
