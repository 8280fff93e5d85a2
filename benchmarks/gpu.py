"""Speed at the large models' shapes, on a machine with nothing but `genes_core`'s own dependencies.

python -m benchmarks.gpu [--rows 512] [--workers 1]

The weights are random and the words made up, so every model does its real work and then has its verdict
replaced: drafts have a fixed length, and proposals flip, pass the floor and are accepted at fixed rates.
The result is a speed. It says nothing about quality. With `--toy`, it is the most that the workers'
Python allows. Each worker is a process with one thread, and they share the GPU as a job's do.
"""

import argparse
import gc
import multiprocessing
import time
import zlib
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmarks.random_models import TOY_VOCABULARY, WORDS, random_models
from genes_core import Generator, Models, Row, Sampler, Settings
from genes_core.models.classifier import Classifier
from genes_core.models.encoder import Encoder
from genes_core.models.entailment import Entailment
from genes_core.models.language_model import LanguageModel
from genes_core.models.loading import best_device
from genes_core.models.rewriter import Decoding, Draft, Request, Rewriter
from genes_core.models.store import ModelStore
from genes_core.settings import Calibration, Check

TEXT_WORDS, PROMPT_WORDS = 24, 150
FLIPS, PASSES_FLOOR, ACCEPTED = 0.35, 0.07, 0.35  # the last is a share of those over the floor
CONFIRMED = 0.5
SECONDS_TO_LOAD = 300
RNG = np.random.default_rng(0)
SOURCES: set[str] = set()


def _happens(text: str, rate: float, salt: int) -> bool:
    return zlib.crc32(text.encode(), salt) < rate * 2**32


def _text(words: int) -> str:
    return " ".join(WORDS[number] for number in RNG.integers(TOY_VOCABULARY - 100, size=words))


class ScriptedClassifier(Classifier):
    def log_probs(self, texts: Sequence[str], truncate: bool = False) -> np.ndarray:
        super().log_probs(texts, truncate)
        flipped = np.array([text not in SOURCES and _happens(text, FLIPS, 1) for text in texts], dtype=bool)
        return np.log(np.where(flipped[:, None], [0.001, 0.999], [0.999, 0.001]))


class ScriptedReader(Entailment):
    def scores(self, texts: Sequence[str], statement: str, weights: tuple[float, ...] = ()) -> np.ndarray:
        super().scores(texts, statement, weights)
        return np.array(
            [8.0 if text not in SOURCES and _happens(text, CONFIRMED, 3) else -8.0 for text in texts]
        )


class ScriptedEncoder(Encoder):
    passing = 1.0

    def embed(self, texts: Sequence[str]) -> list[Tensor]:
        close = [text in SOURCES or _happens(text, self.passing, 2) for text in texts]
        vectors = zip(super().embed(texts), close, strict=True)
        return [torch.full_like(v, v.shape[1] ** -0.5 if is_close else 0) for v, is_close in vectors]


class ScriptedRewriter(Rewriter):
    def sample(
        self, requests: Sequence[Request], uniforms: Sequence[np.ndarray], decoding: Decoding
    ) -> list[list[Draft | None]]:
        super().sample(requests, uniforms, decoding)  # random weights never stop, so this is the worst case
        return [[Draft(self.tokens(_text(TEXT_WORDS)), -1000.0) for _ in draws] for draws in uniforms]

    def log_probs(
        self, requests: Sequence[Request], drafts: Sequence[Sequence[int]], decoding: Decoding
    ) -> list[float]:
        return [
            0.0 if RNG.random() < ACCEPTED else -np.inf for _ in super().log_probs(requests, drafts, decoding)
        ]


def run(rows: int, toy: bool, workers: int, together: Any) -> dict[str, float]:
    """Rows a second of `genes` at 25 iterations, and of the default method's word edits at 3."""
    torch.set_num_threads(1)
    if workers > 1 and torch.cuda.is_available():
        torch.cuda.set_per_process_memory_fraction(0.9 / workers)
    models = random_models(toy)
    encoder = ScriptedEncoder(*models["encoder"])
    given = {
        "discriminator": ScriptedClassifier(*models["classifier"]),
        "encoder": encoder,
        "fluency": LanguageModel(*models["fluency"]),
        "proposer": ScriptedRewriter(*models["proposer"]),
        "verifier": ScriptedReader(*models["verifier"]),
        "languages": SimpleNamespace(foreign=lambda *_: ""),
    }
    store = ModelStore("auto", given)
    default = Settings(
        discriminator="discriminator",
        preset="gpu",
        models=Models(proposer="proposer", encoder="encoder", fluency="fluency", verifier="verifier"),
        sampler=Sampler(
            iterations=3, least_fit=100, easy_fit=100, least_agreement=0
        ),  # no made-up word fits anywhere
        calibration=Calibration(checks=(Check(label="LABEL_1", statement=_text(6)),)),
    )
    prompt = replace(default.prompt, definitions={"1": _text(PROMPT_WORDS)})  # as long as five examples
    paper = replace(default, method="genes", sampler=Sampler(iterations=25), prompt=prompt)
    sources = [Row(str(number), _text(TEXT_WORDS), "0") for number in range(rows)]
    SOURCES.update(row.text for row in sources)
    rates: dict[str, float] = {}
    for settings, encoder.passing in ((paper, PASSES_FLOOR), (default, 1.0)):
        generator = Generator(settings, store=store)
        generator.generate(sources[:2])
        gc.freeze()  # as a job's worker does
        together.wait(SECONDS_TO_LOAD)
        started = time.perf_counter()
        results = generator.generate(sources)
        rates[settings.method] = rows / (time.perf_counter() - started)
        gc.unfreeze()  # or libraries would report leaks at exit
        if failed := {result.reason for result in results if result.status == "failed"}:
            raise RuntimeError(f"{settings.method} failed: {failed}")
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=512, help="of each worker")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--toy", action="store_true", help="tiny models: the host's work alone")
    options = parser.parse_args()
    device = torch.cuda.get_device_name() if best_device().type == "cuda" else "CPU"
    print(f"{device}, random weights, fixed lengths and rates, {options.rows} texts of {TEXT_WORDS} words")
    print("genes takes 25 iterations; genes-span takes at most 3, with the verifier")
    spawn, workers = multiprocessing.get_context("spawn"), options.workers
    with spawn.Manager() as manager, ProcessPoolExecutor(workers, spawn) as pool:
        arguments = options.rows, options.toy, workers, manager.Barrier(workers)
        rates = [work.result() for work in [pool.submit(run, *arguments) for _ in range(workers)]]
    for method in rates[0]:
        rate = workers * min(own[method] for own in rates)
        print(f"{method}: {rate:.1f} rows a second on {workers} core(s), {1 / rate:.3f} s a text")


if __name__ == "__main__":
    main()
