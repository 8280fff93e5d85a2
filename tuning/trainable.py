"""The actor that runs trials. It loads the models once, and reports after each block of rows."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ray import tune

from genes_core.errors import GenesError
from genes_core.measures.scores import PairScore
from genes_core.methods import method_named
from genes_core.records import Pair, Row
from tuning.objective import FOR_COST, WORK_UNIT, measure
from tuning.records import Sweep, Trial

if TYPE_CHECKING:
    from genes_core.generator import Generator

Scorer = Callable[[Sequence[Pair]], list[PairScore]]


class TrialRunner(tune.Trainable):
    def setup(self, config: dict[str, Any], unpack: Callable[[], Sweep], threads: int) -> None:
        self._unpack = unpack
        self._threads = threads
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._trial: Trial = new_config["trial"]
        self._results: list[Pair] = []
        self._scores: list[PairScore] = []
        self._costs: list[float] = []
        return True

    def step(self) -> dict[str, Any]:
        try:
            return self._run_block()
        except GenesError as error:  # no other trial would fare better, so the driver ends the sweep
            return {"error": str(error), "score": math.nan, "done": True}

    def _run_block(self) -> dict[str, Any]:
        sweep, generator, score = self._loaded
        trial, blocks = self._trial, sweep.blocks(self._trial.stage)
        generator = generator.with_settings(replace(sweep.settings, sampler=trial.sampler))
        started = time.perf_counter()
        results, costs = _generate(generator, blocks[len(trial.curve)], sweep, trial)
        seconds = time.perf_counter() - started

        self._results += results
        self._scores += score(results)
        self._costs += costs
        kept = [result.status == "kept" for result in self._results]
        outcomes, measures = measure(self._scores, kept, self._costs, sweep.objective)
        self._trial = trial = replace(
            trial,
            curve=(*trial.curve, measures["score"]),
            outcomes=outcomes,
            measures=measures,
            failed_rows=sum(result.status == "failed" for result in self._results),
            seconds=trial.seconds + seconds,
        )
        report = {"trial": trial, "score": measures["score"], "done": len(trial.curve) == len(blocks)}
        # ASHA passes over a report that has no "blocks".
        return report | ({"blocks": len(trial.curve)} if sweep.may_stop(trial.stage) else {})

    @cached_property
    def _loaded(self) -> tuple[Sweep, Generator, Scorer]:
        # Not in `setup`, where Tune would take a missing model for a dead worker.
        sweep = self._unpack()
        return sweep, *self.load(sweep)

    # Ray evaluates an actor's annotations, and importing the generator would load torch in the driver.
    def load(self, sweep: Sweep) -> tuple["Generator", Scorer]:  # noqa: UP037
        import torch

        from genes_core.generator import Generator
        from genes_core.measures.evaluation import Evaluator
        from genes_core.models.store import ModelStore

        torch.set_num_threads(self._threads)
        store = ModelStore(sweep.settings.models.precision)
        generator = Generator(sweep.settings, store=store)
        if sweep.check_discriminator:
            sweep.check_discriminator(generator.predict)
        if sweep.objective == FOR_COST:
            if not generator.verifier:
                raise GenesError(f"The objective {FOR_COST} needs a verifier.")
            # Steering is set up once for each label, and that is no part of any trial's cost.
            generator.generate(
                list({row.label: row for rows in sweep.search_blocks for row in rows}.values())
            )
        return generator, Evaluator(sweep.settings, sweep.judge, sweep.language_model, store).score


def _generate(
    generator: Generator, rows: Sequence[Row], sweep: Sweep, trial: Trial
) -> tuple[list[Pair], list[float]]:
    """The results, and the cost of each."""
    if sweep.objective != FOR_COST:
        each = method_named(sweep.settings.method).candidates_per_iteration(trial.sampler)
        results = generator.generate(rows)
        return results, [result.iterations * each for result in results]
    from genes_core.models.work import counting_work

    with counting_work() as work:
        results = generator.generate(rows)
    # Rows share their batches, so only the block's total is exact.
    shares = [(1 + result.iterations) * len(result.source_text) for result in results]
    return results, [work.multiplications / WORK_UNIT * share / sum(shares) for share in shares]
