"""How many twins an independent judge confirms, and how fast they come.

python -m benchmarks.confirmed [tweets olid cadd yelp imdb] --data FOLDER --external FOLDER --work FOLDER

Seconds are the processor's, so run it on one thread. Figures are printed; texts go to the work folder only.
"""

import argparse
import time
from dataclasses import replace
from typing import Any

import pandas as pd

from benchmarks.tasks import Task, Tasks, add_task_options
from genes_core import Generator
from genes_core.labels import class_index
from genes_core.models.store import ModelStore


def twins(task: Task, rows: int, store: ModelStore) -> tuple[pd.DataFrame, float]:
    """The candidates, and the seconds that they took once the verifier was calibrated."""
    generator, started = Generator(task.settings, store=store), time.process_time()
    calibration = generator.calibrate(task.labelled["text"], task.labelled["label"])
    print(f"  calibrated in {time.process_time() - started:.0f} s: {replace(calibration, checks=())}")
    print(f"  asked: {[check.statement for check in calibration.checks]}")
    generator(["The soup was cold."] * 2, sorted(set(task.labelled["label"])))  # loads the models
    started = time.process_time()
    results = generator.generate(task.rows(rows))
    return pd.DataFrame(map(vars, results)), time.process_time() - started


def agrees(judge: Any, texts: pd.Series, labels: pd.Series) -> pd.Series:
    predicted = judge.log_probs(list(texts)).argmax(1)
    return labels.map(lambda label: class_index(label, judge.classes)) == predicted


def report(pairs: pd.DataFrame, seconds: float) -> None:
    kept, sources = pairs[pairs["status"] == "kept"], len(pairs)
    confirmed = kept["confirmed"].sum()
    print(f"  {sources} sources: {pairs['status'].value_counts().to_dict()}")
    print(f"  confirmed: {confirmed / len(kept):.1%} of the kept, {confirmed / sources:.1%} of the sources")
    print(f"  {seconds / sources:.2f} s a source, {confirmed / seconds:.2f} confirmed twins a second")
    for label, own in kept.groupby("label"):
        real = pairs[pairs["source_label"] == label]["source_confirmed"].mean()
        print(f"  {label}: {own['confirmed'].sum()} of {len(own)} twins, and {real:.1%} of real rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=["tweets", "olid", "cadd", "yelp", "imdb"])
    add_task_options(parser)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--precision", choices=["auto", "float32"], default="auto")
    options = parser.parse_args()
    tasks, store = Tasks.from_options(options), ModelStore(options.precision)
    for name in options.tasks:
        print(name)
        task: Task = getattr(tasks, name)(options.split)
        pairs, seconds = twins(task, options.rows, store)
        judge = ModelStore("float32").classifier(task.judge)
        pairs["confirmed"] = agrees(judge, pairs["text"], pairs["label"])
        pairs["source_confirmed"] = agrees(judge, pairs["source_text"], pairs["source_label"])
        pairs.to_parquet(tasks.work / f"{name}-{options.split}-{options.precision}.parquet")
        report(pairs, seconds)


if __name__ == "__main__":
    main()
