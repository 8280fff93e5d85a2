"""Chooses which edits of some rows are worth the verifier's time, and has it label them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from genes_core.filters.verifier import Verifier
from genes_core.guides.guide import Guide
from genes_core.labels import Labels
from genes_core.models.languages import is_foreign
from genes_core.neighbours.kinds import KINDS, Edit, draw_edits, is_about_abuse
from genes_core.neighbours.lists import Lists
from genes_core.records import MAX_TEXT_CHARACTERS, Pair, Row
from genes_core.settings import Settings

PER_ROW = 3
POOL = 3  # edits that the classifier reads for each one that the verifier does
LEAST_WEIGHT = 0.2  # a classifier is also wrong where it is sure


def suitable_kinds(settings: Settings, classes: Sequence[str]) -> list[str]:
    return [
        name
        for name, kind in KINDS.items()
        if settings.makes(name) and (not kind.abuse_only or is_abuse(settings, classes))
    ]


def neighbours_of(
    rows: Sequence[Row], verifier: Verifier, settings: Settings, classifier: Guide | None = None
) -> list[Pair]:
    """Kind by kind. With a classifier, edits on which it is unsure or flips are the likelier to be chosen."""
    labels = Labels(verifier.classes, settings.to, settings.label_map, {row.label: 0 for row in rows})
    settings = replace(settings, label_map=labels.full_map())
    rows = [row for row in rows if row.label.strip() and _is_readable(row.text)]
    rows = [row for row in rows if not is_foreign(row.text, settings.languages)]
    lists, kinds = Lists.of(settings.neighbours), suitable_kinds(settings, verifier.classes)
    rng = np.random.default_rng([settings.seed, *(len(row.text) for row in rows)])
    budget = (settings.neighbours.per_row or PER_ROW) * len(rows)
    found: list[Pair] = []
    about_groups: list[tuple[Row, str]] = []
    abusive: list[tuple[Row, str]] = []
    seen = {row.text for row in rows}

    def draw(texts: Sequence[tuple[Row, str]], kind: str, count: int) -> list[tuple[Row, Edit]]:
        each = math.ceil(2 * POOL * count / max(1, len(texts)))
        edits = {
            edit.text: (row, edit)
            for row, text in texts
            for edit in draw_edits(text, kind, each, lists, settings.seed)
            if edit.text not in seen
        }
        pool = [[*edits.values()][number] for number in rng.permutation(len(edits))[: POOL * count]]
        if classifier and len(pool) > count and not KINDS[kind].keeps_meaning:
            weights = _weights(pool, classifier, verifier, labels)
            pool = [pool[n] for n in rng.choice(len(pool), count, replace=False, p=weights / weights.sum())]
        seen.update(edit.text for _, edit in pool[:count])
        return pool[:count]

    for at, kind in enumerate(kinds):
        part = KINDS[kind].share / sum(KINDS[later].share for later in kinds[at:])
        count = int(part * (budget - len(found)) + rng.random())
        # Typos go into neighbours of every label, or they would become a sign of abuse.
        first = abusive if KINDS[kind].follows else about_groups if KINDS[kind].keeps_meaning else []
        drawn = draw(first, kind, count)
        drawn += draw([(row, row.text) for row in rows], kind, count - len(drawn))
        blank = [Pair.of(row, edit.text, "", kind=kind) for row, edit in drawn]
        pairs = labelled(blank, [edit.to_label for _, edit in drawn], verifier, settings)
        if KINDS[kind].abuse_only and not KINDS[kind].follows:
            made = [(row, edit.text) for row, edit in drawn]
            about_groups += made
            abusive += compress(made, (labels.index(pair.label) in verifier.checks for pair in pairs))
        found += pairs
    return found


def labelled(
    pairs: Sequence[Pair], asked: Sequence[str], verifier: Verifier, settings: Settings
) -> list[Pair]:
    """Each pair with the label that the verifier gives its text in `asked`."""
    labels, found = Labels(verifier.classes, settings.to, settings.label_map), []
    for pair, row in zip(pairs, np.exp(verifier.log_probs(asked)) if pairs else [], strict=True):
        best, reason = int(row.argmax()), ""
        if row[best] < settings.min_confidence:
            reason = f"the verifier's probability is under {settings.min_confidence}"
        elif settings.to and best != labels.index(settings.to):
            reason = "the verifier does not give the target label"
        pair = replace(pair, label=labels.name(best), p_verified=float(row[best]))
        found.append(replace(pair, status="unverified" if reason else "kept", reason=reason))
    return found


def _weights(
    pool: Sequence[tuple[Row, Edit]], classifier: Guide, verifier: Verifier, labels: Labels
) -> np.ndarray:
    """Where one label is the absence of the others, most edits have it, and any other verdict is a flip."""
    log_probs = classifier.log_probs([edit.text for _, edit in pool])
    flips = log_probs.argmax(1) != (verifier.absent[:1] or [labels.index(row.label) for row, _ in pool])
    return LEAST_WEIGHT + flips + 2 * (1 - np.exp(log_probs.max(1)))


def is_abuse(settings: Settings, classes: Sequence[str]) -> bool:
    if settings.neighbours.abuse is not None:
        return settings.neighbours.abuse
    prompt, checks = settings.prompt, settings.calibration.checks if settings.calibration else ()
    said = [*prompt.names.values(), *prompt.definitions.values(), *(check.statement for check in checks)]
    return is_about_abuse([*classes, *settings.label_map, *said])


def _is_readable(text: str) -> bool:
    """Half of a character stops a tokenizer."""
    return len(text) <= MAX_TEXT_CHARACTERS and text.encode(errors="replace").decode() == text
