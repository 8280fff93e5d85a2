"""JSON and JSON Lines."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import islice
from types import SimpleNamespace
from typing import IO, Any

import ijson
import pyarrow as pa

from genes_core.errors import GenesError
from pipelines.tables.columns import Columns, match_column, name_key
from pipelines.tables.files import File
from pipelines.tables.parts import Part, as_text, to_batches

Place = tuple[str | None, ...]  # the keys that lead to a value; None stands for an item of a list
EVENTS_INSPECTED = 20_000


def json_part(file: File, columns: Columns, format: str) -> Part:
    encoding = file.encoding(columns.encoding)

    def read(reader: Callable[[IO[str]], Iterator[Any]]) -> Iterator[Any]:
        with file.open_text(encoding) as text:
            try:
                yield from reader(text)
            except ijson.JSONError:  # its message quotes the file
                raise GenesError(
                    "This is not strict JSON. For JSON Lines, set columns.format to jsonl."
                ) from None

    reader = _json_lines if format == "jsonl" else _choose_reader(read(_keys), columns)
    return _records_part(partial(read, reader), columns)


def _records_part(records: Callable[[], Iterator[Any]], columns: Columns) -> Part:
    """Reads the file once for the schema, since any record can bring a new key or type."""
    wanted = {name_key(name) for name in columns.wanted}
    spellings: dict[str, str] = {}

    @lru_cache(maxsize=1024)
    def spelling(key: str) -> str:
        return spellings.setdefault(name_key(key), key) if name_key(key) in wanted else key

    def tidy() -> Iterator[dict[str, Any]]:
        for number, record in enumerate(records(), start=1):
            if not isinstance(record, dict):
                raise GenesError(f"Record {number} is not a JSON object.")
            renamed = {spelling(key): value for key, value in record.items()}
            if len(renamed) < len(record):
                raise GenesError(f"Record {number} has two keys that differ only in case or spacing.")
            if renamed:
                yield renamed

    kinds: dict[str, set[type]] = defaultdict(set)
    for record in tidy():
        for key, value in record.items():
            kinds[key].add(str if isinstance(value, int) and abs(value) >= 2**53 else type(value))
    if not kinds:
        raise GenesError("The file holds no records.")
    schema = pa.schema([(key, _arrow_type(found - {type(None)})) for key, found in kinds.items()])
    is_text = {field.name: field.type == pa.string() for field in schema}

    def rows() -> Iterator[list[Any]]:
        for record in tidy():
            yield [as_text(record.get(key)) if text else record.get(key) for key, text in is_text.items()]

    return Part(schema, lambda: to_batches(rows(), schema), has_types=True)


def _arrow_type(kinds: set[type]) -> pa.DataType:
    if kinds == {bool}:
        return pa.bool_()
    if kinds == {int}:
        return pa.int64()
    return pa.float64() if kinds in ({float}, {int, float}) else pa.string()


def _json_lines(text: IO[str]) -> Iterator[Any]:
    for number, line in enumerate(text, start=1):
        if line.strip():
            try:
                yield json.loads(line)
            except json.JSONDecodeError as error:
                raise GenesError(
                    f"Line {number} is not valid JSON: {error.msg} at character {error.colno}. "
                    "If the file is one JSON document, set columns.format to json."
                ) from None


def _events(text: IO[str]) -> Iterator[tuple[str, str, Any]]:
    as_utf8 = SimpleNamespace(read=lambda size: text.read(size).encode())
    yield from ijson.parse(as_utf8, use_float=True, multiple_values=True)


def _keys(text: IO[str]) -> Iterator[tuple[Place, bool]]:
    """The place of each value that has a key, and whether it is a scalar."""
    place: list[str | None] = []
    for _, event, value in islice(_events(text), EVENTS_INSPECTED):
        if event == "map_key":
            place[-1] = value
        elif event.startswith("end"):
            place.pop()
        else:
            if place and place[-1] is not None:
                yield tuple(place), not event.startswith("start")
            if event.startswith("start"):
                place.append(None)


def _choose_reader(
    keys: Iterator[tuple[Place, bool]], columns: Columns
) -> Callable[[IO[str]], Iterator[Any]]:
    """The shape of a document shows in where its text column lies."""
    places = list(keys)
    found = [
        (place, scalar) for place, scalar in places if name_key(place[-1] or "") == name_key(columns.text)
    ]
    place, scalar = min(
        found or [key for key in places if key[1]] or [((None, ""), True)], key=lambda key: len(key[0])
    )
    match place:
        case (_,):
            return partial(_items, prefix="") if scalar else _columns
        case (None, *_):
            return partial(_items, prefix="item")
        case (str(wrapper), None, str(name)):
            return partial(_wrapped, wrapper=wrapper, name=name)
    return _keyed


def _items(text: IO[str], prefix: str) -> Iterator[Any]:
    """`[{"text": ...}, ...]`, or such objects one after another."""
    return ijson.items(_events(text), prefix)


def _wrapped(text: IO[str], wrapper: str, name: str) -> Iterator[Any]:
    """`{"data": [{"text": ...}, ...]}`"""

    def events() -> Iterator[tuple[str, str, Any]]:
        for prefix, event, value in _events(text):
            if (
                event == "map_key"
                and value == name
                and prefix.partition(".")[2] == "item"
                and prefix != records
            ):
                raise GenesError("The file holds several lists of records. Save each as a file of its own.")
            yield prefix, event, value

    records = f"{wrapper}.item"
    return ijson.items(events(), records)


def _keyed(text: IO[str]) -> Iterator[Any]:
    """`{"a1": {"text": ...}, ...}`: the keys are the ids."""
    for key, record in ijson.kvitems(_events(text), ""):
        if isinstance(record, dict):
            record = {"key" if match_column(list(record), "id") else "id": key} | record
        yield record


def _columns(text: IO[str]) -> Iterator[Any]:
    """`{"text": [...]}`, or pandas' `{"text": {"0": ...}}`. This shape cannot be streamed."""
    records: dict[str, dict[str, Any]] = defaultdict(dict)
    lengths = set()
    for name, column in ijson.kvitems(_events(text), ""):
        cells = (
            column
            if isinstance(column, dict)
            else dict(enumerate(column if isinstance(column, list) else []))
        )
        lengths.add(len(cells))
        for index, value in cells.items():
            records[str(index)][name] = value
    if len(lengths) > 1:
        raise GenesError("The columns have different lengths.")
    yield from records.values()
