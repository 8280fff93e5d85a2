"""How many of a probe's failures an independent judge confirms, and how quickly they are found.

python -m benchmarks.probe [tweets olid yelp] --data FOLDER --external FOLDER --work FOLDER [--rivals PYTHON]

Each task's first 200 sources are probed against a TF-IDF pipeline and against its RoBERTa discriminator.
`--rivals` is the Python of another environment that has GENES, TextAttack, CheckList and en_core_web_sm.
Times are of the processor, with the models loaded. Figures are printed; texts go to the work folder only.
"""

import argparse
import json
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import joblib
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.tasks import SST2, Task, Tasks, add_task_options
from genes_core.filters.calibration import calibrate
from genes_core.intervals import clustered_share
from genes_core.models.store import ModelStore
from pipelines.probe.search import search

# Neither learnt from the task's rows. Each has its classes in the order of the task's.
JUDGES = {"tweets": SST2, "yelp": SST2, "olid": "unitary/toxic-bert"}


def tfidf_pipeline(task: Task, file: Path) -> str:
    steps = TfidfVectorizer(sublinear_tf=True), LogisticRegression(alpha=1 / 3, class_weight="balanced")
    joblib.dump(make_pipeline(*steps).fit(task.labelled["text"], task.labelled["label"]), file)
    return str(file)


def report(name: str, failures: pd.DataFrame, seconds: float, judge: str, store: ModelStore) -> None:
    """`is_new` marks the failures whose row the classifier gets right."""
    failures = failures.drop_duplicates("text")
    confirmed = store.classifier(judge).log_probs(failures["text"].tolist()).argmax(1) == failures["label"]
    by_row = confirmed.groupby(failures["id"])
    rate, new = clustered_share(by_row.sum(), by_row.size()), (confirmed & failures["is_new"]).sum()
    print(
        f"  {name:12}{len(failures):5} failures in {by_row.ngroups:3} rows, {rate.value:.0%} confirmed "
        f"({rate.low:.0%} to {rate.high:.0%}), {seconds:5.1f} s, {60 * confirmed.sum() / seconds:6.0f} "
        f"confirmed a minute; {new} confirmed in rows that it gets right",
        flush=True,
    )


def measure(name: str, task: Task, options: argparse.Namespace, store: ModelStore) -> None:
    settings, work = task.settings.resolved(), options.work
    classes = store.classifier(settings.discriminator).classes
    rows = task.sources[: options.rows][["id", "text", "label"]].reset_index(drop=True)
    rows = rows.assign(label=rows["label"].map(classes.index))
    rows.to_parquet(work / f"probe-{name}.parquet")
    store.reader(settings.models.verifier)
    started = time.process_time()
    calibration = calibrate(settings, store, rows["text"].tolist(), rows["label"].tolist(), classes)
    print(f"{name}: {time.process_time() - started:.1f} s to calibrate, AUC {calibration.auc}")
    models = {"tfidf": tfidf_pipeline(task, work / f"{name}.joblib"), "roberta": settings.discriminator}
    for kind, model in models.items():
        print(f"{name}, {kind}:")
        right = rows["id"][
            store.classifier(model).log_probs(rows["text"].tolist()).argmax(1) == rows["label"]
        ]
        started = time.process_time()
        own = replace(settings, discriminator=model, calibration=calibration)
        cases = search(rows, own, store, lambda done, total: None).cases
        found = {"genes probe": (cases[cases["failed"]], time.process_time() - started)}
        cases.to_parquet(work / f"probe-{name}-{kind}.parquet")
        if options.rivals:
            out = work / f"probe-{name}-{kind}-rivals.json"
            script = ["-m", "benchmarks.probe_rivals", work / f"probe-{name}.parquet", model, out]
            subprocess.run([options.rivals, *script], check=True)
            for rival, (failures, seconds) in json.loads(out.read_bytes()).items():
                found[rival] = pd.DataFrame(failures, columns=["id", "text", "label"]), seconds
        for tool, (failures, seconds) in found.items():
            report(tool, failures.assign(is_new=failures["id"].isin(right)), seconds, JUDGES[name], store)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=["tweets", "olid"])
    add_task_options(parser)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--rivals", metavar="PYTHON")
    options = parser.parse_args()
    tasks, store = Tasks.from_options(options), ModelStore("auto")
    for name in options.tasks:
        measure(name, getattr(tasks, name)(options.split), options, store)


if __name__ == "__main__":
    main()
