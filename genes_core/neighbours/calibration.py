"""Calibrates the verifier for neighbours, which must not teach a table's shortcuts back to a classifier."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genes_core.filters.calibration import calibrate
from genes_core.filters.statements import FRAMES, statements
from genes_core.filters.verifier import answers
from genes_core.guides.guide import Guide
from genes_core.labels import class_index
from genes_core.models.store import ModelStore
from genes_core.neighbours.kinds import draw_edits
from genes_core.neighbours.labelling import is_abuse
from genes_core.neighbours.lists import Lists
from genes_core.settings import Calibration, Check, Settings

# On most tables, a wording that hears any swearing as hate fits the labels better than this one.
HATE = "This text attacks people for their race, religion, gender, sexuality, origin or disability."
CLAIMS, LEAST_CLAIMS = 150, 30
HARMLESS_SHARE = 0.75  # of what harmless rows say, at least this much is still harmless when said of a group
MOST_SHARPENING = 3

_HATE_NAME = re.compile(r"\bhate", re.IGNORECASE)


def calibrate_for_neighbours(
    settings: Settings,
    store: ModelStore,
    texts: Sequence[str],
    class_ids: Sequence[int],
    classes: Sequence[str],
    discriminator: Guide | None = None,
) -> Calibration:
    wordings = statements(settings, classes)
    hate = [bool(own and _HATE_NAME.search(own[-1])) for own in wordings]
    reader = store.reader(settings.resolved().models.verifier)
    given = None
    if any(hate) and not hasattr(reader, "statements"):  # only the user's definition may compete
        given = [
            [*own[: -len(FRAMES)], HATE] if is_hate else own
            for own, is_hate in zip(wordings, hate, strict=True)
        ]
    found = calibrate(settings, store, texts, class_ids, classes, discriminator, given)
    if not is_abuse(replace(settings, calibration=found), classes):
        return found

    checked, lists = (
        {class_index(check.label, classes) for check in found.checks},
        Lists.of(settings.neighbours),
    )
    harmless = [text for text, number in zip(texts, class_ids, strict=True) if number not in checked]
    claims = [edit.text for text in harmless for edit in draw_edits(text, "claim", 1, lists, settings.seed)]
    if len(claims) < LEAST_CLAIMS:
        return found

    def adjusted(check: Check) -> Check:
        # Rows that were labelled by another rule make the verifier seem less sure than it is.
        factor = 1 if check.weights else float(np.clip(Check.slope / check.slope, 1, MOST_SHARPENING))
        # Few harmless rows name a group, so a fit to the rows takes any mention of one for abuse.
        excess = max(0, float(np.quantile(answers(reader, check, claims[:CLAIMS]), HARMLESS_SHARE)))
        return replace(
            check, slope=round(factor * check.slope, 4), bias=round(factor * (check.bias - excess), 4)
        )

    return replace(found, checks=tuple(map(adjusted, found.checks)))
