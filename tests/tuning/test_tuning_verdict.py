from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core import GenesError, Row, Sampler, Settings
from pipelines.cluster.pool import Pool
from pipelines.sweep import workers
from pipelines.sweep.rows import split_rows
from tests.support.scripted_trials import pair_score, scripted_sweep
from tuning.findings import conclude, front
from tuning.objective import RowOutcome, measure
from tuning.plan import Plan
from tuning.records import Trial
from tuning.space import paper_settings
from tuning.verdict import compare, decide, gain_for_cost


def outcomes(successes, rows=100, cost=10):
    return tuple(RowOutcome(number < successes, True, True, cost) for number in range(rows))


def score(pairs, cost=10):
    return measure(pairs, [True] * len(pairs), [cost] * len(pairs), "flipped_and_similar")[1]["score"]


def test_ties_go_to_fluency_variety_and_cost_but_the_objective_comes_first():
    varied = [pair_score(added=(f"word{number}",)) for number in range(20)]
    assert score(varied) > score([replace(one, perplexity_ratio=3) for one in varied])
    assert score(varied) > score([replace(one, added=("awful",)) for one in varied])
    assert score(varied) > score(varied, cost=11)
    clumsy = [pair_score(added=("awful",), perplexity_ratio=3)] * 20
    assert score(clumsy, cost=1000) > score(varied[:17] + [pair_score(False)] * 3, cost=0)


def test_with_a_judge_the_flips_are_the_judges():
    _, figures = measure(
        [pair_score(judged=True), *[pair_score(judged=False)] * 3], [True] * 4, [1] * 4, "flipped_and_similar"
    )
    assert (figures["objective"], figures["flipped_and_similar"]) == (0.25, 1)


@pytest.mark.parametrize(
    ("winner", "verdict"),
    [
        (outcomes(90), "better"),
        (outcomes(83), "not_better"),
        (outcomes(80), "not_better"),
        (outcomes(80, cost=5), "better_on_ties"),
        (outcomes(79, cost=5), "not_better"),
    ],
)
def test_the_verdict(winner, verdict):
    assert decide(compare(winner, outcomes(80))) == verdict


def test_for_cost_counts_kept_twins_and_the_judge_only_reports():
    scores = [
        pair_score(judged=False),
        pair_score(judged=True),
        pair_score(judged=True),
        pair_score(judged=True),
    ]
    rows, figures = measure(scores, [True, True, False, False], [10] * 4, "confirmed_for_cost")
    assert (figures["objective"], figures["score"]) == (0.5, 50)
    assert [row.judged for row in rows] == [False, True, False, False]


@pytest.mark.parametrize(
    ("winner", "gain", "verdict"),
    [
        (outcomes(60, cost=5), 0.5, "better"),
        (outcomes(90, cost=15), -0.25, "not_better"),
        (outcomes(81), 0.0125, "not_better"),
    ],
)
def test_the_gain_for_cost_is_a_ratio_of_rates(winner, gain, verdict):
    found = gain_for_cost(winner, outcomes(80))
    assert (found.value, decide({"for_cost": found})) == (pytest.approx(gain), verdict)


def test_equal_samplers_are_seldom_called_better():
    draws = np.random.default_rng(0).random((200, 2, 60)) < 0.8
    rows = [[[RowOutcome(hit, True, True, 1) for hit in side] for side in both] for both in draws]
    assert sum(decide(compare(*both)) == "better" for both in rows) <= 10


def test_a_lucky_winner_leaves_the_defaults_standing(tmp_path):
    plan = Plan(scripted_sweep(tmp_path, trials=3))
    while trial := plan.start_next():
        lucky = trial.number == 2 and trial.stage == "search"
        plan.record(replace(trial, state="completed", curve=(0.9 if lucky else 0.5,), outcomes=outcomes(50)))
    findings = conclude(plan)
    assert (findings.winner, findings.against["defaults"].verdict) == (2, "not_better")
    assert findings.best == plan.sweep.settings.sampler


def test_the_grid_runs_each_point_once_and_in_full(tmp_path):
    sweep = replace(scripted_sweep(tmp_path, trials=99), space=None)
    sweep = replace(sweep, settings=Settings(method="genes", sampler=paper_settings(Sampler())))
    assert [name for name, _ in sweep.fixed_trials()] == ["defaults", *["grid"] * 4]
    assert (sweep.trial_count(), sweep.may_stop("search")) == (5, False)


def test_the_front_holds_what_nothing_cheaper_matches():
    points = [(1, 0.5, "completed"), (2, 0.5, "completed"), (3, 0.9, "completed"), (1, 1.0, "stopped")]
    trials = [
        Trial(number=n, name="", sampler=Sampler(), state=state, measures={"cost": cost, "objective": value})
        for n, (cost, value, state) in enumerate(points)
    ]
    assert [trial.number for trial in front(trials)] == [0, 2]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(10, 700), st.integers(0, 99))
def test_no_text_is_both_searched_and_unseen(size, seed):
    rows = [Row(str(number), f"text {number % size}", "a") for number in range(size + 20)]
    search, unseen = split_rows([*rows, Row("x", " ", "a"), Row("y", "unlabelled", "")], 32, seed)
    texts = [row.text for block in search + unseen for row in block]
    assert len(texts) == len(set(texts)) == size
    assert len(search) > 1 and unseen and max(map(len, search + unseen)) <= 32


def test_trials_share_gpus(monkeypatch):
    monkeypatch.setattr(workers, "plan_pool", lambda *_: Pool(2, 2, threads=4, gpus=1))
    planned = workers.plan_workers(None, "gpu", 32, None, 0.5)
    assert (planned.count, planned.resources["gpu"], planned.threads) == (4, 0.5, 2)
    monkeypatch.setattr(workers, "plan_pool", lambda *_: Pool(2, 2, threads=1, gpus=0))
    with pytest.raises(GenesError, match="no GPU"):
        workers.plan_workers(None, "cpu", 32, None, 0.5)
