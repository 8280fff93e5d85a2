"""Between a table's cells and labels. The cells decide which `Labelling` reads them."""

from collections import Counter

import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.labels import label_key
from pipelines.tables.columns import Columns, find_columns
from pipelines.tables.labels.labelling import Labelling
from pipelines.tables.labels.names import Lists, Names, listed
from pipelines.tables.labels.numbers import Numbers, are_scores
from pipelines.tables.parts import texts
from pipelines.tables.stored import Stored

MAX_LABELS = 1000


def labelling_of(stored: Stored, columns: Columns) -> Labelling:
    """Reads the column once, since what a cell means depends on the others."""
    column, *more = names = find_columns(stored.schema.names, columns.label or "")
    if pa.types.is_struct(type := stored.schema.field(column).type) or pa.types.is_map(type):
        raise GenesError(f"The column {column!r} holds records, not labels. Check --label-column.")
    if more or columns.threshold is not None:
        return Numbers(stored, names, columns)
    counts: Counter[str] = Counter()
    for batch in stored.batches():
        counts.update(texts(batch[column]))
        if len(counts) > MAX_LABELS and len({label_key(i) for c in counts for i in listed(c)}) > MAX_LABELS:
            if are_scores(counts):
                break
            raise GenesError(f"The column {column!r} has over {MAX_LABELS:,} labels. Check --label-column.")
    if are_scores(counts):
        return Numbers(stored, names, columns)
    if any(len(listed(cell)) > 1 for cell in counts):
        return Lists(stored, column, counts, columns.flip)
    return Names(stored, column, counts)
