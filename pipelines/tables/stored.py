"""Many files of any format as one table, with its cells as the files hold them."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.parquet as pq

from genes_core.errors import GenesError
from pipelines.tables.columns import Columns, find_column, find_columns, match_column
from pipelines.tables.files import FORMAT_OF_SUFFIX, UNREAD_SUFFIXES, File
from pipelines.tables.parts import BATCH_BYTES, BATCH_ROWS, MAX_CHARACTERS, Part, as_text
from pipelines.tables.records import TOO_DEEP, json_part
from pipelines.tables.separated import text_part
from pipelines.tables.workbook import workbook_part
from pipelines.tables.writers import regroup


class Stored:
    """The text and id columns are strings and never null. So is every cell of a CSV file or a workbook."""

    def __init__(self, files: Sequence[File], columns: Columns) -> None:
        self._parts: list[tuple[File, Part, list[str]]] = []  # with its columns' names in the whole
        types: dict[str, set[pa.DataType]] = {}
        meant: dict[str, set[pa.DataType]] = {}
        for file in files:
            with _reading(file):
                part = _open_part(replace(file, encoding=columns.encoding), columns)
                own = [*part.schema.names, *file.columns]
                for wanted in filter(None, (columns.text, columns.label, columns.id, columns.split)):
                    find_columns(list(dict.fromkeys(own)), wanted)
                others = [name for name in types if name not in part.schema.names]
                names = [match_column(others, name) or name for name in part.schema.names]
            self._parts.append((file, part, names))
            for name, field in zip(names, part.schema, strict=True):
                types.setdefault(name, set()).add(_without_views(field.type))
                meant.setdefault(name, set()).add(part.types.get(field.name, _without_views(field.type)))
        in_paths = dict.fromkeys(name for file in files for name in file.columns)
        self.path_columns = [name for name in in_paths if not match_column(list(types), name)]
        for name in self.path_columns:
            types[name] = meant[name] = {pa.string()}

        self.text = find_column(list(types), columns.text)
        self.id = match_column(list(types), columns.id or "id")
        self._keys = {self.text, self.id}
        self.schema, self.typed_schema = (  # the second has the types of a workbook's cells too
            pa.schema((name, pa.string() if name in self._keys else _common_type(of[name])) for name in of)
            for of in (types, meant)
        )
        self.has_types = any(part.has_types for _, part, _ in self._parts)
        self.metadata = self._parts[0][1].schema.metadata or {}

    def batches(self) -> Iterator[pa.Table]:
        for file, part, names in self._parts:
            in_path = {match_column(self.schema.names, name): value for name, value in file.columns.items()}
            with _reading(file):
                for batch in part.batches():
                    stored = {name: pa.repeat(value, len(batch)) for name, value in in_path.items()}
                    stored |= zip(names, batch.columns, strict=True)
                    arrays = {}
                    for field in self.schema:
                        array = _convert(stored.get(field.name, pa.nulls(len(batch))), field.type)
                        arrays[field.name] = array.fill_null("") if field.name in self._keys else array
                    yield pa.table(arrays, schema=self.schema)


def _open_part(file: File, columns: Columns) -> Part:
    format = FORMAT_OF_SUFFIX.get(file.suffix, "auto") if columns.format == "auto" else columns.format
    if format == "auto" and file.suffix in UNREAD_SUFFIXES:
        raise GenesError(f"{file.suffix} files are not read. Save the table as xlsx, CSV, JSON or Parquet.")
    if format == "parquet":
        return _parquet_part(file)
    if format == "arrow":
        return _arrow_part(file)
    if format == "xlsx":
        return workbook_part(file, columns)
    if format in ("json", "jsonl"):
        return json_part(file, columns, format)
    return text_part(file, columns, format)


def _parquet_part(file: File) -> Part:
    def batches() -> Iterator[pa.Table]:
        with file.open() as stream:
            reader = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            groups = map(reader.metadata.row_group, range(reader.num_row_groups))
            row_bytes = max((group.total_byte_size // (group.num_rows or 1) for group in groups), default=0)
            if row_bytes > MAX_CHARACTERS:
                raise GenesError(f"Its rows are over the limit of {MAX_CHARACTERS:,} bytes each.")
            rows = min(BATCH_ROWS, BATCH_BYTES // (row_bytes + 1))
            yield from map(pa.table, reader.iter_batches(rows, use_threads=False))

    with file.open() as stream:
        return Part(pq.read_schema(stream), batches, has_types=True)


def _arrow_part(file: File) -> Part:
    """Hugging Face datasets are stored as Arrow streams."""

    def batches() -> Iterator[pa.Table]:
        with file.open() as stream:
            yield from regroup(map(pa.table, pa.ipc.open_stream(stream)))

    with file.open() as stream:
        return Part(pa.ipc.open_stream(stream).schema, batches, has_types=True)


@contextmanager
def _reading(file: File) -> Iterator[None]:
    """Turns whatever is wrong with a file into one line that names it."""
    try:
        yield
    except GenesError as error:
        error.args = (f"{file.shown}: {error}",)  # it keeps its type, which callers may go by
        raise error from None
    except RecursionError:
        raise GenesError(f"{file.shown}: {TOO_DEEP}") from None
    except UnicodeError:
        raise GenesError(
            f"{file.shown}: The text is in an unknown encoding. Save it as UTF-8, or set columns.encoding."
        ) from None
    except (OSError, EOFError, zlib.error, BadZipFile, ParseError, pa.ArrowInvalid) as error:
        raise GenesError(f"Cannot read {file.shown}: {' '.join(str(error).split())}") from error


def _common_type(types: set[pa.DataType]) -> pa.DataType:
    types = types - {pa.null()}
    if len(types) == 1:
        return types.pop()
    return pa.float64() if types == {pa.int64(), pa.float64()} else pa.string()


def _convert(array: pa.ChunkedArray, type: pa.DataType) -> pa.ChunkedArray:
    if type == pa.string() and array.type not in (pa.string(), pa.large_string()):
        return pa.array(map(as_text, array.to_pylist()), type)
    return array.cast(type)


def _without_views(type: pa.DataType) -> pa.DataType:
    """Arrow cannot pick rows from its view types."""
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_without_views(field.type)) for field in type])
    if pa.types.is_list(type) or pa.types.is_large_list(type):
        inner = _without_views(type.value_type)
        return type if inner == type.value_type else pa.large_list(inner)
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(type, type)
