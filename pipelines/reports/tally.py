"""One pass over a run's candidates, in memory that does not grow with their number."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.tables.writers import regroup

SCORES = ("p_verified", "p_target", "bertscore", "bleu2")
FINE_EDGES = np.linspace(0, 1, 201)
KEPT_SAMPLED = 2000
DROPPED_SAMPLED = 100
REASONS_COUNTED = 100  # for each status
NOT_ATTEMPTED = ("skipped", "failed")


class Sample:
    """The rows whose ids hash lowest: a uniform sample that does not depend on the order of the rows."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._ranks = np.empty(0, np.uint64)
        self.rows: list[dict] = []

    def add(self, table: pa.Table) -> None:
        keys = zip(table["id"].to_pylist(), table["variant"].to_pylist(), strict=True)
        digests = b"".join(
            blake2b(f"{variant} {id}".encode(), digest_size=8).digest() for id, variant in keys
        )
        ranks = np.concatenate([self._ranks, np.frombuffer(digests, "<u8")])
        chosen = np.argsort(ranks, kind="stable")[: self._size]
        held = len(self.rows)
        new = iter(table.take(chosen[chosen >= held] - held).to_pylist())
        self.rows = [self.rows[index] if index < held else next(new) for index in chosen]
        self._ranks = ranks[chosen]


class Tally:
    def __init__(self, candidates: Iterable[pa.Table]) -> None:
        self.statuses: Counter[str] = Counter()
        self.reasons: dict[str, Counter[str]] = defaultdict(Counter)
        self.directions: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        # For each score: the counts of kept rows, then of the others, between FINE_EDGES
        self.scores = {name: np.zeros((2, len(FINE_EDGES) - 1), int) for name in SCORES}
        self.kept = Sample(KEPT_SAMPLED)
        self.dropped = Sample(DROPPED_SAMPLED)
        for table in regroup(candidates):
            self._add(table)

    def _add(self, table: pa.Table) -> None:
        for status, reason, rows in _count(table, "status", "reason"):
            self.statuses[status] += rows
            if reason and (reason in self.reasons[status] or len(self.reasons[status]) < REASONS_COUNTED):
                self.reasons[status][reason] += rows

        attempted = table.filter(~pc.field("status").isin(NOT_ATTEMPTED))
        for source, target, status, rows in _count(attempted, "source_label", "label", "status"):
            self.directions[source, target][status] += rows

        kept = attempted.filter(pc.field("status") == "kept")
        dropped = attempted.filter(~pc.field("status").isin(["kept", "unedited"]))
        self.kept.add(kept)
        self.dropped.add(dropped)
        for name, counts in self.scores.items():
            for series, part in zip(counts, (kept, dropped), strict=True):
                series += np.histogram(part[name].drop_null().to_numpy().clip(0, 1), FINE_EDGES)[0]


def _count(table: pa.Table, *keys: str) -> Iterable[tuple]:
    counts = table.group_by(list(keys), use_threads=False).aggregate([([], "count_all")])
    return zip(*counts.select([*keys, "count_all"]).to_pydict().values(), strict=True)
