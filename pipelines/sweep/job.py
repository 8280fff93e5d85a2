"""Starts or resumes a sweep: the checks, any training, the trials, and then the files."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace

from genes_core.errors import GenesError
from genes_core.settings import Settings
from genes_core.settings.parsing import parse
from pipelines import console
from pipelines.cluster.shipping import ShippedSettings, ship_model, with_absolute_folders
from pipelines.config import Config, dump_config
from pipelines.evaluate.judge import check_judge, is_one_of
from pipelines.job.setup import Job, Setup
from pipelines.ray_session import Session
from pipelines.store.manifest import Input
from pipelines.sweep.folder import SweepFolder, SweepManifest
from pipelines.sweep.report import render_report
from pipelines.sweep.rows import split_rows, usual_size
from pipelines.sweep.settings import TuneSettings
from pipelines.sweep.workers import plan_workers
from tuning.findings import Findings, conclude
from tuning.plan import Plan
from tuning.records import Sweep, Trial
from tuning.search import Workers, run_sweep


def run_tune(job: Job) -> tuple[Plan, Findings]:
    config, folder = job.config, SweepFolder.at(job.out)
    tune = parse(TuneSettings, config.tune, "tune", Config)
    one_variant = replace(config, settings=replace(config.settings, variants=1))
    with ExitStack() as stack:
        setup = Setup(stack, replace(job, config=one_variant), folder, tune=tune.request())
        planned, session, survey = _plan_sweep(setup, tune), setup.session, setup.survey
        for line in survey.notes:
            console.note(line)
        workers = plan_workers(
            session, setup.asked.preset, planned.trial_count(), job.workers, tune.gpus_per_trial
        )
        trained = setup.train(*tune.models)
        settings = with_absolute_folders(trained.settings)
        manifest = SweepManifest(
            request=setup.request,
            input=Input(paths=survey.paths, fingerprint=survey.fingerprint, rows=survey.size),
            models=trained.revisions,
            training=trained.reports,
        )
        folder.save(manifest)

        sweep = replace(planned, settings=replace(settings, label_map=planned.settings.label_map))
        plan = Plan(sweep, folder.trials())
        _run_trials(plan, workers, session, folder, setup.check_hold)
        findings = conclude(plan)
        setup.check_hold()
        _write_results(config, settings, plan, findings, folder)
        folder.save(replace(manifest, findings=asdict(findings)))
    return plan, findings


def _plan_sweep(setup: Setup, tune: TuneSettings) -> Sweep:
    """Checks the models and the labels, and draws the rows."""
    settings = setup.asked
    space = tune.search_space(settings)
    sources = setup.sources(setup.job.limit or usual_size(settings.block_rows), *tune.models)
    search_blocks, unseen_blocks = split_rows(sources.chosen(), settings.block_rows, settings.seed)
    if tune.judge and is_one_of(tune.judge, filter(None, [settings.discriminator])):
        raise GenesError("The judge is the guiding discriminator. Name another model, or leave --judge out.")
    if tune.judge:
        check_judge(tune.judge, sources.settings, sources.targets)
    sample = setup.test_sample(sources)
    return Sweep(
        settings=sources.settings,
        space=space,
        trials=tune.trials,
        search_blocks=search_blocks,
        unseen_blocks=unseen_blocks,
        objective=tune.objective,
        judge=tune.judge,
        language_model=tune.language_model,
        check_discriminator=sample.check_discriminator if sample else None,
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
    config: Config, settings: Settings, plan: Plan, findings: Findings, folder: SweepFolder
) -> None:
    # The values were tuned for these models and this discriminator, so the config names them.
    best = replace(settings, sampler=findings.best, variants=config.settings.variants)
    best_yaml = dump_config(replace(config, settings=best, tune={}))
    (folder.location / "best.yaml").write_text(best_yaml)
    folder.save_table([*plan.trials("search"), *plan.trials("confirm")])
    (folder.location / "report.html").write_text(render_report(plan, findings))
