"""Which candidates join the augmented set. Only one number a candidate is ever held in memory."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genes_core.records import FLIP
from pipelines.config import Export
from pipelines.run.folder import Candidates
from pipelines.run.review import PERSON


def select(candidates: Candidates, export: Export, original_rows: int, seed: int) -> Iterator[pa.Table]:
    """The kept rows that are over the threshold; of those the top n; of those the mix."""
    chosen: Candidates = partial(_eligible, candidates, export.min_confidence or 0)
    if export.top_n is not None:
        chosen = _best(chosen, _confidence, export.top_n)
    if export.mix is not None:
        most = int(original_rows * export.mix / (1 - export.mix) + 1e-6)
        chosen = _best(chosen, partial(_draws, seed), most)
    return chosen()


def random_sample(candidates: Candidates, size: int, seed: int) -> Iterator[pa.Table]:
    """Of the kept rows. A smaller sample is a part of a larger one."""
    return _best(partial(_eligible, candidates, 0), partial(_draws, f"sample {seed}"), size)()


def _eligible(candidates: Candidates, threshold: float) -> Iterator[pa.Table]:
    for table in candidates():
        kept = table.filter(pc.field("status") == "kept")
        yield kept.filter(_confidence(kept) >= threshold)


def _best(candidates: Candidates, score: Callable[[pa.Table], np.ndarray], count: int) -> Candidates:
    """The `count` rows that score highest, in their old order. Of equals, the earlier wins."""
    scores = np.concatenate([np.empty(0), *map(score, candidates())])
    if count >= len(scores):
        return candidates
    scores.sort()
    cutoff = scores[-count] if count else np.inf
    ties_allowed = count - int((scores > cutoff).sum())

    def chosen() -> Iterator[pa.Table]:
        ties_left = ties_allowed
        for table in candidates():
            values = score(table)
            ties = (values == cutoff) & (np.cumsum(values == cutoff) <= ties_left)
            ties_left -= int(ties.sum())
            yield table.filter((values > cutoff) | ties)

    return chosen


def _confidence(table: pa.Table) -> np.ndarray:
    """A person's word is as good as any score. A neighbour may have only the verifier's."""
    scores = pc.coalesce(*(table[name] for name in ("p_target", "p_verified") if name in table.column_names))
    return pc.if_else(pc.equal(table["method"], PERSON), 1.0, scores).fill_null(0).to_numpy().copy()


def _draws(seed: int | str, table: pa.Table) -> np.ndarray:
    """A seeded draw for each row, so that a smaller mix is a subset of a larger one."""
    digests = (hashlib.blake2b(ascii((seed, key)).encode(), digest_size=6).digest() for key in _keys(table))
    return np.array([int.from_bytes(digest) for digest in digests], float)


def _keys(table: pa.Table) -> Iterator[tuple[object, ...]]:
    for id, variant, kind in zip(*table.select(["id", "variant", "kind"]).to_pydict().values(), strict=True):
        yield (id, variant) if kind == FLIP else (id, variant, kind)  # twins keep the draws of format 1
