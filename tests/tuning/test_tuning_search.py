"""The sweep on real Ray Tune, with scripted trials."""

import signal
from dataclasses import replace

import pytest

from genes_core import GenesError
from pipelines.store.location import Location
from pipelines.sweep.folder import SweepFolder
from pipelines.sweep.report import render_report, summary_lines
from tests.support.browser import opened
from tests.support.scripted_trials import DEADLY_BETA2, REFUSED_BETA2, ScriptedRunner, scripted_sweep
from tuning.findings import conclude, effects
from tuning.plan import Plan
from tuning.search import Workers, run_sweep

pytestmark = pytest.mark.usefixtures("ray_cluster")


def run(plan, on_report=lambda trial: None, workers=1):
    run_sweep(plan, Workers(workers, {"cpu": 1}), on_report, runner=ScriptedRunner)
    return plan


@pytest.fixture(scope="module")
def finished(ray_cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("loads")
    return run(Plan(scripted_sweep(folder, trials=12))), len(list(folder.iterdir()))


def test_the_search_finds_the_better_setting_and_stops_the_laggards(finished):
    plan, loads = finished
    trials, findings = plan.trials("search"), conclude(plan)

    assert loads == 1
    assert [trial.name for trial in trials] == ["defaults", "paper", *["optuna"] * 10]
    assert findings.best.beta1 > 35
    assert {one.verdict for one in findings.against.values()} == {"better"}
    assert {len(trial.outcomes) for trial in plan.trials("confirm")} == {96}
    assert {len(trial.curve) for trial in trials if trial.state == "stopped"} in ({1}, {1, 5})
    assert findings.evaluations.search == 16 * sum(len(trial.curve) for trial in trials)
    assert findings.evaluations.search < findings.evaluations.without_stopping == 12 * 96
    assert effects(trials)["beta1"] > 0.9


def test_a_stopped_sweep_resumes_from_its_files_to_the_same_trials(finished, tmp_path):
    folder, sweep = SweepFolder(Location.of(tmp_path / "out")), scripted_sweep(tmp_path, trials=12)

    def save_until_the_disk_is_full(trial):
        if trial.number == 5:
            raise OSError("No space left on device")
        if trial.state != "running":
            folder.save_trial(trial)

    with pytest.raises(OSError, match="No space"):
        run(Plan(sweep), save_until_the_disk_is_full)
    rerun = []
    resumed = run(Plan(sweep, folder.trials()), rerun.append)

    assert {trial.number for trial in rerun if trial.stage == "search"} == set(range(5, 12))
    for stage in ("search", "confirm"):
        ours, unbroken = (
            [replace(one, seconds=0) for one in plan.trials(stage)] for plan in (resumed, finished[0])
        )
        assert ours == unbroken


def test_no_trial_is_stopped_on_a_handful_of_rows(tmp_path):
    sweep = scripted_sweep(tmp_path, trials=5, blocks=2)
    rows = [row for block in sweep.search_blocks for row in block]
    plan = run(Plan(replace(sweep, search_blocks=[rows[start : start + 4] for start in range(0, 32, 4)])))
    assert {len(trial.outcomes) for trial in plan.trials("search") if trial.state == "stopped"} == {16}


def test_ctrl_c_is_not_taken_for_the_end(tmp_path):
    plan, once = Plan(scripted_sweep(tmp_path, trials=12)), [signal.SIGINT]
    with pytest.raises(KeyboardInterrupt):
        run(plan, lambda trial: once and signal.raise_signal(once.pop()))
    assert not plan.is_done


def test_a_trial_that_kills_its_worker_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr("tuning.search.RETRIES", 1)
    plan = run(Plan(scripted_sweep(tmp_path, trials=3, blocks=2, space={"beta2": [DEADLY_BETA2]})), workers=2)
    assert plan.trials("search")[2].state == "failed"
    assert conclude(plan).against["defaults"].verdict == "same_trial"


def test_a_workers_own_message_reaches_the_user(tmp_path):
    with pytest.raises(GenesError, match="The script refuses"):
        run(Plan(scripted_sweep(tmp_path, trials=12, beta2=REFUSED_BETA2)))


def test_the_summary_and_the_page_give_both_comparisons(finished, tmp_path):
    plan, findings = finished[0], conclude(finished[0])
    summary = "\n".join(summary_lines(plan, findings))
    assert "against the defaults on 96 unseen rows" in summary and "against the paper's settings" in summary
    assert f"{findings.evaluations.search:,} of the 1,152" in summary

    (tmp_path / "report.html").write_text(render_report(plan, findings))
    with opened(tmp_path / "report.html") as page:
        assert "is better than the defaults" in page.inner_text(".verdict.good")
        assert page.locator("#front svg title").count() == page.locator("#trials tbody tr").count() == 12
        assert page.locator("#effects svg title").count() == 12
