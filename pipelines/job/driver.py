"""`genes augment`: starts or resumes a run, and exports it."""

import math
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from genes_core import REVISION
from genes_core.errors import GenesError
from genes_core.settings import EDITS
from pipelines import console
from pipelines.cluster.pool import Pool
from pipelines.cluster.shared_folders import check_shared
from pipelines.cluster.shared_gpus import plan_generation
from pipelines.cluster.shipping import with_absolute_folders
from pipelines.config import Export
from pipelines.job.other_labels import relabel
from pipelines.job.plan import Sources
from pipelines.job.sample import LabelledSample
from pipelines.job.setup import Job, Setup, Trained
from pipelines.run.augmented import AugmentedSet
from pipelines.run.export import check_threshold, export_run
from pipelines.run.folder import RunFolder
from pipelines.run.manifest import RunInput, RunManifest
from pipelines.run.update import Update
from pipelines.store.manifest import as_json, digest
from pipelines.tables.survey import Survey


class RunSetup(Setup):
    """A run may also grow: by a higher limit, or by an update."""

    is_update = False

    def _go_on_from(self, earlier: RunManifest, request: dict[str, Any]) -> None:
        run, job, now = RunFolder.at(self.job.out), self.job, as_json(self.request)
        if self.survey.is_predicted:
            self.predicted |= run.predicted()
            self.survey.count()
        if request["limit"] and (job.limit or math.inf) > request["limit"]:
            self.is_update, request["limit"] = True, job.limit
        is_changed = (
            earlier.input.fingerprint != self.survey.fingerprint or request["columns"] != now["columns"]
        )
        if (job.update and is_changed) or earlier.state == "updating":
            flipped = {"flip": request["columns"]["flip"]} if "flip" in request["columns"] else {}
            self.is_update, request["columns"] = True, now["columns"] | flipped
            run.check_same_request(request, now)
        else:
            self.is_update |= bool(earlier.updates) and len(run.finished_blocks()) < earlier.blocks
            super()._go_on_from(earlier, request)

    @cached_property
    def planned(self) -> Sources:
        if self.survey.source.labels.others and not self.asked.verifies:
            raise GenesError(
                "It takes a verifier to hold or change a row's other labels. Set models.verifier."
            )
        return self.sources(self.job.limit)

    @cached_property
    def update(self) -> Update | None:
        if not (self.is_update and self.earlier):
            return None
        return Update(RunFolder.at(self.job.out), self.earlier, self.planned.rows())

    def missing(self, sources: Sources) -> Sources:
        return sources.among(self.update.missing, sources.size - self.update.done) if self.update else sources


@dataclass(frozen=True)
class Work:
    sources: Sources  # in an update, only the missing ones
    pool: Pool
    trained: Trained
    test_sample: LabelledSample | None


def run_job(job: Job) -> RunManifest:
    run = RunFolder.at(job.out)
    with ExitStack() as stack:
        setup = RunSetup(stack, job, run)
        manifest: RunManifest | None = setup.earlier
        if manifest is None or setup.is_update or len(run.finished_blocks()) < manifest.blocks:
            if not (job.update and setup.is_update):
                _check_same_generator(run, manifest)
            update = setup.update
            if manifest and not setup.missing(setup.planned).size:  # this needs neither Ray nor a model
                manifest = replace(manifest, request=setup.request, input=_input(setup.survey, 0))
            else:
                work = prepare(setup, run)
                setup.check_hold()
                manifest = _manifest(setup, work)
                _generate(setup, work, update.new if update else run, manifest)
            if update:
                setup.check_hold()
                run.save_predicted(setup.predicted)
                update.finish(manifest, setup.asked.block_rows)
        elif _is_exported(run, manifest, job.config.export):
            console.note("This run is already finished.")
            return manifest
        if setup.survey.source.labels.others and run.lacks_other_labels():
            relabel(run, setup.survey, setup.asked, setup.session, job.workers)
        setup.check_hold()
        manifest.input.paths = setup.survey.paths
        manifest.requested_export = job.config.export
        export_run(run, manifest, setup.survey, job.config.export)
    return manifest


