"""A table's texts, labels and ids."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count, repeat

import numpy as np
import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.records import Row
from pipelines.tables.columns import Columns, find_columns
from pipelines.tables.files import File, find_files
from pipelines.tables.labels import labelling_of
from pipelines.tables.labels.labelling import Labelling
from pipelines.tables.labels.predicted import Predicted
from pipelines.tables.stored import Stored


class Source:
    """A table that can be streamed any number of times.

    The text, label and id columns are strings and never null: a missing value is empty. Labels that
    differ only in case, padding or form (`1.0`, `true`) get one spelling. Other columns are as stored.
    """

    def __init__(
        self, files: Sequence[File], columns: Columns, predicted: Mapping[str, str] | None = None
    ) -> None:
        self.stored = stored = Stored(files, columns)
        self.text, self.id, self.columns = stored.text, stored.id, columns
        self.label = ",".join(find_columns(stored.schema.names, columns.label)) if columns.label else None
        if self.label is None and predicted is not None:
            self.labels = Predicted(stored, predicted)
            self.label = self.labels.column
        types = {field.name: field.type for field in stored.schema}
        self.schema = pa.schema(types | ({self.label: pa.string()} if self.label else {}))

    @cached_property
    def labels(self) -> Labelling:
        return labelling_of(self.stored, self.columns)

    def batches(self, stored: Iterable[pa.Table] | None = None) -> Iterator[pa.Table]:
        """The batches with their labels read. `stored` is for a caller that checks them as they pass."""
        for batch in stored or self.stored.batches():
            read = {self.label: pa.array(self.labels.read(batch), pa.string())} if self.label else {}
            yield pa.table(dict(zip(batch.column_names, batch.columns, strict=True)) | read)

    def read(self) -> pa.Table:
        return pa.concat_tables([self.schema.empty_table(), *self.batches()]).combine_chunks()

    def rows(self) -> Iterator[Row]:
        """Every row. A repeated id raises after the last row, so read to the end before any long work."""
        start = 0
        for batch in self.checking_ids(self.batches()):
            yield from self.rows_of(batch, start)
            start += len(batch)

    def rows_of(self, batch: pa.Table, start: int) -> Iterator[Row]:
        """`start` is the number of rows before the batch."""
        ids = batch[self.id].to_pylist() if self.id else map(str, count(start + 1))
        labels = batch[self.label].to_pylist() if self.label else repeat("")
        return map(Row, ids, batch[self.text].to_pylist(), labels, strict=False)

    def checking_ids(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        hashes = array("q")  # 8 bytes a row, where a set of the ids would take 100
        for batch in batches:
            for id in batch[self.id].to_pylist() if self.id else ():
                hashes.append(hash(id))
                if not id.strip():
                    raise GenesError(f"Row {len(hashes)} has no id. Fill in {self.id!r}, or rename it.")
            yield batch
        ordered = np.sort(hashes)
        if suspects := set(ordered[1:][ordered[1:] == ordered[:-1]][:1000].tolist()):
            first_seen: dict[str, int] = {}
            for number, id in enumerate((id for b in self.batches() for id in b[self.id].to_pylist()), 1):
                if hash(id) in suspects and first_seen.setdefault(id, number) != number:
                    shown = f"the id {id!r}" if len(id) <= 40 else "the same id"
                    raise GenesError(
                        f"Rows {first_seen[id]} and {number} both have {shown}. Ids must be unique: "
                        f"name another column with --id-column, or rename {self.id!r} to use row numbers."
                    )


def open_table(paths: Sequence[str], columns: Columns) -> Source:
    """Opens files, folders and globs, local or on S3, and checks that each has the columns."""
    return Source(find_files(paths), columns)
