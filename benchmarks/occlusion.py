"""What a discriminator loses when it gives no gradients.

python -m benchmarks.occlusion [tweets olid] --data FOLDER --external FOLDER --work FOLDER

Each task's discriminator guides twice: as it is, and as a function from texts to probabilities.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.tasks import Task, Tasks, add_task_options
from genes_core import Generator
from genes_core.intervals import share
from genes_core.labels import target_classes
from genes_core.model_names import as_name
from genes_core.models.store import ModelStore


def measure(name: str, task: Task, count: int, store: ModelStore) -> None:
    model, judge = store.classifier(task.settings.discriminator), store.classifier(task.judge)
    rows, generator = task.rows(count), Generator(task.settings, store=store)
    if not task.settings.calibration:
        generator.calibrate(list(task.labelled["text"]), list(task.labelled["label"]))
    function = as_name(lambda texts: pd.DataFrame(np.exp(model.log_probs(texts)), columns=model.classes))
    for arm, guide in (("gradients", task.settings.discriminator), ("occlusion", function)):
        started = time.process_time()
        results = generator.with_settings(replace(generator.settings, discriminator=guide)).generate(rows)
        seconds = time.process_time() - started
        kept = np.array([result.status == "kept" for result in results])
        wanted = target_classes([result.label for result in results], judge.classes, {})
        confirmed = share(kept & (judge.log_probs([result.text for result in results]).argmax(1) == wanted))
        print(
            f"{name}, {arm}: {kept.sum()} of {len(rows)} kept, {confirmed.value:.1%} kept and confirmed "
            f"({confirmed.low:.0%} to {confirmed.high:.0%}), {seconds:.0f} s",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=["tweets", "olid"])
    add_task_options(parser)
    parser.add_argument("--rows", type=int, default=96)
    options = parser.parse_args()
    tasks, store = Tasks.from_options(options), ModelStore("auto")
    for name in options.tasks:
        measure(name, getattr(tasks, name)("test"), options.rows, store)


if __name__ == "__main__":
    main()
