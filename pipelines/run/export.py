"""From a run's candidates to its augmented set, report and dataset card."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict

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
from pipelines.run.review import Review
from pipelines.run.selection import select
from pipelines.tables import write_table
from pipelines.tables.survey import Survey


def check_threshold(export: Export, run_threshold: float) -> None:
    if export.min_confidence is not None and export.min_confidence < run_threshold:
        raise GenesError(
            f"The run keeps only rows with a confidence of {run_threshold} or more, "
            f"so an export cannot go down to {export.min_confidence}."
        )


def export_run(run: RunFolder, manifest: RunManifest, survey: Survey, export: Export) -> None:
    """Writes the outputs and updates the manifest. The caller holds the folder."""
    started = time.monotonic()
    check_threshold(export, manifest.settings["min_confidence"])
    run.check_complete(manifest)
    if survey.source.labels.others and run.lacks_other_labels():
        raise GenesError(
            f"Twins of {run} still lack their other labels. Run its genes augment command again."
        )
    if review := Review.of(run, manifest):
        review.save(run)  # format 1 has its decisions only in the file that is about to be replaced
    earlier = manifest.export
    augmented = AugmentedSet(survey, export.keep_columns, manifest.id)
    file = f"augmented.{export.format}"
    with run.spooled_candidates() as candidates:
        rewrites = select(
            lambda: review.apply(candidates()), export, survey.training_size, manifest.settings["seed"]
        )
        with (run.location / file).writing() as sink:
            write_table(_with_progress(augmented.batches(rewrites)), augmented.schema, sink, export.format)
        manifest.state, manifest.input.notes = "finished", survey.notes
        manifest.counts = count_statuses(candidates())
        manifest.export = Exported(
            **asdict(export),
            file=file,
            reviewed=review.only_approved,
            rejected=sum(not one.approved for one in review.decisions.values()),
            corrected=sum(bool(one.corrections) for one in review.decisions.values()),
            original_rows=survey.size,
            synthetic_rows=augmented.synthetic_rows,
        )
        manifest.timings["export"] = round(time.monotonic() - started, 2)
        (run.location / "report.html").write_text(render_run_report(asdict(manifest), candidates()))
    (run.location / "README.md").write_text(render_card(asdict(manifest)))
    if earlier and earlier.file != file:  # it would be taken for this export
        (run.location / earlier.file).remove()
    run.save(manifest)


def _with_progress(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    with console.progress("Exporting", None, only_if_slow=True) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch))
