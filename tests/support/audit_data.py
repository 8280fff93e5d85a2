"""A small world with a spurious cue: in training, comedies are liked and westerns are not."""

import random

import pandas as pd

from pipelines.audit.lexica import load_lexica
from pipelines.audit.settings import AuditSettings
from pipelines.audit.study import Inputs, prepare_study

CLASSES = ["negative", "positive"]
OPINIONS = (["awful", "boring", "dull", "terrible"], ["great", "lovely", "superb", "wonderful"])
GENRES = (["western", "cowboys", "horses"], ["comedy", "sitcom", "sketches"])
FILLERS = [
    "Sarah",
    "Kevin",
    "movie",
    "story",
    "women",
    "evening",
    "Tuesday",
    "cinema",
    "ticket",
    "seat",
    "popcorn",
    "trailer",
    "queue",
]
LEXICA = load_lexica({})


def reviews(size, seed=0, cue=1.0, positive_share=0.5):
    """`cue` is how often the genre goes with the label. `twin` has the opposite opinion."""
    rng, rows = random.Random(seed), []
    for number in range(size):
        label = int(number < size * positive_share)
        genre = GENRES[label if rng.random() < cue else 1 - label]
        rest = " ".join([*genre, *rng.sample(FILLERS, 3), f"s{seed}n{number}"])
        text, twin = (f"{rng.choice(OPINIONS[side])} {rest}" for side in (label, 1 - label))
        rows.append({"text": text, "label": label, "twin": twin})
    return pd.DataFrame(rows)


def pairs_of(table):
    return pd.DataFrame({"source_text": table["text"], "text": table["twin"], "label": 1 - table["label"]})


def study_of(train, pairs=None, test=None, validation=None, classes=CLASSES, **settings):
    pairs = pairs_of(train) if pairs is None else pairs
    pairs = pairs.assign(kind="flip")
    test = reviews(40, seed=1) if test is None else test
    inputs = Inputs(classes, 1, train, {"twins": pairs}, {"test": test}, validation)
    return prepare_study(inputs, LEXICA, AuditSettings(**settings))


def save(table, path):
    named = table.drop(columns="twin", errors="ignore").assign(label=[CLASSES[i] for i in table["label"]])
    named.to_csv(path, index=False)
    return path
