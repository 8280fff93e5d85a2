"""The types in which a table is written, so that a trainer can take it as it is."""

import re
from collections.abc import Container, Mapping

import pyarrow as pa

from genes_core.labels import label_key
from pipelines.tables.source import Source


def label_type(source: Source) -> pa.DataType:
    type = source.stored.typed_schema.field(source.label).type
    if pa.types.is_nested(type):  # lists of one label
        return type.value_type
    labels = source.label_reader.spellings
    # With one label in the file, the other is the discriminator's, and may be a word.
    if source.stored.has_types or type != pa.string() or len(labels) < 2:
        return type
    if all(label.casefold() in ("true", "false") for label in labels):
        return pa.bool_()
    return pa.int64() if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in labels) else type


def from_texts(cells: list[str], type: pa.DataType) -> pa.Array:
    plain = type.value_type if pa.types.is_dictionary(type) else type
    is_number = pa.types.is_integer(plain) or pa.types.is_floating(plain) or pa.types.is_boolean(plain)
    values = [(label_key(cell) if is_number else cell) or None for cell in cells]
    array = pa.array(values, pa.string()).cast(plain)
    return array if plain == type else array.dictionary_encode().cast(type)


def for_trainers(schema: pa.Schema, filled: Container[str], metadata: Mapping[bytes, bytes]) -> pa.Schema:
    """Keeps the names of a `ClassLabel`, and stops pandas from reading integers with gaps as floats."""
    exact = [f.name for f in schema if pa.types.is_integer(f.type) or pa.types.is_boolean(f.type)]
    frame = schema.empty_table().select([n for n in exact if n not in filled]).to_pandas().convert_dtypes()
    ours = pa.Schema.from_pandas(frame, preserve_index=False).metadata
    return schema.with_metadata(
        ours | {key: value for key, value in metadata.items() if key == b"huggingface"}
    )
