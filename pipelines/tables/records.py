"""JSON and JSON Lines."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import ijson
import pyarrow as pa

from genes_core.errors import GenesError
from pipelines.tables.columns import Columns, match_column, name_key
from pipelines.tables.files import File
from pipelines.tables.parts import MAX_CHARACTERS, Part, arrow_type, as_text, check_width, kind_of, to_batches

Place = tuple[str | int, ...]  # the keys and list positions that lead to a value
EVENTS_INSPECTED = 20_000
MAX_DEPTH = 100
TOO_DEEP = f"The JSON is nested past the limit of {MAX_DEPTH} levels."


def json_part(file: File, columns: Columns, format: str) -> Part:
    """Reads the file once for the schema, since any record can bring a new key or type."""
    text = None if format == "jsonl" else _find_text(file, columns)
    wanted = {name_key(name) for name in columns.wanted}
    spellings: dict[str, str] = {}

    @lru_cache(maxsize=1024)
    def spelling(key: str) -> str:
        return spellings.setdefault(name_key(key), key) if name_key(key) in wanted else key

    def tidy() -> Iterator[dict[str, Any]]:
        for number, record in enumerate(_records(file, *text) if text else _json_lines(file), start=1):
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
            kinds[key].add(kind_of(value))
        check_width(len(kinds))
    if not kinds:
        raise GenesError("The file holds no records.")
    schema = pa.schema([(key, arrow_type(found)) for key, found in kinds.items()])
    is_text = {field.name: field.type == pa.string() for field in schema}

    def rows() -> Iterator[list[Any]]:
        for record in tidy():
            yield [as_text(record.get(key)) if is_text[key] else record.get(key) for key in kinds]

    return Part(schema, lambda: to_batches(rows(), schema), has_types=True)


def _json_lines(file: File) -> Iterator[Any]:
    for number, line in enumerate(file.lines(), start=1):
        try:
            if line.strip():
                record = json.loads(line)
                if line.count("[") + line.count("{") > MAX_DEPTH:
                    _check_depth(record)
                yield record
        except ValueError:
            raise GenesError(
                f"Line {number} is not valid JSON. For one JSON document, set columns.format to json."
            ) from None


def _check_depth(value: Any, room: int = MAX_DEPTH) -> None:
    if isinstance(value, list | dict):
        if not room:
            raise GenesError(TOO_DEEP)
        for inner in value.values() if isinstance(value, dict) else value:
            _check_depth(inner, room - 1)


def _events(file: File, level: int) -> Iterator[tuple[list[Any], str, Any]]:
    """Each event of the parser, with its place. A value at `level` may not be over the limit in size."""
    place: list[Any] = []
    size = 0
    parse = partial(ijson.basic_parse, use_float=True, multiple_values=True)

    def read(count: int) -> bytes:
        nonlocal size
        if size > MAX_CHARACTERS:
            raise GenesError(f"A JSON record is over the limit of {MAX_CHARACTERS:,} characters.")
        size += len(chunk := text.read(count))
        return chunk.encode()

    with file.open_text() as text:
        try:
            for event, value in parse(SimpleNamespace(read=read)):
                if event == "map_key":
                    place[-1] = value
                elif event.startswith("end"):
                    place.pop()
                elif place and isinstance(place[-1], int):
                    place[-1] += 1
                if len(place) <= level:
                    size = 0
                yield place, event, value
                if event.startswith("start"):
                    place.append(-1 if event == "start_array" else "")
                    if len(place) > MAX_DEPTH:
                        raise GenesError(TOO_DEEP)
        except ijson.JSONError:  # its message quotes the file
            raise GenesError("It is not strict JSON. For JSON Lines, set columns.format to jsonl.") from None


def _find_text(file: File, columns: Columns) -> tuple[Place, bool]:
    """The shape of a document shows in where its first text lies, and in whether that is a scalar."""
    found: dict[Place, bool] = {}
    other: Place = ()  # without a text, any cell serves to list the columns
    for count, (place, event, _) in enumerate(_events(file, level=2)):
        if found and count > EVENTS_INSPECTED:
            break
        if place and isinstance(place[-1], str) and not event.startswith(("end", "map_key")):
            if name_key(place[-1]) == name_key(columns.text):
                found[tuple(place)] = not event.startswith("start")
            elif not other and not event.startswith("start"):
                other = tuple(place)
    return min(found.items(), key=lambda item: len(item[0]), default=(other or (0,), True))


def _values(file: File, level: int) -> Iterator[tuple[Place, Any]]:
    """The values that lie `level` deep, one at a time."""
    builder = ijson.ObjectBuilder()
    for place, event, value in _events(file, level):
        if len(place) > level or (len(place) == level and event != "map_key"):
            builder.event(event, value)
            if len(place) == level and not event.startswith("start"):
                yield tuple(place), builder.value


def _records(file: File, text: Place, is_scalar: bool) -> Iterator[Any]:
    match text:
        case (int(), *_):  # [{"text": ...}, ...]
            yield from (record for _, record in _values(file, 1))
        case (_,) if is_scalar:  # {"text": ...} {"text": ...}
            yield from (record for _, record in _values(file, 0))
        case (_,):  # {"text": [...]}, or pandas' {"text": {"0": ...}}. This shape cannot be streamed.
            records: dict[str, dict[Any, Any]] = defaultdict(dict)
            for (name, index), cell in _values(file, 2):
                records[str(index)][name] = cell
            if len(set(map(len, records.values()))) > 1:
                raise GenesError("The columns have different lengths.")
            yield from records.values()
        case (wrapper, int(), name):  # {"data": [{"text": ...}, ...]}
            for (key, index), record in _values(file, 2):
                if key == wrapper:
                    yield record
                elif isinstance(index, int) and isinstance(record, dict) and name in record:
                    raise GenesError("It holds several lists of records. Save each as a file of its own.")
        case _:  # {"a1": {"text": ...}, ...}: the keys are the ids
            for (key,), record in _values(file, 1):
                if isinstance(record, dict):
                    record = {"key" if match_column(list(record), "id") else "id": key} | record
                yield record
