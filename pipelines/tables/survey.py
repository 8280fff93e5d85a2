"""A first read of the input: its size, labels and fingerprint. Later reads are checked against it."""

import hashlib
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.labels import label_key
from genes_core.records import Row
from pipelines import console
from pipelines.store.location import S3
from pipelines.tables import Columns, open_table

_CHANGED = "The input changed while the job was running. Restore it and run the same command."


class Survey:
    """An input that has been read to its end, with nothing kept but counts and digests."""

    def __init__(self, paths: Sequence[str], columns: Columns) -> None:
        self.source = open_table(paths, columns)
        if self.source.label is None:
            raise GenesError("The input needs a label column: name it with --label-column.")
        self.label: str = self.source.label
        self.paths = [
            path if path.startswith(S3) else str(Path(path).expanduser().absolute()) for path in paths
        ]
        # Told of no label column, the reader leaves that one as it is stored, like any other.
        self.stored = open_table(paths, replace(columns, label=None))
        if pa.types.is_nested(self.stored.schema.field(self.label).type):
            raise GenesError(f"The column {self.label!r} holds lists or records. Each row needs one label.")
        self.label_counts: Counter[str] = Counter()
        self.stored_labels: dict[str, Any] = {}  # by label_key: the label's commonest value in the file

        with console.progress("Reading", None, only_if_slow=True) as bar:
            rows_digest = hashlib.sha256()
            for row in _hashing(self.source.rows(), rows_digest):
                self.label_counts[row.label] += 1
                bar.update()
            self._rows_digest = rows_digest.digest()
            fingerprint, values = _Fingerprint(self.stored.schema), Counter[Any]()
            for batch in self.stored.batches():
                fingerprint.add(batch)
                values.update(batch[self.label].drop_null().to_pylist())
        self.fingerprint = fingerprint.value()
        for value, _ in values.most_common():
            self.stored_labels.setdefault(label_key(value), value)
        if not self.size:
            raise GenesError("The input has no rows.")
        if not self.labels:
            raise GenesError(f"The column {self.label!r} is empty. Check --label-column.")

    @property
    def size(self) -> int:
        return self.label_counts.total()

    @property
    def labels(self) -> list[str]:
        return [label for label, _ in self.label_counts.most_common() if label]

    def rows(self) -> Iterator[Row]:
        """The rows again. Raises after the last one if they are not the ones first read."""
        digest = hashlib.sha256()
        yield from _hashing(self.source.rows(), digest)
        if digest.digest() != self._rows_digest:
            raise GenesError(_CHANGED)

    def stored_batches(self) -> Iterator[pa.Table]:
        """All columns again. Raises after the last batch if they are not the ones first read."""
        fingerprint = _Fingerprint(self.stored.schema)
        for batch in self.stored.batches():
            fingerprint.add(batch)
            yield batch
        if fingerprint.value() != self.fingerprint:
            raise GenesError(_CHANGED)


def stratified_sample(rows: Iterable[Row], counts: Mapping[str, int], size: int, seed: int) -> Iterator[Row]:
    """`size` of the rows whose labels are in `counts`, in input order, with each label in proportion."""
    left, total = Counter(counts), sum(counts.values())
    size = min(size, total)
    wanted = Counter({label: size * count // total for label, count in counts.items()})
    by_remainder = sorted(counts, key=lambda label: (-(size * counts[label] % total), label))
    wanted.update(by_remainder[: size - wanted.total()])
    generator = random.Random(seed)
    for row in rows:  # selection sampling: every subset is as likely as another, and nothing is held
        if wanted[row.label] and generator.random() * left[row.label] < wanted[row.label]:
            wanted[row.label] -= 1
            yield row
        left[row.label] -= 1


def _hashing(rows: Iterable[Row], digest: Any) -> Iterator[Row]:
    for row in rows:
        digest.update(ascii((row.id, row.text, row.label)).encode())
        yield row


class _Fingerprint:
    """Of every cell, whatever the files are called and wherever their batches end."""

    def __init__(self, schema: pa.Schema) -> None:
        self._columns = [hashlib.sha256(name.encode()) for name in schema.names]

    def add(self, batch: pa.Table) -> None:
        for digest, column in zip(self._columns, batch.columns, strict=True):
            digest.update("".join(f"{value!a}\n" for value in column.to_pylist()).encode())

    def value(self) -> str:
        return hashlib.sha256(b"".join(digest.digest() for digest in self._columns)).hexdigest()[:32]
