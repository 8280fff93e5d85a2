"""The page of a hardening, and the lines that close the command."""

from collections.abc import Iterator, Mapping

from genes_core.intervals import Estimate
from pipelines.audit.inputs import VALIDATION
from pipelines.harden.figures import BASELINE, HARDENED, PRESENT, Comparison
from pipelines.harden.folder import Result
from pipelines.reports.page import MISSING, render

MEASURES = {
    "macro_f1": "Macro-F1",
    "auc": "AUC",
    "recall": "Recall",
    "false_positives": "False positives",
    "recall_at_equal_false_positives": "Recall, at the baseline's false positives",
    "identity_false_positives": "False positives on mentions of identities",
    "identity_false_positives_at_equal_recall": "The same, at the baseline's recall",
}


def render_report(result: Result) -> str:
    models = [BASELINE, HARDENED, *([PRESENT] if result.present else [])]
    heads = [*(model.capitalize() for model in models), "Hardened less baseline"]
    heads += ["Hardened less present"] * bool(result.present)

    def table(comparisons: Mapping[str, Comparison]) -> list[list[str]]:
        return [
            [name, f"{one.rows:,}", *(_points(one.models.get(model)) for model in models)]
            + [_points(one.gains.get(model), "+") for model in models if model != HARDENED]
            for name, one in comparisons.items()
        ]

    return render(
        "harden.html",
        result=result,
        verdict=" ".join([verdict_line(result), *_warnings(result)]),
        heads=["rows", *heads],
        sets={
            name: table({title: found[metric] for metric, title in MEASURES.items() if metric in found})
            for name, found in result.sets.items()
        },
        identities={name: table(found) for name, found in result.identities.items()},
        kinds=table(result.kinds),
    )


def verdict_line(result: Result) -> str:
    if result.verdict.helped:
        return f"The hardened model is handed over: {result.verdict.reason}."
    return f"Hardening did not help: {result.verdict.reason}. The baseline is handed over."


def summary_lines(result: Result) -> Iterator[str]:
    yield verdict_line(result)
    for name, found in result.sets.items():
        changes = (
            f"{MEASURES[metric]} {100 * both[BASELINE].value:.1f} to {100 * both[HARDENED].value:.1f}"
            for metric in ("macro_f1", "auc", "recall", "false_positives")
            if metric in found and (both := found[metric].models)
        )
        yield f"{name}, baseline to hardened: {', '.join(changes)}."
    yield from _warnings(result)
    yield f"The verifier's head has a share of {result.verifier_share:.0%}. --verifier-share changes that."
    yield (
        f"It detects {result.positive!r}, with at most {result.false_positive_rate:.1%} false positives "
        "on the validation rows."
    )


def _warnings(result: Result) -> Iterator[str]:
    if len(result.sets) == 1:
        yield "To see how it does on other people's text, add a --test set and run this again."
    for name, found in result.sets.items():
        if "auc" not in found:
            continue
        for other, gain in found["auc"].gains.items():
            if gain.high < 0 and (other, name) != (BASELINE, VALIDATION):
                yield f"On {name}, the {other} model has a higher AUC than the hardened one."


def _points(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return MISSING
    value, low, high = (f"{100 * one:{sign}.1f}" for one in (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low} to {high})"
