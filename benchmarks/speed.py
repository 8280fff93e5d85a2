"""The product beside the plain loop, on test sentences, which no default was chosen on.

python -m benchmarks.speed --data FOLDER --work FOLDER [plain] [kernels] [memory] [interfaces] [training]
"""

import argparse
import multiprocessing
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks import datasets
from benchmarks.tasks import SST2, Tasks, add_task_options, shuffled
from genes_core import Generator, Row, Settings, Training
from genes_core.measures.evaluation import Evaluator, Pair, summarize
from genes_core.records import MAX_TEXT_CHARACTERS
from genes_core.training import Examples, fit

PLAIN_ITERATIONS = 25


def timed[T](work: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def paper_method(settings: Settings, rows: Sequence[Row], plain_rows: int) -> float:
    """Gives the plain loop's rows a second. Models are loaded and warm before any clock starts."""
    from benchmarks.baseline import PlainLoop

    paper = replace(settings, method="genes", sampler=replace(settings.sampler, iterations=PLAIN_ITERATIONS))
    few, rng, loop = rows[:plain_rows], np.random.default_rng(0), PlainLoop(paper)
    torch.manual_seed(0)
    for label in {row.label for row in few}:
        loop.rewrite(Row("warm", "ok", label), rng, iterations=1)
    plain, seconds = timed(lambda: [loop.rewrite(row, rng, PLAIN_ITERATIONS) for row in few])
    plain_rate = len(few) / seconds
    print(f"plain loop: {1 / plain_rate:.1f} s a row, {len(few)} rows of {_words(few):.1f} words")

    generator, texts = Generator(paper), {"plain loop": plain}
    generator.with_settings(replace(paper, sampler=replace(paper.sampler, iterations=1))).generate(rows[-4:])
    results, seconds = timed(lambda: generator.generate(few))
    print(f"genes: {seconds / len(few):.2f} s a row, {len(few) / seconds / plain_rate:.1f}x")
    texts["genes"], labels = [result.text for result in results], [result.label for result in results]

    evaluator = Evaluator(settings)
    for name, written in texts.items():
        pairs = [Pair(row.text, text, label) for row, text, label in zip(few, written, labels, strict=True)]
        figures = summarize(evaluator.score(pairs))
        print(
            f"{name}:",
            *(f"{key} {figures[key].value:.2f}" for key in ("flip_rate", "no_edit", "bertscore", "bleu2")),
        )
    return plain_rate


def default_method(settings: Settings, rows: Sequence[Row], plain_rate: float, work: Path) -> None:
    generator, loading = timed(lambda: Generator(settings))
    results, working = timed(lambda: generator.generate(rows))
    kept = sum(result.status == "kept" for result in results)
    print(f"genes-span: {kept} kept of {len(rows)} rows of {_words(rows):.1f} words")
    print(f"Generator: {loading:.0f} s to load, {working:.0f} s to work, {kept / working / plain_rate:.0f}x")
    shutil.rmtree(run := work / "speed-run", ignore_errors=True)
    pd.DataFrame(map(vars, rows)).to_csv(table := work / "speed-rows.csv", index=False)
    options = ["--discriminator", settings.discriminator, "--preset", settings.preset]
    _, command = timed(lambda: _genes("augment", str(table), "--out", str(run), *options))
    written = pd.read_parquet(run / "candidates").set_index("id")
    same = sum(written["text"][result.id] == result.text for result in results)
    rate = (written["status"] == "kept").sum() / command
    print(
        f"genes augment: {command:.0f} s from start to end, {rate / plain_rate:.0f}x, {same} texts the same"
    )
    print(f"the command takes {command / (loading + working):.2f} times as long as the Generator")


def kernel_share(settings: Settings, rows: Sequence[Row]) -> None:
    generator = Generator(settings)
    generator.generate(rows[-16:])
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        _, seconds = timed(lambda: generator.generate(rows[: settings.block_rows]))
    inside = sum(
        event.self_cpu_time_total for event in profile.key_averages() if event.key.startswith("aten::")
    )
    print(f"time inside torch's kernels: {inside / 1e6 / seconds:.0%}")


def worker_memory(settings: Settings, rows: Sequence[Row]) -> None:
    """Peak memory of a fresh process, on a block of short texts and then on the longest allowed."""
    text = " ".join(row.text for row in rows if row.label == "negative")
    longest = Row("longest", text[:MAX_TEXT_CHARACTERS], "negative")  # every sentence of it needs an edit
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        peak, seconds = pool.apply(_peak, (settings, [*rows[: settings.block_rows], longest]))
    print(f"worker: {peak:.2f} GiB at most, {seconds:.0f} s, texts of up to {len(longest.text):,} characters")


def interfaces(settings: Settings, rows: Sequence[Row]) -> None:
    pairs = [Pair(row.text, f"not {row.text}", row.label) for row in rows]
    evaluator = Evaluator(settings, SST2)
    for count in (10, len(pairs)):
        print(f"Evaluator, {count} pairs: {timed(lambda n=count: evaluator.score(pairs[:n]))[1]:.1f} s")  # type: ignore[misc]
    print(
        f"Generator, 10 rows with loading: {timed(lambda: Generator(settings).generate(rows[:10]))[1]:.1f} s"
    )


def training(settings: Settings, data: Path) -> None:
    """One epoch, with loading, on short sentences and on whole reviews."""
    sentences, reviews = datasets.sentiment_dev(data, "yelp"), datasets.imdb_originals(data, "train")
    for name, table, count in (("Yelp", sentences, 32), ("Yelp", sentences, 2000), ("IMDb", reviews, 200)):
        rows = shuffled(table)[:count]
        once = partial(
            fit,
            Examples.of(rows["text"], (rows["label"] == "positive").to_numpy(), ["negative", "positive"]),
            base=settings.models.base,
            training=Training(epochs=1),
            preset=settings.preset,
            seed=0,
            balance=True,
        )
        print(f"training, {count} rows of {name}: {timed(once)[1]:.1f} s an epoch")


def _peak(settings: Settings, rows: Sequence[Row]) -> tuple[float, float]:
    _, seconds = timed(lambda: Generator(settings).generate(rows))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, seconds


def _genes(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "pipelines", *arguments], check=True, capture_output=True)


def _words(rows: Sequence[Row]) -> float:
    return float(np.mean([len(row.text.split()) for row in rows]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_task_options(parser)
    parser.add_argument("parts", nargs="*", default=["plain", "kernels", "memory", "interfaces", "training"])
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--plain-rows", type=int, default=10)
    parser.add_argument("--domain", choices=["yelp", "amazon"], default="yelp")
    options = parser.parse_args()
    settings = Tasks.from_options(options).yelp("dev").settings.resolved()
    sentences = shuffled(datasets.sentiment_reference(options.data, options.domain))
    rows = [Row(row.id, row.text, row.label) for row in sentences.itertuples()]
    parts: dict[str, Callable[[], None]] = {
        "memory": lambda: worker_memory(settings, rows),  # first, since a child inherits its parent's peak
        "plain": lambda: default_method(
            settings, rows[: options.rows], paper_method(settings, rows, options.plain_rows), options.work
        ),
        "kernels": lambda: kernel_share(settings, rows),
        "interfaces": lambda: interfaces(settings, rows[: options.rows]),
        "training": lambda: training(settings, options.data),
    }
    for part in sorted(options.parts, key=list(parts).index):
        parts[part]()


if __name__ == "__main__":
    main()