def prepare(setup: RunSetup, run: RunFolder) -> Work:
    job, asked, sources = setup.job, setup.asked, setup.planned
    check_threshold(job.config.export, asked.min_confidence)
    augmented = AugmentedSet(setup.survey, job.config.export.keep_columns)
    for label in sources.targets:
        augmented.check_label(label)

    check_shared(setup.session, run.location)
    pool = plan_generation(setup.session, asked.preset, sources.blocks, job.workers)
    if setup.earlier and setup.session.embedded and not job.workers:
        pool = pool.with_threads(setup.earlier.pool["threads"])  # rounding depends on them

    trained = setup.train()
    if asked.has_neighbours:
        _check_kinds(trained)
    sources = setup.missing(Sources(setup.survey, trained.settings, trained.classes, job.limit))
    has_passed = bool(run.finished_blocks())
    return Work(sources, pool, trained, None if has_passed else setup.test_sample(sources))


def _check_kinds(trained: Trained) -> None:
    from genes_core.neighbours.labelling import suitable_kinds

    settings = trained.settings
    suitable = suitable_kinds(settings, trained.classes)
    if unsuitable := [kind for kind in EDITS if settings.makes(kind) and kind not in suitable]:
        why = f"{', '.join(unsuitable)}: the labels do not seem to be about abuse (see neighbours.abuse)."
        if not (suitable or settings.samples):
            raise GenesError(f"Cannot make {why}")
        console.note(f"Leaving out {why}")


def _check_same_generator(run: RunFolder, earlier: RunManifest | None) -> None:
    if earlier and earlier.revisions[-1] != REVISION and run.finished_blocks():
        raise GenesError(
            f"{run} was begun by a version of GENES that makes other twins (revision "
            f"{earlier.revisions[-1]}, now {REVISION}). Finish it with that version, or use another --out."
        )


def _is_exported(run: RunFolder, manifest: RunManifest, export: Export) -> bool:
    """The same command must not undo a later `genes export`, so it is compared with its own last request."""
    is_same = manifest.state == "finished" and manifest.requested_export == export
    return bool(is_same and manifest.export and (run.location / manifest.export.file).exists())


def _manifest(setup: Setup, work: Work) -> RunManifest:
    survey, earlier, trained = setup.survey, setup.earlier, work.trained
    identity = [survey.fingerprint, setup.request, [*trained.revisions.values()], REVISION]
    training_seconds = sum(report["seconds"] for report in trained.reports.values())
    return RunManifest(
        id=earlier.id if earlier else digest(identity, 8),
        created=earlier.created if earlier else datetime.now(UTC).isoformat(timespec="seconds"),
        started=time.time(),
        request=setup.request,
        settings=asdict(with_absolute_folders(trained.settings)),
        models=trained.revisions,
        training=trained.reports,
        input=_input(survey, work.sources.size),
        revisions=[REVISION],
        updates=earlier.updates if earlier else 0,
        blocks=work.sources.blocks,
        pool=asdict(work.pool),
        timings=earlier.timings if earlier else {"training": round(training_seconds, 2), "generation": 0},
        export=earlier.export if earlier else None,
    )


def _input(survey: Survey, sources: int) -> RunInput:
    return RunInput(
        paths=survey.paths,
        columns=asdict(survey.source.columns),
        fingerprint=survey.fingerprint,
        rows=survey.size,
        labels=dict(survey.label_counts),
        sources=sources,
    )


def _generate(setup: Setup, work: Work, run: RunFolder, manifest: RunManifest) -> None:
    # Ray Data takes seconds to import, which a refusal or a finished run should not wait for.
    from pipelines.job.executor import on_actors
    from pipelines.job.tasks import staged

    sources, make, started = work.sources, setup.job.make_generator, time.monotonic()
    run.save(manifest)
    run.save_predicted(setup.predicted)
    try:
        with staged(run, sources.tasks(run.finished_blocks())) as tasks:
            done = sources.size - tasks.rows
            console.note(
                f"{'Resuming' if done else 'Starting'}: {tasks.rows:,} rows to rewrite on "
                f"{work.pool.workers} worker(s), which first load the models."
            )
            with (
                on_actors(setup.session, work.pool, sources, make, tasks, work.test_sample) as outputs,
                console.progress("Generating", sources.size, done=done) as bar,
            ):
                for output in outputs.iter_batches(
                    batch_size=None, batch_format="pyarrow", prefetch_batches=0
                ):
                    setup.check_hold()
                    bar.update(sum(output["rows"].to_pylist()))
    except KeyboardInterrupt:
        console.note("Stopped. Finished blocks are safe, and the same command resumes.")
        raise
    except GenesError:
        manifest.state = "failed"
        raise
    finally:
        manifest.timings["generation"] = round(manifest.timings["generation"] + time.monotonic() - started, 2)
        with suppress(OSError, GenesError):  # an error already on its way says more than this one would
            setup.check_hold()
            run.save(manifest)
