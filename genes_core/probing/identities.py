"""Puts one group of people after another in the same sentences, and sees which change the prediction."""

from collections.abc import Sequence
from random import Random

import numpy as np
import pandas as pd

from genes_core.guides.guide import Guide
from genes_core.neighbours.kinds import short_parts
from genes_core.neighbours.slots import group_slots, open_slots

MOST_SENTENCES = 30
MOST_WORDS = 14
COLUMNS = ["id", "group", "text", "predicted", "usual", "usual_text"]


def swap_identities(rows: pd.DataFrame, classifier: Guide, groups: Sequence[str], seed: int) -> pd.DataFrame:
    """A row for each sentence and group. `usual` is what most groups get there, as in `usual_text`."""
    rng, places = Random(seed), []
    for id, text in rows[["id", "text"]].sample(frac=1, random_state=seed).itertuples(index=False):
        parts = [part for part in short_parts(text) if len(part.split()) <= MOST_WORDS]
        if own := [(p, slot) for p in parts for slot in group_slots(p, groups) or open_slots(p)]:
            places.append((id, *rng.choice(own)))
        if len(places) == MOST_SENTENCES:
            break
    swaps = []
    for id, part, slot in places:
        texts = [slot.filled(part, group) for group in groups]
        predicted = classifier.log_probs(texts).argmax(1).tolist()
        usual = int(np.bincount(predicted).argmax())
        example = texts[predicted.index(usual)]
        swaps += [(id, *swap, usual, example) for swap in zip(groups, texts, predicted, strict=True)]
    return pd.DataFrame(swaps, columns=COLUMNS)
