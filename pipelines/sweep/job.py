"""Starts or resumes a sweep: the checks, any training, the trials, and then the files."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from typing import Any

from genes_core.errors import GenesError
from genes_core.records import Row
from genes_core.settings import Settings
from pipelines import console
from pipelines.cluster.pool import with_preset
from pipelines.cluster.shipping import ShippedSettings, check_lasting, ship_model, with_absolute_folders
from pipelines.config import Config, dump_config, parse
from pipelines.evaluation.judge import check_judge, is_one_of
from pipelines.job.plan import Sources, find_models
from pipelines.job.quiz import draw_quiz
from pipelines.ray_session import Session, existing_session, ray_session
from pipelines.run import identity
from pipelines.run.folder import DISCRIMINATOR, RunFolder
from pipelines.store.location import Location
from pipelines.store.lock import hold
from pipelines.sweep.folder import SweepFolder
from pipelines.sweep.report import render_report
from pipelines.sweep.rows import split_rows, usual_size
from pipelines.sweep.settings import TuneSettings
from pipelines.sweep.workers import plan_workers
from pipelines.tables.survey import Survey
from pipelines.training import Trainer
from tuning.findings import Findings, conclude
from tuning.plan import Plan
from tuning.records import Sweep, Trial
from tuning.search import Workers, run_sweep


@dataclass(frozen=True)
class SweepJob:
    inputs: Sequence[str]
    out: str
    config: Config
    limit: int | None = None
    workers: int | None = None
    address: str | None = None


def run_tune(job: SweepJob) -> tuple[Plan, Findings]:
    tune = parse(TuneSettings, job.config.tune, "tune")
    folder = SweepFolder(Location.of(job.out))
    check_lasting(folder.location)
    folder.check_usable()
    survey = Survey(job.inputs, job.config.columns)
    with ExitStack() as stack:
        check_hold = stack.enter_context(hold(folder.location))
        earlier = folder.earlier_manifest()
        session = stack.enter_context(existing_session(job.address))
        asked = identity.with_earlier_preset(job.config.settings, earlier)
        asked = replace(with_preset(asked, session), variants=1)

        request = identity.request(asked, survey, job.limit) | {"tune": tune.request()}
        as_run = RunFolder(folder.location)
        if earlier:
            identity.check_same_request(as_run, earlier, request)
            identity.check_same_input(as_run, earlier, survey)
        trainer = Trainer(survey, asked, folder.location / DISCRIMINATOR)
        planned = _plan_sweep(job, tune, survey, asked, trainer)

        session = session or stack.enter_context(ray_session(job.address))
        workers = plan_workers(session, asked.preset, planned.trial_count(), job.workers, tune.gpus_per_trial)
        training = trainer.train(session)
        trained = with_absolute_folders(trainer.trained_settings)
        sweep = replace(planned, settings=replace(trained, label_map=planned.settings.label_map))
        models = find_models(trained, *tune.models)
        revisions = {name: model.revision for name, model in models.items()}
        if earlier:
            identity.check_same_models(as_run, earlier, revisions)
        manifest = {
            "request": request,
            "models": revisions,
            "input": {"paths": survey.paths, "fingerprint": survey.fingerprint, "rows": survey.size},
            "training": training,
        }
        folder.save_manifest(manifest)

        plan = Plan(sweep, folder.trials())
        _run_trials(plan, workers, session, folder, check_hold)
        findings = conclude(plan)
        check_hold()
        _write_results(job.config, trained, plan, findings, folder, manifest)
    return plan, findings


def _plan_sweep(
    job: SweepJob, tune: TuneSettings, survey: Survey, settings: Settings, trainer: Trainer
) -> Sweep:
    """Checks the models and the labels, and draws the rows."""
    space = tune.search_space(settings)
    models = find_models(settings, *trainer.base_models, *tune.models)
    classes = models[settings.discriminator].classes if settings.discriminator else trainer.classes
    sources = Sources(survey, settings, classes, job.limit or usual_size(settings.block_rows))
    rows = (Row(one["id"], one["text"], one["label"]) for task in sources.tasks() for one in task.to_pylist())
    search_blocks, unseen_blocks = split_rows(rows, settings.block_rows, settings.seed)
    if tune.judge and is_one_of(tune.judge, filter(None, [settings.discriminator])):
        raise GenesError("The judge is the guiding discriminator. Name another model, or leave --judge out.")
    if tune.judge:
        check_judge(tune.judge, sources.settings, sources.targets)
    quiz = draw_quiz(survey, sources.labels, settings.seed) if settings.discriminator else None
    return Sweep(
        settings=sources.settings,
        space=space,
        trials=tune.trials,
        search_blocks=search_blocks,
        unseen_blocks=unseen_blocks,
        objective=tune.objective,
        judge=tune.judge,
        language_model=tune.language_model,
        check_discriminator=quiz.give if quiz else None,
    )


def _run_trials(
    plan: Plan, workers: Workers, session: Session, folder: SweepFolder, check_hold: Callable[[], None]
) -> None:
    sweep, done = plan.sweep, len(plan.trials("search"))
    if plan.is_done:
        console.note("This sweep is already finished. A higher --trials extends it.")
        return
    console.note(
        f"{'Resuming' if done else 'Starting'}: {sweep.trial_count()} trials on up to "
        f"{sweep.rows('search'):,} rows, then the winner on {sweep.rows('confirm'):,} others. "
        f"{workers.count} worker(s) first load the models."
    )
    with console.progress("Tuning", sweep.trial_count(), unit="trial", done=done) as bar:

        def on_report(trial: Trial) -> None:
            doing = "confirming trial" if trial.stage == "confirm" else "trial"
            bar.set_postfix_str(f"{doing} {trial.number}: {len(trial.outcomes):,} rows", refresh=False)
            if trial.state not in ("running", "failed"):
                check_hold()
                folder.save_trial(trial)
            bar.update(trial.state != "running" and trial.stage == "search")

        try:
            run_sweep(plan, workers, on_report, _shipped(session, sweep))
        except KeyboardInterrupt:
            console.note("Stopped. Finished trials are safe, and the same command resumes.")
            raise


def _shipped(session: Session, sweep: Sweep) -> Callable[[], Sweep]:
    settings = ShippedSettings(session, sweep.settings)
    judge, language_model = ship_model(session, sweep.judge), ship_model(session, sweep.language_model)
    return lambda: replace(
        sweep, settings=settings.unpack(), judge=judge.unpack(), language_model=language_model.unpack()
    )


def _write_results(
    config: Config,
    settings: Settings,
    plan: Plan,
    findings: Findings,
    folder: SweepFolder,
    manifest: dict[str, Any],
) -> None:
    # The values were tuned for these models and this discriminator, so the config names them.
    best = replace(settings, sampler=findings.best, variants=config.settings.variants)
    best_yaml = dump_config(replace(config, settings=best, tune={}))
    (folder.location / "best.yaml").write_text(best_yaml)
    folder.save_table([*plan.trials("search"), *plan.trials("confirm")])
    (folder.location / "report.html").write_text(render_report(plan, findings))
    folder.save_manifest(manifest | {"findings": asdict(findings)})
