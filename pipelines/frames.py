"""The commands for Python: a table in memory goes in, and one of its type comes out."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from genes_core.errors import GenesError
from genes_core.records import Pair, Pairs
from genes_core.settings import Settings
from pipelines import console
from pipelines.commands import summaries
from pipelines.config import Config, Export
from pipelines.job.worker import MakeGenerator, load_generator
from pipelines.store.location import Location
from pipelines.tables import Columns, find_column

Folder = str | PathLike[str] | None


def augment(
    dataset: Any,
    settings: Settings | None = None,
    *,
    columns: Columns | None = None,
    limit: int | None = None,
    workers: int | None = None,
    make_generator: MakeGenerator = load_generator,
    export: Export | None = None,
    out: Folder = None,
) -> Any:
    """`genes augment` on a DataFrame or a `datasets.Dataset`. With `out`, the run is kept there and resumes.

    A Ray Dataset gives the candidates, not the augmented set.
    """
    settings, columns = settings or Settings(), columns or Columns()
    if _is_a(dataset, "ray.data", "Dataset"):
        if export or out:
            raise GenesError("A Ray Dataset gives its candidates, so export and out do not apply.")
        from pipelines.job.dataset import augment as augment_on_ray

        return augment_on_ray(
            dataset, settings, columns=columns, limit=limit, workers=workers, make_generator=make_generator
        )
    from pipelines.job.driver import run_job
    from pipelines.job.setup import Job

    config = Config(settings, columns, replace(export or Export(), format="parquet"))
    with _on_disk(dataset, out) as (inputs, run):
        manifest = run_job(Job(inputs, run, config, limit, workers, make_generator=make_generator))
        for line in (*summaries.trust_lines(manifest.settings, {}), summaries.yield_line(manifest.counts)):
            console.note(line)
        return _read_like(dataset, Location.of(run) / "augmented.parquet")


def find_failures(
    dataset: Any,
    classifier: Any,
    settings: Settings | None = None,
    *,
    columns: Columns | None = None,
    limit: int | None = None,
    out: Folder = None,
) -> Any:
    """`genes probe` on a DataFrame or a `datasets.Dataset`. With `out`, the probe and its page are kept."""
    from pipelines.probe.folder import FAILURES
    from pipelines.probe.job import run_probe
    from pipelines.probe.report import summary_lines

    config = Config(replace(settings or Settings(), discriminator=classifier), columns or Columns())
    with _on_disk(dataset, out) as (inputs, folder):
        for line in summary_lines(run_probe(inputs, folder, config, limit), str(out or "")):
            console.note(line)
        return _read_like(dataset, Location.of(folder) / FAILURES)


def edits(table: Any, columns: Columns | None = None) -> Pairs:
    """The edits in an augmented set or a table of failures. A notebook shows them marked."""
    frame = table if isinstance(table, pd.DataFrame) else table.to_pandas()
    frame = frame.astype("string").fillna("")
    if "source_id" not in frame:
        wanted = [
            name for name in ("id", "source_text", "source_label", "text", "label", "kind") if name in frame
        ]
        if not {"source_text", "text", "label"} <= set(wanted):
            raise GenesError("This is neither an augmented set nor a table with source_text, text and label.")
        return Pairs(Pair(**row) for row in frame[wanted].to_dict("records"))
    columns = columns or Columns()
    id, text, label = (
        find_column(list(frame), name)
        for name in (columns.id or "id", columns.text, columns.label or "label")
    )
    sources = {row[id]: row for row in frame.to_dict("records")}
    return Pairs(
        Pair(source[text], row[text], row[label], id=source[id], source_label=source[label], kind=row["kind"])
        for row in sources.values()
        if row["source_id"] and (source := sources.get(row["source_id"]))
    )


@contextmanager
def _on_disk(dataset: Any, out: Folder) -> Iterator[tuple[list[str], str]]:
    """The input's paths and the output folder. The commands' reader gives rows their ids and labels."""
    with tempfile.TemporaryDirectory(prefix="genes-") as scratch:
        file = Path(scratch, "rows.parquet")
        if isinstance(dataset, pd.DataFrame):
            pq.write_table(_as_arrow(dataset), file)
        elif _is_a(dataset, "datasets", "Dataset"):
            pq.write_table(dataset.with_format("arrow")[:].cast(dataset.features.arrow_schema), file)
        else:
            raise GenesError(f"Give a DataFrame or a datasets.Dataset, not a {type(dataset).__name__}.")
        yield [str(file)], str(out or Path(scratch, "out"))


def _as_arrow(frame: pd.DataFrame) -> pa.Table:
    """An index is kept, as a column, only if it has a name."""
    try:
        return pa.Table.from_pandas(frame.reset_index(drop=not all(frame.index.names)), preserve_index=False)
    except pa.ArrowException, ValueError:  # the message would quote a cell
        raise GenesError("Each column needs a name of its own, and values of one type.") from None


def _read_like(dataset: Any, file: Location) -> Any:
    table = file.read_parquet()
    return table.to_pandas() if isinstance(dataset, pd.DataFrame) else sys.modules["datasets"].Dataset(table)


def _is_a(value: object, module: str, name: str) -> bool:
    """Without importing the module, which takes seconds."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))
