"""A run at a glance: `report.html`."""

from collections import Counter
from collections.abc import Iterable
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
from markupsafe import Markup

from genes_core.text.edits import added_words
from genes_core.text.highlight import highlight
from pipelines.reports import charts
from pipelines.reports.page import render
from pipelines.reports.settings_view import flatten, without_examples
from pipelines.reports.tally import FINE_EDGES, Tally

KEPT_SHOWN = 300
WORDS_SHOWN = 12
DIRECTIONS_SHOWN = 12

MEANINGS = {
    "kept": "Flipped, confirmed, and close to its source",
    "not_flipped": "The discriminator still gives another label",
    "low_confidence": "Flipped, but under min_confidence",
    "unverified": "Flipped, but the verifier does not confirm it",
    "dissimilar": "Too far from its source",
    "unedited": "No edit was accepted",
    "duplicate": "The same text as an earlier variant",
    "skipped": "Nothing to work on",
    "refused": "The chat model declined",
    "malformed": "The chat model's reply could not be read",
    "failed": "An error while working on the row",
}
SCORES = {
    "p_verified": ("Verifier", "The verifier's probability of the new label"),
    "p_target": ("Confidence", "The discriminator's probability of the new label"),
    "bertscore": ("BERTScore", "Closeness to the source in meaning"),
    "bleu2": ("BLEU-2", "Closeness to the source in wording"),
}


def render_run_report(manifest: dict[str, Any], candidates: Iterable[pa.Table]) -> str:
    tally = Tally(candidates)
    added = [added_words(row["source_text"], row["text"]) for row in tally.kept.rows]
    directions = sorted(tally.directions.items(), key=lambda item: (-item[1].total(), item[0]))
    return render(
        "run.html",
        manifest=manifest,
        settings=flatten(without_examples(manifest["settings"]) | {"calibration": None}),
        provenance=flatten({key: manifest.get(key) for key in ("input", "models", "export", "timings")}),
        tally=tally,
        calibration=manifest["settings"].get("calibration") or {},
        statuses=sorted(tally.statuses.items(), key=lambda item: (item[0] != "kept", -item[1], item[0])),
        meanings=MEANINGS,
        directions=directions[:DIRECTIONS_SHOWN],
        scores=[
            (title, meaning, _histogram(tally.scores[name], title))
            for name, (title, meaning) in SCORES.items()
            if tally.scores[name].any()
        ],
        median_added=median(map(len, added)) if added else None,
        words=_word_charts(tally.kept.rows, added),
        pairs=[
            (row, *highlight(row["source_text"], row["text"]))
            for row in (*tally.kept.rows[:KEPT_SHOWN], *tally.dropped.rows)
        ],
    )


def _histogram(counts: np.ndarray, title: str) -> Markup:
    """Twenty bars over the narrowest round range that holds every score: BERTScore crowds near 1."""
    used = counts.shape[1] - np.flatnonzero(counts.any(axis=0))[0]
    width = next(width for width in (1, 2, 5, 10) if 20 * width >= used)
    kept, dropped = counts[:, -20 * width :].reshape(2, 20, width).sum(axis=2).tolist()
    edges = FINE_EDGES[-20 * width - 1 :: width].tolist()
    return charts.histogram(edges, {"kept": kept, "dropped": dropped}, x_label=title)


def _word_charts(rows: list[dict[str, Any]], added: list[list[str]]) -> dict[str, Markup]:
    """For each new label, the share of its rewrites that add each of its commonest words."""
    rewrites = Counter(row["label"] for row in rows)
    counts: dict[str, Counter[str]] = {label: Counter() for label in sorted(rewrites)}
    for row, words in zip(rows, added, strict=True):
        counts[row["label"]].update(sorted({word[:60] for word in words}))
    return {
        label: charts.bars(
            {word: 100 * count / rewrites[label] for word, count in words.most_common(WORDS_SHOWN)},
            label="% of rewrites",
            format="{:.1f}%",
        )
        for label, words in counts.items()
        if words
    }
