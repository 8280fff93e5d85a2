"""TextAttack's DeepWordBug and CheckList's perturbations on a probe's rows. `benchmarks.probe` runs this.

Both ask the classifier as GENES loads it. A failure is a text that does not get the label which the tool
expects of it: its row's, or the other one after a negation.
"""

import json
import random
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import spacy
from checklist.perturb import Perturb
from pattern.en import tenses
from textattack.attack_recipes import DeepWordBugGao2018
from textattack.attack_results import SuccessfulAttackResult
from textattack.models.wrappers import ModelWrapper

from genes_core.guides.guide import Guide
from genes_core.models.classifier import load_classifier

ATTACKED_ROWS = 50  # enough for a rate

Failure = tuple[str, str, int]  # the row's id, the text, and the label that it should get


class Asked(ModelWrapper):
    def __init__(self, classifier: Guide) -> None:
        self.model = classifier

    def __call__(self, texts: list[str]) -> np.ndarray:
        return np.exp(self.model.log_probs(texts))


def textattack(rows: pd.DataFrame, attack: Any) -> list[Failure]:
    results = [(row, attack.attack(row.text, row.label)) for row in rows[:ATTACKED_ROWS].itertuples()]
    return [
        (row.id, r.perturbed_text(), row.label) for row, r in results if isinstance(r, SuccessfulAttackResult)
    ]


def checklist(rows: pd.DataFrame, classifier: Guide, parser: Any) -> list[Failure]:
    keeping = (Perturb.punctuation, Perturb.change_names, Perturb.change_location, Perturb.change_number)
    tried = []
    for row, parsed in zip(rows.itertuples(), parser.pipe(rows["text"]), strict=True):
        texts = [Perturb.add_typos(row.text), *Perturb.contractions(row.text)]
        texts += [text for perturb in keeping for text in perturb(parsed) or ()]
        tried += [(row.id, text, row.label) for text in texts if text != row.text]
        for negate in (Perturb.add_negation, Perturb.remove_negation):
            with suppress(IndexError, RuntimeError):  # on sentences that it cannot parse
                tried += [(row.id, text, 1 - row.label) for text in filter(None, [negate(parsed)])]
    predicted = classifier.log_probs([text for _, text, _ in tried]).argmax(1)
    return [case for case, label in zip(tried, predicted, strict=True) if label != case[2]]


def main(rows_file: str, model: str, out: str) -> None:
    random.seed(0)
    np.random.seed(0)
    rows, classifier = pd.read_parquet(rows_file), load_classifier(model)
    with suppress(RuntimeError):  # pattern's first call fails on Python 3.7 and later
        tenses("was")
    attack, parser = DeepWordBugGao2018.build(Asked(classifier)), spacy.load("en_core_web_sm")
    found = {}
    for name, tool in (
        ("TextAttack", lambda: textattack(rows, attack)),
        ("CheckList", lambda: checklist(rows, classifier, parser)),
    ):
        started = time.process_time()
        found[name] = tool(), time.process_time() - started
    Path(out).write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
