"""The audit in words and as a page. Both are drawn from audit.json alone."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from pipelines.audit.arms import BASELINES
from pipelines.audit.study import DOMAINS, reasons
from pipelines.reports import charts
from pipelines.reports.page import MISSING, render

Audit = Mapping[str, Any]
AVERAGE = "average of the test sets"
OPENINGS = {
    "helps": "The counterfactuals help {}.",
    "no evidence": "There is no evidence that the counterfactuals help {}.",
    "hurts": "The counterfactuals hurt {}.",
}
PLACES = {"in-domain": "in-domain", "shifted": "on shifted data"}
UNMEASURED = {
    "in-domain": "No set reads like the training rows. For an in-domain verdict, add such a --test.",
    "shifted": "Every set reads like the training rows. To measure robustness, add a --test from elsewhere.",
}


def render_report(audit: Audit) -> str:
    verdict = audit["verdict"]
    # Fixed before any test figure is seen: the baseline, and the mix of each set that validation names.
    compared = [verdict["baseline"], *(one["tested"] for one in verdict["sets"].values())]
    # An encoder's words are worked out for full arms only.
    explained = [name if name in audit["features"] else audit["arms"][name]["parent"] for name in compared]
    features = {name: audit["features"][name] for name in explained}
    results = _results(audit)
    by_type: dict[str, dict[str, tuple[Audit, str]]] = {}
    for name, arm in audit["arms"].items():
        if arm["edit_type"]:
            title = f"{arm['counterfactuals']}, averaged over the test sets"
            by_type.setdefault(title, {})[arm["edit_type"]] = audit["average"], name
    overall = {"validation": audit["validation"], AVERAGE: audit["average"]}
    return render(
        "audit.html",
        audit=audit,
        verdict=verdict,
        verdicts=verdicts(audit),
        advice=advice(audit),
        results=results,
        compared=compared,
        features=features,
        change_charts={arm: _change_chart({n: (results[n], arm) for n in results}) for arm in compared[1:]},
        share_charts={name: _share_chart(audit["arms"], scores) for name, scores in overall.items()},
        type_charts={title: _change_chart(changes) for title, changes in by_type.items()},
        core_chart=_core_chart(features),
        points=points,
        reasons=reasons,
        best_baseline=best_baseline,
    )


def verdicts(audit: Audit) -> list[tuple[str, str, str]]:
    """For each domain: the result, and that and its evidence in words."""
    lines, rows = [], audit["data"]["validation"]["rows"]
    for domain, found in audit["domains"].items():
        opening = OPENINGS[found["result"]].format(PLACES[domain])
        arm, change = found["evidence"]["arm"], points(found["evidence"])
        on = ", ".join(f"{rows:,} validation rows" if name == "validation" else name for name in found["on"])
        against = f'against the best baseline, "{found["baseline"]}"'
        evidence = f'On {on}, "{arm}" changes macro-F1 by {change} points {against}.'
        lines.append((found["result"], opening, evidence))
    return lines


def advice(audit: Audit) -> list[str]:
    """What to train on, and what was not measured."""
    domains, baseline = audit["domains"], audit["verdict"]["baseline"]
    mixes = {
        d: one["evidence"]["arm"] if one["result"] == "helps" else baseline for d, one in domains.items()
    }
    rows = {domain: _training_rows(audit["arms"][mix]) for domain, mix in mixes.items()}
    if len(set(mixes.values())) > 1:
        return [f"For use {PLACES[domain]}, train on {rows[domain]}." for domain in rows]
    return [f"Train on {rows.popitem()[1]}.", *(UNMEASURED[name] for name in DOMAINS if name not in domains)]


def summary_lines(audit: Audit) -> list[str]:
    mix = audit["verdict"]["tested"]
    lines = [f"{opening} {evidence}" for _, opening, evidence in verdicts(audit)]
    lines += [*advice(audit), f'Macro-F1 of the best baseline on each test set, then "{mix}":']
    for name, scores in _results(audit).items():
        baseline, change = best_baseline(scores), points(_change(scores, mix))
        lines.append(
            f"  {name}: {_f1(scores[baseline]):.3f} ({baseline}) -> {_f1(scores[mix]):.3f}, {change} points"
        )
    for name, counts in audit["data"]["counterfactuals"].items():
        if left_out := reasons(counts["left_out"]):
            lines.append(f"Used {counts['rows']:,} pairs of {name}. Left out: {left_out}.")
    for name, counts in {"validation": audit["data"]["validation"], **audit["data"]["tests"]}.items():
        if counts["leaked"]:
            lines.append(f"Removed {counts['leaked']:,} row(s) of {name} that the training side also holds.")
    return [*lines, f"The positive label is {audit['positive']!r}."]


def best_baseline(scores: Mapping[str, Any]) -> str:
    """On these very rows, so that a gain is never over the weaker of the two."""
    return max(BASELINES, key=lambda name: _f1(scores[name]))


def points(change: Mapping[str, float] | None) -> str:
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*_in_points(change)) if change else MISSING


def _f1(scores: Mapping[str, Any]) -> float:
    return scores["metrics"]["macro_f1"]["value"]


def _change(scores: Mapping[str, Any], arm: str) -> Mapping[str, float]:
    return scores[arm]["change"][best_baseline(scores)]["macro_f1"]


def _in_points(change: Mapping[str, float]) -> tuple[float, float, float]:
    return 100 * change["value"], 100 * change["low"], 100 * change["high"]


def _training_rows(arm: Mapping[str, Any]) -> str:
    weights = f"{'with' if arm['weighted'] else 'without'} class weights"
    twins = f"{arm['pairs']:,} counterfactuals of {arm['counterfactuals']} ({arm['share']:.0%} of the rows)"
    if arm["mode"] == "added":
        return f"the originals plus {twins}, {weights}"
    if arm["mode"] == "substituted":
        return f"{arm['rows']:,} rows: {twins}, their own originals, and other originals, {weights}"
    return f"the originals alone, {weights}"


def _results(audit: Audit) -> dict[str, Any]:
    return {**audit["tests"], **({AVERAGE: audit["average"]} if len(audit["tests"]) > 1 else {})}


def _change_chart(changes: Mapping[str, tuple[Audit, str]]) -> Markup:
    """For each name, an arm's change against the best baseline among its scores."""
    estimates = {name: _in_points(_change(scores, arm)) for name, (scores, arm) in changes.items()}
    return charts.intervals(estimates, label="change in macro-F1, points")


def _share_chart(arms: Mapping[str, Any], scores: Mapping[str, Any]) -> Markup:
    lines: dict[str, list[str]] = {}
    for name, arm in sorted(arms.items(), key=lambda item: item[1]["share"]):
        if arm["counterfactuals"] and not arm["edit_type"]:
            lines.setdefault(arm["parent"] or name, [BASELINES[arm["weighted"]]]).append(name)
    series = [
        charts.Series(
            name, [100 * arms[n]["share"] for n in line], [_f1(scores[n]) for n in line], True, line
        )
        for name, line in lines.items()
    ]
    return charts.scatter(series, x_label="counterfactuals, % of training rows", y_label="macro-F1")


def _core_chart(features: Mapping[str, Any]) -> Markup:
    series = []
    for arm, sides in features.items():
        shares = sides["positive"]["core_share"]["lexicon"]
        known = {int(k): 100 * share for k, share in shares.items() if share is not None}
        series.append(charts.Series(arm, x=list(known), y=list(known.values()), line=True))
    return charts.scatter(series, x_label="top k words of the positive label", y_label="in the lexicon, %")
