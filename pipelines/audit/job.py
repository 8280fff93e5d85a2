"""The audit from start to end."""

import time
from dataclasses import asdict, replace
from importlib.util import find_spec
from typing import Any

from genes_core.errors import GenesError
from genes_core.hub import find_model
from genes_core.model_names import runs_code
from genes_core.settings import Settings
from pipelines.audit.arms import plan_arms
from pipelines.audit.figures import Predictions
from pipelines.audit.fits import Fitter, compare_domains
from pipelines.audit.inputs import Files, read_inputs
from pipelines.audit.lexica import load_lexica
from pipelines.audit.pipeline import unfitted
from pipelines.audit.report import render_report
from pipelines.audit.settings import AuditSettings
from pipelines.audit.study import prepare_study
from pipelines.audit.tasks import CachedRunner
from pipelines.cluster.model_cache import local_model
from pipelines.cluster.pool import plan_pool, with_preset
from pipelines.cluster.shared_folders import check_lasting
from pipelines.cluster.shipping import ship_model
from pipelines.ray_session import ray_session
from pipelines.store.location import Location
from pipelines.store.lock import hold

FORMAT_VERSION = 1


def run_audit(
    files: Files,
    out: Location,
    settings: AuditSettings,
    address: str | None = None,
    workers: int | None = None,
) -> dict[str, Any]:
    """Writes audit.json and report.html into `out`, and returns the former's content."""
    started = time.monotonic()
    _check(out, settings)
    lexica = load_lexica({name: _read_lexicon(path) for name, path in settings.lexica.items()})
    study = prepare_study(read_inputs(files, settings.positive), lexica, settings)
    pipeline = unfitted(local_model(settings.classifier)) if runs_code(settings.classifier) else None
    is_encoder = not settings.linear and pipeline is None
    models = filter(None, (settings.classifier if is_encoder else "", settings.mauve))
    revisions = {name: find_model(local_model(name)).revision for name in models}
    arms = plan_arms(study, settings)
    (out / "fits" / ".keep").write_bytes(b"")  # an unwritable folder fails now, not after the first fit

    with hold(out), ray_session(address) as session:
        tasks = len(arms) * settings.seeds
        runner = CachedRunner(out / "fits", {"num_cpus": 1}, workers or tasks)
        if is_encoder:
            settings = replace(settings, preset=with_preset(Settings(preset=settings.preset), session).preset)
            pool = plan_pool(session, settings.preset, tasks, workers)
            runner = CachedRunner(out / "fits", pool.resources, pool.most_workers)
        fitter, parameters = Fitter(arms, study, settings, runner), {}
        if settings.linear:
            fits, searched = fitter.linear()
            parameters = asdict(searched)
        elif is_encoder:
            fits = fitter.encoder(ship_model(session, settings.classifier), revisions[settings.classifier])
        else:
            fits = fitter.pipeline(pipeline)
        mauve = {}
        if settings.mauve:
            model = ship_model(session, settings.mauve)
            mauve = compare_domains(study, settings.seed, runner, model, revisions[settings.mauve])

    audit = {
        "format_version": FORMAT_VERSION,
        **Predictions(arms, fits, study, lexica, settings).figures(parameters),
        "mauve": mauve,
        "classes": study.classes,
        "positive": study.classes[study.positive],
        "data": study.counts,
        "files": asdict(files),
        "settings": asdict(settings),
        "models": revisions,
        "tasks": {"computed": runner.computed, "reused": runner.reused},
        "seconds": round(time.monotonic() - started, 1),
    }
    (out / "report.html").write_text(render_report(audit))
    (out / "audit.json").write_json(audit)
    return audit


def _check(out: Location, settings: AuditSettings) -> None:
    check_lasting(out)
    if (out / "report.html").exists() and not (out / "fits").exists():
        raise GenesError(f"{out} holds another command's report.html. Give the audit a folder of its own.")
    if settings.mauve and not find_spec("mauve"):
        raise GenesError("--mauve needs the optional extra `mauve`: pip install mauve-text.")


def _read_lexicon(path: str) -> bytes:
    if not Location.of(path).exists():
        raise GenesError(f"There is no lexicon file {path}.")
    return Location.of(path).read_bytes()
