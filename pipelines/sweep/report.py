"""A sweep's findings in words, and its page."""

from markupsafe import Markup

from pipelines.reports import charts
from pipelines.reports.page import render
from tuning.findings import Findings, effects, front, varied_settings
from tuning.objective import FOR_COST
from tuning.plan import Plan
from tuning.records import Trial
from tuning.verdict import Difference

MOST_TRIALS_LISTED = 100

OBJECTIVES = {
    "flipped_and_similar": "Flipped & Similar",
    "flipped_and_fluent": "Flipped & Fluent",
    "flip_rate": "Flip rate",
    "usable": "Usable",
    FOR_COST: "Confirmed twins",
}
REFERENCES = {"defaults": "the defaults", "paper": "the paper's settings"}


def verdict_line(findings: Findings) -> str:
    trial = f"Trial {findings.winner}"
    return {
        "same_trial": "No trial beat the defaults, so best.yaml holds the defaults.",
        "better": f"{trial} is better than the defaults on unseen rows. best.yaml holds its settings.",
        "better_on_ties": f"{trial} is level with the defaults on unseen rows, and better in fluency, "
        "variety and cost taken together. best.yaml holds its settings.",
        "not_better": f"{trial} won the search, but is not clearly better than the defaults on unseen rows, "
        "so best.yaml holds the defaults.",
    }[findings.against["defaults"].verdict]


def summary_lines(plan: Plan, findings: Findings) -> list[str]:
    used, trials = findings.evaluations, plan.trials("search")
    states = [trial.state for trial in trials]
    lines = [
        f"{len(trials)} trials: {states.count('completed')} ran to the end, {states.count('stopped')} were "
        f"stopped early, {states.count('failed')} failed.",
        f"Row evaluations: {used.search:,} of the {used.without_stopping:,} that full-length trials "
        f"would take ({used.search / used.without_stopping:.0%}), and {used.confirmation:,} to confirm.",
    ]
    if failed := sum(trial.failed_rows for trial in trials):
        lines.append(f"{failed:,} row evaluations ended in an error, and count as misses.")
    for reference, rows in _comparisons(plan, findings).items():
        lines.append(
            f"Trial {findings.winner} against {reference} on {plan.sweep.rows('confirm'):,} unseen rows "
            "(paired 95% intervals):"
        )
        lines += [f"  {name}: {ours} against {theirs}, {change}" for name, ours, theirs, change in rows]
    return [*lines, verdict_line(findings)]


def render_report(plan: Plan, findings: Findings) -> str:
    trials = [trial for trial in plan.trials("search") if trial.curve]
    ranked = sorted(trials, key=lambda trial: (-len(trial.curve), -trial.curve[-1]))
    correlations = effects(trials)
    return render(
        "tune.html",
        sweep=plan.sweep,
        findings=findings,
        verdict=verdict_line(findings),
        objective=_objective(plan),
        comparisons=_comparisons(plan, findings),
        trials=plan.trials("search"),
        listed=ranked[:MOST_TRIALS_LISTED],
        varied=varied_settings(trials),
        samplers={
            "defaults": plan.reference("defaults").sampler,
            "paper": plan.reference("paper").sampler,
            f"winner (trial {findings.winner})": ranked[0].sampler,
            "best.yaml": findings.best,
        },
        front=_front_chart(trials, _objective(plan), _cost(plan)),
        correlations=charts.bars(correlations, label="rank correlation with the score", format="{:+.2f}"),
        effects={name: _effect_chart(trials, name) for name in correlations},
    )


def _objective(plan: Plan) -> str:
    sweep = plan.sweep
    is_judged = sweep.judge and sweep.objective not in ("usable", FOR_COST)
    return OBJECTIVES[sweep.objective] + (", by the judge" if is_judged else "")


def _cost(plan: Plan) -> str:
    return "Billions of multiplications a row" if plan.sweep.objective == FOR_COST else "Candidates a row"


def _comparisons(plan: Plan, findings: Findings) -> dict[str, list[tuple[str, str, str, str]]]:
    """For each reference that is not the winner: a measure's name, both values, and the difference."""
    references = REFERENCES
    if plan.reference("paper").number == plan.reference("defaults").number:
        references = {"defaults": "the defaults (the same as the paper's settings)"}
    shares = {
        "success": _objective(plan),
        "fluent": "Flipped, with a fluent text",
        "varied": "Flipped, with no top-5 word",
    }
    if plan.sweep.judge and plan.sweep.objective == FOR_COST:
        shares["judged"] = "Confirmed by the judge too"
    tables = {}
    for name, words in references.items():
        if findings.against[name].verdict != "same_trial":
            found = findings.against[name].differences
            tables[words] = [
                *((title, *_cells(found[key], 100, "%", " points")) for key, title in shares.items()),
                (_cost(plan), *_cells(found["cost"], 1, "", "")),
            ]
            if rate := found.get("for_cost"):
                change = f"{rate.value:+.0%} ({rate.low:+.0%} to {rate.high:+.0%})"
                title = "Confirmed twins for a trillion multiplications"
                tables[words].insert(0, (title, f"{rate.winner:.2f}", f"{rate.other:.2f}", change))
    return tables


def _cells(found: Difference, scale: int, sign: str, unit: str) -> tuple[str, str, str]:
    change = f"{found.value * scale:+.1f}{unit} ({found.low * scale:+.1f} to {found.high * scale:+.1f})"
    return f"{found.winner * scale:.1f}{sign}", f"{found.other * scale:.1f}{sign}", change


def _front_chart(trials: list[Trial], objective: str, cost: str) -> Markup:
    on_front = front(trials)
    groups = {
        "the front": on_front,
        "other full trials": [one for one in trials if one.state == "completed" and one not in on_front],
        "stopped early": [one for one in trials if one.state == "stopped"],
    }
    series = [
        charts.Series(
            name,
            [one.measures["cost"] for one in group],
            [100 * one.measures["objective"] for one in group],
            line=group is on_front,
            notes=[f"trial {one.number} ({one.name}), {len(one.outcomes):,} rows" for one in group],
        )
        for name, group in groups.items()
        if group
    ]
    return charts.scatter(series, x_label=cost.lower(), y_label=f"{objective}, %")


def _effect_chart(trials: list[Trial], name: str) -> Markup:
    values = [float(getattr(trial.sampler, name)) for trial in trials]
    notes = [f"trial {trial.number}" for trial in trials]
    series = charts.Series(name, values, [trial.curve[0] for trial in trials], notes=notes)
    return charts.scatter([series], x_label=name, y_label="score on the first block")
