"""`genes augment`: starts or resumes a run, and exports it."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from genes_core.errors import GenesError
from pipelines import console
from pipelines.cluster.shipping import check_lasting, with_absolute_folders
from pipelines.job.setup import Job, Setup, earlier_run, set_up
from pipelines.run.export import export_run
from pipelines.run.folder import FORMAT_VERSION, Manifest, RunFolder
from pipelines.store.lock import hold
from pipelines.tables.survey import Survey


def open_job(job: Job) -> tuple[RunFolder, Survey]:
    run = RunFolder.at(job.out)
    check_lasting(run.location)
    run.check_usable()
    return run, Survey(job.inputs, job.config.columns)


def run_job(job: Job) -> Manifest:
    run, survey = open_job(job)
    export = json.loads(json.dumps(asdict(job.config.export)))
    with hold(run.location) as check_hold:
        manifest = earlier_run(job, run, survey)
        if manifest is None or len(run.finished_blocks()) < manifest["blocks"]:
            with set_up(job, run, survey, manifest) as setup:
                check_hold()
                manifest = _manifest(job, survey, setup, manifest)
                _generate(job, run, setup, manifest, check_hold)
        elif _is_exported(run, manifest, export):
            console.note("This run is already finished.")
            return manifest
        check_hold()
        manifest["input"]["paths"] = survey.paths
        manifest["requested_export"] = export
        export_run(run, manifest, survey, job.config.export)
    return manifest


def _is_exported(run: RunFolder, manifest: Manifest, export: dict[str, Any]) -> bool:
    """The same command must not undo a later `genes export`, so it is compared with its own last request."""
    is_same = manifest["state"] == "finished" and manifest["requested_export"] == export
    return is_same and (run.location / manifest["export"]["file"]).exists()


def _manifest(job: Job, survey: Survey, setup: Setup, earlier: Manifest | None) -> Manifest:
    identity = json.dumps([survey.fingerprint, setup.request], sort_keys=True)
    training_seconds = sum(report["seconds"] for report in setup.training.values())
    return {
        "format_version": FORMAT_VERSION,
        "id": hashlib.sha256(identity.encode()).hexdigest()[:8],
        "created": earlier["created"] if earlier else datetime.now(UTC).isoformat(timespec="seconds"),
        "started": time.time(),
        "state": "generating",
        "settings": asdict(with_absolute_folders(setup.settings)),
        "models": setup.revisions,
        "input": {
            "paths": survey.paths,
            "columns": asdict(job.config.columns),
            "fingerprint": survey.fingerprint,
            "rows": survey.size,
            "labels": dict(survey.label_counts),
            "sources": setup.sources.size,
        },
        "training": setup.training,
        "blocks": setup.sources.blocks,
        "pool": asdict(setup.pool),
        "counts": {},
        "export": None,
        "timings": earlier["timings"]
        if earlier
        else {"training": round(training_seconds, 2), "generation": 0},
        "request": setup.request,
        "requested_export": None,
    }


def _generate(
    job: Job, run: RunFolder, setup: Setup, manifest: Manifest, check_hold: Callable[[], None]
) -> None:
    # Ray Data takes seconds to import, which a refusal or a finished run should not wait for.
    from pipelines.job.executor import on_actors
    from pipelines.job.tasks import staged

    sources, started = setup.sources, time.monotonic()
    run.save(manifest)
    try:
        with staged(run, sources.tasks(run.finished_blocks())) as tasks:
            done = sources.size - tasks.rows
            console.note(
                f"{'Resuming' if done else 'Starting'}: {tasks.rows:,} rows to rewrite on "
                f"{setup.pool.workers} worker(s), which first load the models."
            )
            with (
                on_actors(
                    setup.session, setup.pool, sources, job.make_generator, tasks, setup.quiz
                ) as outputs,
                console.progress("Generating", sources.size, done=done) as bar,
            ):
                for output in outputs.iter_batches(
                    batch_size=None, batch_format="pyarrow", prefetch_batches=0
                ):
                    check_hold()
                    bar.update(sum(output["rows"].to_pylist()))
    except KeyboardInterrupt:
        console.note("Stopped. Finished blocks are safe, and the same command resumes.")
        raise
    except GenesError:
        manifest["state"] = "failed"
        raise
    finally:
        manifest["timings"]["generation"] = round(
            manifest["timings"]["generation"] + time.monotonic() - started, 2
        )
        with suppress(OSError, GenesError):  # an error already on its way says more than this one would
            check_hold()
            run.save(manifest)
