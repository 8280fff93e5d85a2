"""The audit in words and as a page. Both are drawn from audit.json alone."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from pipelines.audit.arms import BASELINES
from pipelines.reports import charts
from pipelines.reports.page import MISSING, render

Audit = Mapping[str, Any]
AVERAGE = "average of the test sets"


def render_report(audit: Audit) -> str:
    verdict = audit["verdict"]
    # Fixed before any test figure is seen: the baseline, and each set's best mix on validation data.
    compared = [verdict["baseline"], *(one["best_mix"] for one in verdict["sets"].values())]
    explained = list(dict.fromkeys(_explained(audit, name) for name in compared))
    results = _results(audit)
    return render(
        "audit.html",
        audit=audit,
        verdict=verdict,
        sentences=verdict_sentences(audit),
        results=results,
        compared=compared,
        explained=explained,
        change_charts={name: _change_chart(audit, name, results) for name in compared[1:]},
        sweep_charts={
            name: _sweep_chart(audit, scores)
            for name, scores in {"validation": audit["validation"], AVERAGE: audit["average"]}.items()
        },
        type_charts={name: chart for name in verdict["sets"] if (chart := _type_chart(audit, name))},
        core_chart=_core_chart(audit, explained),
        points=points,
        best_baseline=best_baseline,
    )


def verdict_sentences(audit: Audit) -> list[str]:
    """What was found, what to train on, and how far that reaches."""
    verdict = audit["verdict"]
    evidence, rows = verdict["evidence"], audit["data"]["validation"]["rows"]
    opening = {
        "helps": "The counterfactuals help.",
        "no evidence": "There is no evidence that the counterfactuals help.",
        "hurts": "The counterfactuals hurt.",
    }
    sentences = [
        opening[verdict["result"]],
        f'On {rows:,} validation rows, "{evidence["arm"]}" changes macro-F1 by '
        f'{points(evidence)} points against the better baseline, "{verdict["baseline"]}".',
        f"Train on {_recipe(audit['arms'][verdict['use']])}.",
    ]
    if not audit["files"]["validation"]:
        sentences.append(
            "These validation rows come from the training data. To judge the gain on another domain, "
            "give a sample of it as --validation."
        )
    return sentences


def summary_lines(audit: Audit) -> list[str]:
    mix = audit["verdict"]["best_mix"]
    lines = [*verdict_sentences(audit), f'Macro-F1 of the best baseline on each test set, then "{mix}":']
    for name, scores in _results(audit).items():
        baseline = best_baseline(scores)
        before, after = (scores[arm]["metrics"]["macro_f1"]["value"] for arm in (baseline, mix))
        change = points(scores[mix]["change"][baseline]["macro_f1"])
        lines.append(f"  {name}: {before:.3f} ({baseline}) -> {after:.3f}, {change} points")
    for name, counts in audit["data"]["counterfactuals"].items():
        if reasons := [f"{n:,} {why.replace('_', ' ')}" for why, n in counts["left_out"].items() if n]:
            lines.append(f"Used {counts['rows']:,} pairs of {name}. Left out: {', '.join(reasons)}.")
    for name, counts in {"validation": audit["data"]["validation"], **audit["data"]["tests"]}.items():
        if counts["leaked"]:
            lines.append(f"Removed {counts['leaked']:,} row(s) of {name} that the training side also holds.")
    return [*lines, f"The positive label is {audit['positive']!r}."]


def best_baseline(scores: Mapping[str, Any]) -> str:
    """On these very rows, so that a gain is never over the weaker of the two."""
    return max(BASELINES, key=lambda name: scores[name]["metrics"]["macro_f1"]["value"])


def points(change: Mapping[str, float] | None) -> str:
    if change is None:
        return MISSING
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*_in_points(change))


def _in_points(change: Mapping[str, float]) -> tuple[float, float, float]:
    return 100 * change["value"], 100 * change["low"], 100 * change["high"]


def _recipe(arm: Mapping[str, Any]) -> str:
    weights = f"{'with' if arm['weighted'] else 'without'} class weights"
    twins = f"{arm['pairs']:,} counterfactuals of {arm['counterfactuals']} ({arm['share']:.0%} of the rows)"
    if arm["mode"] == "added":
        return f"the originals plus {twins}, {weights}"
    if arm["mode"] == "substituted":
        return (
            f"{arm['rows']:,} rows: {twins}, their own originals, and other originals for the rest, {weights}"
        )
    return f"the originals alone, {weights}"


def _results(audit: Audit) -> dict[str, Any]:
    return {**audit["tests"], **({AVERAGE: audit["average"]} if len(audit["tests"]) > 1 else {})}


def _explained(audit: Audit, arm: str) -> str:
    """An encoder's words are worked out for full arms only."""
    return arm if arm in audit["features"] else audit["arms"][arm]["parent"]


def _change_chart(audit: Audit, arm: str, results: Mapping[str, Any]) -> Markup:
    changes = {
        name: _in_points(scores[arm]["change"][best_baseline(scores)]["macro_f1"])
        for name, scores in results.items()
    }
    return charts.intervals(changes, label="change in macro-F1, points")


def _sweep_chart(audit: Audit, scores: Mapping[str, Any]) -> Markup:
    arms = audit["arms"].values()
    baselines = {arm["weighted"]: arm for arm in arms if arm["mode"] == "originals"}
    lines: dict[str, list[Any]] = {}
    for arm in arms:
        if arm["counterfactuals"] and not arm["edit_type"]:
            lines.setdefault(arm["parent"] or arm["name"], [baselines[arm["weighted"]]]).append(arm)
    series = [
        charts.Series(
            name,
            x=[100 * arm["share"] for arm in ordered],
            y=[scores[arm["name"]]["metrics"]["macro_f1"]["value"] for arm in ordered],
            notes=[arm["name"] for arm in ordered],
            line=True,
        )
        for name, line in lines.items()
        for ordered in [sorted(line, key=lambda arm: arm["share"])]
    ]
    return charts.scatter(series, x_label="counterfactuals, % of training rows", y_label="macro-F1")


def _type_chart(audit: Audit, counterfactuals: str) -> Markup | None:
    changes = {
        arm["edit_type"]: _in_points(
            audit["average"][name]["change"][best_baseline(audit["average"])]["macro_f1"]
        )
        for name, arm in audit["arms"].items()
        if arm["edit_type"] and arm["counterfactuals"] == counterfactuals
    }
    return charts.intervals(changes, label="change in average macro-F1, points") if changes else None


def _core_chart(audit: Audit, arms: list[str]) -> Markup:
    series = []
    for arm in arms:
        shares = audit["features"][arm]["positive"]["core_share"]["lexicon"]
        known = {int(k): 100 * share for k, share in shares.items() if share is not None}
        series.append(charts.Series(arm, x=list(known), y=list(known.values()), line=True))
    return charts.scatter(series, x_label="top k words of the positive label", y_label="in the lexicon, %")
