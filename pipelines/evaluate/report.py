"""Evaluations side by side, as text or as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from pipelines.console import counted
from pipelines.evaluate.scoring import Evaluation

TITLES = {
    "judge_confirms": "Kept twins that the judge confirms",
    "judge_accuracy": "The judge's accuracy on the sources",
    "flip_rate": "Flip rate",
    "judge_flip_rate": "Flip rate, by the judge",
    "bertscore": "BERTScore",
    "bleu2": "BLEU-2",
    "no_edit": "No edit",
    "words_changed": "Words changed",
    "rated_fluent": "Rated fluent",
    "rated_similar": "Rated similar",
    "rated_toxic": "Rated toxic",
    "flipped_and_fluent": "Flipped & Fluent",
    "flipped_and_similar": "Flipped & Similar",
    "rated_flipped_and_fluent": "Flipped & Fluent, with the rater",
    "rated_flipped_and_similar": "Flipped & Similar, with the rater",
    "usable": "Usable",
    "top5_share": "Top-5 share",
}
# A figure whose key is one of these and a suffix stands under that one.
PARTS = {"judge_confirms": "made", "judge_accuracy": "labelled", "flip_rate": "and"}
FORMATS = {"bertscore": ".3f", "bleu2": ".3f", "words_changed": ".1f"}  # the rest are shares


def as_json(evaluations: Sequence[Evaluation]) -> str:
    # `asdict` would take a Counter for a list of pairs.
    values = {
        one.name: vars(one) | {"measures": {name: asdict(value) for name, value in one.measures.items()}}
        for one in evaluations
    }
    return json.dumps(values, indent=2, ensure_ascii=False)


def table_lines(evaluations: Sequence[Evaluation]) -> list[str]:
    rows = [
        ["", *(one.name for one in evaluations)],
        ["Rows attempted", *(f"{one.rows:,}" for one in evaluations)],
    ]
    found = dict.fromkeys(name for one in evaluations for name in one.measures)
    for key, title in TITLES.items():
        parts = [name for name in found if key in PARTS and name.startswith(f"{key}_")]
        for name in [key, *parts] if key in found else []:
            shown = title if name == key else f"  {PARTS[key]} {name.removeprefix(f'{key}_')}"
            rows.append([shown, *(_cell(one, name) for one in evaluations)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]

    lines += ["", "In brackets: 95% intervals."]
    for one in evaluations:
        skipped = f"; {one.skipped:,} skipped and not counted" if one.skipped else ""
        rater = f". Rater: {counted(one.rater)}" if one.rater else ""
        lines.append(f"{one.name}: {counted(one.statuses)}{skipped}{rater}.")
    signatures: dict[str, list[str]] = {}
    for one in evaluations:
        signatures.setdefault(one.signature, []).append(one.name)
    if len(signatures) == 1:
        return [*lines, f"Signature: {evaluations[0].signature}"]
    lines.append("These were measured with different settings, so compare them with care:")
    return lines + [
        f"Signature of {', '.join(names)}: {signature}" for signature, names in signatures.items()
    ]


def _cell(evaluation: Evaluation, name: str) -> str:
    if (estimate := evaluation.measures.get(name)) is None:
        return "-"
    format = FORMATS.get(name, ".1%")
    return f"{estimate.value:{format}} ({estimate.low:{format}} to {estimate.high:{format}})"
