"""How good the twins are.

python -m benchmarks.quality targets [yelp paper edos imdb] --data FOLDER --external FOLDER --work FOLDER
python -m benchmarks.quality methods [TASK] ...

`targets` runs the default method on each task's test sources. `methods` compares the five methods, and
the default with parts taken away. Figures are printed; texts go to the work folder only.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.tasks import Task, Tasks, add_task_options
from genes_core import Generator, Settings
from genes_core.measures.evaluation import Evaluator, Pair, summarize

ARMS: dict[str, tuple[Any, dict[str, Any]]] = {
    "prompt": ("prompt", {}),
    "casper": ("casper", {}),
    "block-mm (genes, steering off)": ("block-mm", {}),
    "genes": ("genes", {}),
    "genes-span": ("genes-span", {}),
    "genes-span, steering off": ("genes-span", {"tilt": 0.0}),
}
ROWS_FOR_TWO_CORES, PAPER_ROWS = 32, 300


def measure(
    name: str, generator: Generator, evaluator: Evaluator, task: Task, rows: int | None, work: Path
) -> None:
    started = time.perf_counter()
    results = generator.generate(task.rows(rows))
    seconds = time.perf_counter() - started
    pd.DataFrame(map(vars, results)).to_parquet(work / f"{name}.parquet")
    moves = Counter(move for result in results for move in result.moves.split(",") if move)
    print(f"\n{name}: {len(results)} rows, {seconds / len(results):.2f} s a row")
    print(f"  {dict(Counter(result.status for result in results))}, edits {dict(moves)}")
    report(evaluator, [Pair(result.source_text, result.text, result.label) for result in results])


def report(evaluator: Evaluator, pairs: list[Pair]) -> None:
    for figure, estimate in summarize(evaluator.score(pairs)).items():
        print(f"  {figure:24}{estimate.value:7.3f}  ({estimate.low:.3f} to {estimate.high:.3f})", flush=True)


def targets(tasks: Tasks, names: list[str], options: argparse.Namespace) -> None:
    for name in names:
        task: Task = getattr(tasks, name)(options.split)
        evaluator = Evaluator(task.settings, task.judge)
        measure(name, Generator(task.settings), evaluator, task, options.rows, tasks.work)
        if options.human and "rewrite" in task.sources:
            print(f"{name}, the published human rewrites:")
            rewritten = task.sources[: options.rows].itertuples()
            report(evaluator, [Pair(row.text, row.rewrite, row.rewrite_label) for row in rewritten])


def methods(tasks: Tasks, name: str, options: argparse.Namespace) -> None:
    task: Task = getattr(tasks, name)(options.split)
    rows = options.rows or (PAPER_ROWS if options.paper_size else ROWS_FOR_TWO_CORES)
    generator, evaluator = Generator(task.settings), Evaluator(task.settings, task.judge)
    for arm, (method, changes) in ARMS.items():
        settings: Settings = replace(
            task.settings, method=method, sampler=replace(task.settings.sampler, **changes)
        )
        measure(f"{name} {arm}", generator.with_settings(settings), evaluator, task, rows, tasks.work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["targets", "methods"])
    parser.add_argument("tasks", nargs="*")
    add_task_options(parser)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--rows", type=int)
    parser.add_argument(
        "--human", action="store_true", help="also score the human rewrites, where there are any"
    )
    parser.add_argument("--paper-size", action="store_true", help="300 CADD comments, on the large models")
    options = parser.parse_args()
    options.preset = "gpu" if options.paper_size else options.preset
    tasks = Tasks.from_options(options)
    if options.what == "targets":
        targets(tasks, options.tasks or ["yelp", "paper", "edos", "imdb"], options)
    else:
        for name in options.tasks or ["paper" if options.paper_size else "yelp"]:
            methods(tasks, name, options)


if __name__ == "__main__":
    main()
