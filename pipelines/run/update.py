"""Brings a run's candidates up to date with its input. A kill at any point loses no finished block.

Missing rows are generated in a folder inside the run, which stays as it was meanwhile. Then all that it is to
hold is saved in one file, and only then are its blocks written anew.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, chain, groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genes_core.errors import GenesError
from genes_core.labels import label_key
from genes_core.records import Row
from pipelines import console
from pipelines.run.candidates import SCHEMA, with_later_columns
from pipelines.run.folder import RunFolder
from pipelines.run.manifest import RunManifest
from pipelines.run.review import Review
from pipelines.run.workbook import remove_sources

# One array holds each column, and plain strings end at 2 GB.
_LARGE = pa.schema((one.name, pa.large_string() if one.type == pa.string() else one.type) for one in SCHEMA)


class KnownCandidates:
    """Candidates in memory. They are found by their source's text and label, never by position."""

    def __init__(self) -> None:
        self.tables = [_LARGE.empty_table()]
        self.places: dict[tuple[str, str], list[tuple[str, range]]] = defaultdict(list)
        self._key = cache(label_key)

    def add(self, tables: Iterable[pa.Table]) -> None:
        start = sum(map(len, self.tables))
        for table in tables:
            self.tables.append(table.cast(_LARGE))
            columns = table.select(["id", "source_text", "source_label"]).to_pydict().values()
            for (id, text, label), group in groupby(zip(*columns, strict=True)):
                place = range(start, start := start + len(list(group)))
                self.places[text, self._key(label)].append((id, place))

    def match(self, rows: Sequence[Row]) -> dict[str, range]:
        """Where each row's candidates are, by its id. Of rows that are alike, each keeps its own."""
        alike = defaultdict(list)
        for row in rows:
            alike[row.text, self._key(row.label)].append(row.id)
        found: dict[str, range] = {}
        for source, ids in alike.items():
            places = self.places.get(source, [])
            own = dict(reversed(places))
            same = {id: own[id] for id in ids if id in own}
            spare = (place for id, place in places if same.get(id) != place)
            found |= same | dict(zip((id for id in ids if id not in same), spare, strict=False))
        return found


class Update:
    """`rows` are all that could be sources now. Nothing is written before `finish`, except in `new`."""

    def __init__(self, run: RunFolder, earlier: RunManifest, rows: Iterable[Row]) -> None:
        self._run, self._earlier, self._rows, self._known = run, earlier, list(rows), KnownCandidates()
        self._folder = run.location / ".update"
        self._whole, self._tries = self._folder / "whole.parquet", self._folder / "tries"
        self.new = RunFolder(self._tries / uuid.uuid4().hex)  # where the missing rows are to be generated
        if earlier.state == "updating":
            self._known.add([with_later_columns(self._whole.read_parquet(), _LARGE)])
        else:
            self._known.add(run.read_candidates())
        is_whole = earlier.state != "updating" and len(run.finished_blocks()) == earlier.blocks
        self._in_place = sum(map(len, self._known.tables)) if is_whole else 0
        texts = {text for text, _ in self._known.places}
        if texts and texts.isdisjoint(row.text for row in self._rows):
            raise GenesError(
                f"The input has none of the sources of {run}, so an update would delete every twin. "
                "Give all the rows, old and new, or use another --out."
            )
        for stopped in self._tries.entries():
            self._known.add(RunFolder(self._tries / stopped.base_name).read_candidates())
        found = self._known.match(self._rows)
        self.done, self.missing = len(found), [row for row in self._rows if row.id not in found]

    def finish(self, manifest: RunManifest, block_rows: int) -> None:
        """Gives the run the candidates of the present rows and no others, and then this manifest."""
        run, (whole, ends, unmoved) = self._run, self._arranged()
        if review := Review.of(run, self._earlier):
            review.save(run)  # format 1 knows its decisions by ids, which may now change
        if gone := {text for text, _ in self._known.places} - {row.text for row in self._rows}:
            remove_sources(run, manifest.id, gone)
        self._whole.write_parquet(whole)
        manifest.state, manifest.updates = "updating", self._earlier.updates + 1
        manifest.revisions = sorted(whole["revision"].unique().to_pylist())
        starts = [0, *ends][: len(ends) : block_rows]
        manifest.input.sources, manifest.blocks = len(ends), len(starts)
        run.save(manifest)

        if unmoved and starts[1:2] != [len(run.read_block(0))]:  # blocks of another size
            unmoved = 0
        for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(whole)], strict=True)):
            if end >= unmoved:
                run.write_block(number, whole[start:end].cast(SCHEMA))
        for number in run.finished_blocks().keys() - range(manifest.blocks):
            run.block(number).remove()
        if review:
            review.among([whole]).save(run)
        self._tries.remove_folder()
        manifest.state = "generating"
        run.save(manifest)
        self._folder.remove_folder()
        console.note(
            f"Updated: {self.done:,} source(s) kept their candidates, and {len(ends) - self.done:,} are new."
        )

    def _arranged(self) -> tuple[pa.Table, list[int], int]:
        """The candidates in the input's order and with its ids, and where each source's end.

        Last, how many at the start the run already has in their place, as when rows were only appended.
        """
        self._known.add(self.new.read_candidates())
        known, found = pa.concat_tables(self._known.tables), self._known.match(self._rows)
        places = {row.id: found[row.id] for row in self._rows if row.id in found}
        positions = np.fromiter(chain.from_iterable(places.values()), int)
        ids = pa.array([id for id, place in places.items() for _ in place], pa.large_string())
        whole = known.take(positions)
        stays = (positions == np.arange(len(whole))) & pc.equal(whole["id"], ids).to_numpy()
        unmoved = int(np.cumprod(stays[: self._in_place]).sum())
        ends = list(accumulate(map(len, places.values())))
        return whole.set_column(SCHEMA.get_field_index("id"), "id", ids), ends, unmoved
