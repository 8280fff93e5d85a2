from dataclasses import replace

import torch

from genes_core import Row, Sampler
from genes_core.models.encoder import Encoder
from pipelines.sweep.report import render_report, summary_lines
from tests.support.rudeness import RUDENESS
from tests.support.tiny import MODELS, tiny_settings
from tuning.findings import conclude
from tuning.plan import Plan
from tuning.records import Sweep
from tuning.space import parse_space
from tuning.trainable import TrialRunner


def test_a_sweep_for_cost_counts_work_and_loads_each_model_once(monkeypatch):
    loads, load = [], Encoder.load
    monkeypatch.setattr(Encoder, "load", lambda *arguments: loads.append(arguments) or load(*arguments))
    models = replace(MODELS, verifier=RUDENESS, precision="float32")
    rows = [Row(food, f"The {food} was daft.", "rude") for food in ("soup", "tea")]
    sweep = Sweep(
        settings=tiny_settings(discriminator=RUDENESS, models=models, sampler=Sampler(proposals=16)),
        space=parse_space({"proposals": [2]}),
        trials=2,
        search_blocks=[rows[:1]],
        unseen_blocks=[rows[1:]],
        objective="confirmed_for_cost",
        language_model=MODELS.fluency,
    )
    plan, runner = Plan(sweep), object.__new__(TrialRunner)  # without Tune's folders
    runner.setup({"trial": None}, lambda: sweep, torch.get_num_threads())
    while trial := plan.start_next():
        runner.reset_config({"trial": trial})
        plan.record(replace(runner.step()["trial"], state="completed"))

    defaults, cheaper = (trial.measures for trial in plan.trials("search"))
    assert 0 < cheaper["cost"] < defaults["cost"] and len(loads) == 1
    findings = conclude(plan)
    assert "Confirmed twins for a trillion multiplications" in "".join(summary_lines(plan, findings))
    assert "confirmed twins for the cost" in render_report(plan, findings)
