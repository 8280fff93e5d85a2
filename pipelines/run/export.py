"""From a run's candidates to its augmented set, report and dataset card."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import get_args

import pyarrow as pa

from genes_core.errors import GenesError
from pipelines import console
from pipelines.config import Export
from pipelines.reports.card import render_card
from pipelines.reports.run_report import render_run_report
from pipelines.run.augmented import AugmentedSet
from pipelines.run.candidates import count_statuses
from pipelines.run.folder import RunFolder
from pipelines.run.manifest import Exported, RunManifest
from pipelines.run.selection import Approved, select
from pipelines.tables import OutputFormat, write_table
from pipelines.tables.survey import Survey


def check_threshold(export: Export, run_threshold: float) -> None:
    if export.min_confidence is not None and export.min_confidence < run_threshold:
        raise GenesError(
            f"The run keeps only rows with a confidence of {run_threshold} or more, "
            f"so an export cannot go down to {export.min_confidence}."
        )


def export_run(
    run: RunFolder, manifest: RunManifest, survey: Survey, export: Export, approved: Approved | None = None
) -> None:
    """Writes the outputs and updates the manifest. The caller holds the folder."""
    started = time.monotonic()
    check_threshold(export, manifest.settings["min_confidence"])
    run.check_complete(manifest)
    augmented = AugmentedSet(survey, export.keep_columns, manifest.id)
    file = f"augmented.{export.format}"
    with run.spooled_candidates() as candidates:
        rewrites = select(candidates, export, survey.size, manifest.settings["seed"], approved)
        with (run.location / file).writing() as sink:
            write_table(_with_progress(augmented.batches(rewrites)), augmented.schema, sink, export.format)
        manifest.state = "finished"
        manifest.counts = count_statuses(candidates())
        manifest.export = Exported(
            **asdict(export),
            file=file,
            reviewed=approved is not None,
            original_rows=survey.size,
            synthetic_rows=augmented.synthetic_rows,
        )
        manifest.timings["export"] = round(time.monotonic() - started, 2)
        (run.location / "report.html").write_text(render_run_report(asdict(manifest), candidates()))
    (run.location / "README.md").write_text(render_card(asdict(manifest)))
    run.save(manifest)
    # An earlier export in another format would be taken for this one.
    for other in set(get_args(OutputFormat)) - {export.format}:
        (run.location / f"augmented.{other}").remove()


def _with_progress(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    with console.progress("Exporting", None, only_if_slow=True) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch))
