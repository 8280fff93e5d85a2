"""A table's texts, labels and ids."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.records import Row
from pipelines.tables.columns import Columns, find_column
from pipelines.tables.files import File, find_files
from pipelines.tables.labels import LabelReader
from pipelines.tables.stored import Stored


class Source:
    """A table that can be streamed any number of times.

    The text, label and id columns are strings and never null: a missing value is empty. Labels that
    differ only in case, padding or form (`1.0`, `true`) get one spelling. Other columns are as stored.
    """

    def __init__(self, files: Sequence[File], columns: Columns) -> None:
        self.stored = stored = Stored(files, columns)
        self.text, self.id = stored.text, stored.id
        self.label = find_column(stored.schema.names, columns.label) if columns.label else None
        self.schema = pa.schema(
            (field.name, pa.string() if field.name == self.label else field.type) for field in stored.schema
        )

    @cached_property
    def label_reader(self) -> LabelReader:
        return LabelReader(self.stored, self.label or "")

    def labelled(self, stored: pa.Table) -> pa.Table:
        """A stored batch, with its labels read."""
        if not self.label:
            return stored
        return stored.set_column(
            self.schema.names.index(self.label), self.label, self.label_reader.read(stored)
        )

    def batches(self) -> Iterator[pa.Table]:
        return map(self.labelled, self.stored.batches())

    def read(self) -> pa.Table:
        return pa.concat_tables([self.schema.empty_table(), *self.batches()]).combine_chunks()

    def rows(self) -> Iterator[Row]:
        """Every row. A repeated id raises after the last row, so read to the end before any long work."""
        return (row for _, rows in self.with_rows(self.checking_ids(self.batches())) for row in rows)

    def with_rows(self, batches: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, Iterator[Row]]]:
        count = 0
        for batch in batches:
            numbers = map(str, range(count + 1, count + len(batch) + 1))
            count += len(batch)
            ids = batch[self.id].to_pylist() if self.id else numbers
            labels = batch[self.label].to_pylist() if self.label else [""] * len(batch)
            yield batch, map(Row, ids, batch[self.text].to_pylist(), labels)

    def checking_ids(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        hashes = [np.empty(0, np.int64)]  # 8 bytes a row, where a set of the ids would take 100
        count = 0
        for batch in batches:
            if self.id:
                ids = batch[self.id].to_pylist()
                self._refuse_missing_ids(ids, range(count + 1, count + len(batch) + 1))
                hashes.append(np.fromiter(map(hash, ids), np.int64))
            count += len(batch)
            yield batch
        self._refuse_repeated_ids(np.concatenate(hashes))

    def _refuse_missing_ids(self, ids: list[str], numbers: range) -> None:
        for number, id in zip(numbers, ids, strict=True):
            if not id.strip():
                raise GenesError(f"Row {number} has no id. Fill in the column {self.id!r}, or rename it.")

    def _refuse_repeated_ids(self, hashes: np.ndarray) -> None:
        hashes.sort()
        suspects = set(hashes[1:][hashes[1:] == hashes[:-1]][:1000].tolist())
        if not suspects:
            return
        first_seen: dict[str, int] = {}
        ids = (id for batch in self.batches() for id in batch[self.id].to_pylist())
        for number, id in enumerate(ids, start=1):
            if hash(id) in suspects and first_seen.setdefault(id, number) != number:
                shown = f"the id {id!r}" if len(id) <= 40 else "the same id"
                raise GenesError(
                    f"Rows {first_seen[id]} and {number} both have {shown}. Ids must be unique: "
                    f"name another column with --id-column, or rename {self.id!r} to use row numbers."
                )


def open_table(paths: Sequence[str], columns: Columns) -> Source:
    """Opens files, folders and globs, local or on S3, and checks that each has the columns."""
    return Source(find_files(paths), columns)
