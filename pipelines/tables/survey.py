"""A first read of the input: its size, splits, labels and fingerprint. Later reads are checked against it."""

import hashlib
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.labels import label_key
from genes_core.records import Row
from genes_core.settings import Settings
from pipelines import console
from pipelines.tables import Columns, Source
from pipelines.tables.columns import TRAIN, name_key
from pipelines.tables.files import find_files
from pipelines.tables.parts import texts
from pipelines.tables.splits import Splits

_GUESSES: list[Any] = [{}, {"quoted": True}, {"encoding": "cp1252"}, {"id": "id"}, {"split": ""}]
_PLAIN_NAMES = r".{,2}|.*(labels?|class|target|category|score|rating|sentiment|polarity|gold|file|column\d+)"


class Survey:
    """An input that has been read to its end, with nothing kept but counts and a digest.

    It offers the training rows, and others only to a caller that names their split.
    """

    def __init__(
        self, paths: Sequence[str], columns: Columns, predicted: Mapping[str, str] | None = None
    ) -> None:
        """`predicted` is for an input with no labels. Call `count` again when it has been filled."""
        self.source = source = Source(find_files(paths), columns, predicted)
        if source.label is None:
            raise GenesError("The input needs a label column: name it with --label-column.")
        self.label: str = source.label
        self.paths = [p if "://" in p else str(Path(p).expanduser().absolute()) for p in paths]
        self.splits = Splits.find(source.stored, columns)
        self.has_marks = {"synthetic", "source_id"} <= set(source.schema.names)  # as an augmented set does
        self.is_predicted = columns.label is None
        self.fingerprint = ""
        self.count()
        if not self.size:
            raise GenesError("The input has no rows.")
        if not self.training_size:
            raise GenesError(
                f"The column {self.splits.column!r} marks no row for training. Give the value that does "
                'in columns.train, or set columns.split to "" to use every row.'
            )
        if not (self.labels or self.is_predicted):
            raise GenesError(f"The column {self.label!r} is empty. Check --label-column.")

    def count(self) -> None:
        self.split_sizes: Counter[str] = Counter()
        self.label_counts: Counter[str] = Counter()  # of the training rows
        with console.progress("Reading", None, only_if_slow=True) as bar:
            for batch in self.source.checking_ids(self.source.batches(self.stored_batches())):
                self.split_sizes.update(splits := self.splits.of(batch))
                self.label_counts.update(compress(batch[self.label].to_pylist(), map(TRAIN.__eq__, splits)))
                if self.has_marks:
                    self.has_marks = {*map(label_key, {*texts(batch["synthetic"])})} <= {"0", "1", ""}
                bar.update(len(batch))

    @classmethod
    def again(
        cls,
        paths: Sequence[str],
        columns: Columns,
        fingerprint: str,
        predicted: Mapping[str, str] | None = None,
    ) -> Survey:
        """A run's input, read as it was then if that can be done. Runs of format 1 guessed more freely."""
        for guess in _GUESSES:
            with suppress(GenesError):
                if (survey := cls(paths, replace(columns, **guess), predicted)).fingerprint == fingerprint:
                    return survey
        return cls(paths, columns, predicted)

    def named(self, settings: Settings) -> Settings:
        """With what the table says of labels that are numbers, unless the settings say it themselves."""
        prompt, names = settings.prompt, self.source.labels.names
        if settings.label_map:
            return settings
        if names:
            return replace(
                settings, label_map={one: names[one] for one in sorted(self.labels) if one in names}
            )
        words = re.sub(r"^(is|has|label)_", "", name_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.label)))
        is_flag = set(map(label_key, self.labels)) == {"0", "1"} and not re.fullmatch(_PLAIN_NAMES, words)
        if not is_flag or settings.discriminator or prompt.names or prompt.definitions:
            return settings
        name = words.replace("_", " ")
        return replace(settings, prompt=replace(prompt, names={"0": f"not {name}", "1": name}))

    @property
    def size(self) -> int:
        """Of the whole input."""
        return self.split_sizes.total()

    @property
    def training_size(self) -> int:
        return self.split_sizes[TRAIN]

    @property
    def labels(self) -> list[str]:
        return [label for label, _ in self.label_counts.most_common() if label]

    @property
    def reading(self) -> dict[str, object]:
        """With the fingerprint, all that decides the training rows and their labels."""
        splits = {"split": self.splits.column, "train": self.splits.train}
        usual = {"text": self.source.text, "label": self.label, "id": self.source.id}
        return usual | {key: value for key, value in splits.items() if value} | self.source.labels.reading

    @property
    def notes(self) -> list[str]:
        """For a command's summary: how it read the labels, the rows that it left alone, and why."""
        notes = [self.source.labels.note]
        if others := [f"{size:,} {split}" for split, size in self.split_sizes.items() if split != TRAIN]:
            notes.append(
                f"Used only the {self.training_size:,} training rows of the column {self.splits.column!r}. "
                f"Held out: {', '.join(others)}."
            )
        if missing := self.label_counts[""]:
            why = ": -1 counts as none" if "unlabelled" in self.reading else ""
            notes.append(f"{missing:,} row(s) have no label{why}.")
        return list(filter(None, notes))

    def batches(self, split: str = TRAIN) -> Iterator[pa.Table]:
        """Every column of the rows of one split: train, validation or test."""
        for batch in self.source.batches(self.stored_batches()):
            yield batch.filter(pa.array([found == split for found in self.splits.of(batch)], pa.bool_()))

    def rows(self, split: str = TRAIN) -> Iterator[Row]:
        start = 0
        for batch in self.source.batches(self.stored_batches()):
            yield from compress(self.source.rows_of(batch, start), map(split.__eq__, self.splits.of(batch)))
            start += len(batch)

    def stored_batches(self) -> Iterator[pa.Table]:
        """The whole input. Raises after the last batch if its cells are not the ones first read."""
        stored = self.source.stored
        # The digest is of the cells, whatever the files are called and wherever their batches end.
        names = [n for n in stored.schema.names if n not in stored.path_columns or n == self.label]
        digests = {name: hashlib.sha256(name.encode()) for name in names}
        for batch in stored.batches():
            for name, digest in digests.items():
                digest.update("".join(f"{value!a}\n" for value in batch[name].to_pylist()).encode())
            yield batch
        whole = hashlib.sha256(b"".join(digest.digest() for digest in digests.values())).hexdigest()[:32]
        if self.fingerprint not in ("", whole):
            raise GenesError("The input changed during the job. Restore it and run the same command.")
        self.fingerprint = whole


def stratified_sample(
    rows: Iterable[Row], counts: Mapping[str, int], size: int, seed: int, least: int = 0
) -> Iterator[Row]:
    """`size` of the rows whose labels are in `counts`, in input order, with each label in proportion.

    A rare label gets further rows, until it has `least`.
    """
    left, total = Counter(counts), sum(counts.values())
    size = min(size, total)
    wanted = Counter({label: size * count // total for label, count in counts.items()})
    by_remainder = sorted(counts, key=lambda label: (-(size * counts[label] % total), label))
    wanted.update(by_remainder[: size - wanted.total()])
    wanted |= Counter({label: min(least, count) for label, count in counts.items() if label})
    generator = random.Random(seed)
    for row in rows:  # selection sampling: every subset is as likely as another, and nothing is held
        if wanted[row.label] and generator.random() * left[row.label] < wanted[row.label]:
            wanted[row.label] -= 1
            yield row
        left[row.label] -= 1
