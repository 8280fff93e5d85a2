"""Runs a plan on Ray Tune, with ASHA stopping the trials that lag."""

import io
import logging
import math
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Searcher

from genes_core.errors import GenesError
from tuning.plan import Plan
from tuning.records import Sweep, Trial
from tuning.trainable import TrialRunner

REDUCTION_FACTOR = 5  # the best fifth goes on, after the first verdict, 5 times its rows, 25 times...
LEAST_JUDGED_ROWS = 16  # on fewer, chance and the tie-breaks would pick the trials that go on
RETRIES = 2  # of a trial whose worker dies
MAX_FAILED_TRIALS = 3


@dataclass(frozen=True)
class Workers:
    count: int
    resources: Mapping[str, float]  # of each, such as {"cpu": 0, "gpu": 0.5}
    threads: int = 1


def run_sweep(
    plan: Plan,
    workers: Workers,
    on_report: Callable[[Trial], None] = lambda trial: None,
    unpack: Callable[[], Sweep] | None = None,
    runner: type[TrialRunner] = TrialRunner,
) -> None:
    """Runs what is left of `plan`, on the Ray that is connected.

    `on_report` gets a trial after each block and when it ends. `unpack` runs once on each worker, and
    gives the sweep with model names that load there.
    """
    if plan.is_done:
        return
    sweep = plan.sweep
    searcher = _PlanSearcher(plan, on_report)
    trainable = tune.with_parameters(runner, unpack=unpack or (lambda: sweep), threads=workers.threads)
    with _contained_tune() as storage:
        tune.Tuner(
            tune.with_resources(trainable, dict(workers.resources)),
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=_asha(plan),
                num_samples=-1,
                max_concurrent_trials=workers.count,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=storage,
                verbose=0,
                failure_config=tune.FailureConfig(max_failures=RETRIES),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    if searcher.error:
        raise searcher.error
    if not plan.is_done:  # Tune catches Ctrl-C and returns
        raise KeyboardInterrupt
    if plan.winner() is None:
        raise _workers_fail()


@contextmanager
def _contained_tune() -> Iterator[str]:
    """A folder for Tune's own state, which is not kept: the plan's finished trials say as much."""
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    try:
        # Even when told to be silent, Tune prints a banner that points to this folder.
        with tempfile.TemporaryDirectory(prefix="genes-tune-") as storage, redirect_stdout(io.StringIO()):
            yield storage
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_ctrl_c)  # Tune's handler would swallow the next Ctrl-C


def _asha(plan: Plan) -> ASHAScheduler:
    """A scheduler that has already seen the plan's finished trials."""
    blocks = len(plan.sweep.search_blocks)
    grace = min(blocks, math.ceil(LEAST_JUDGED_ROWS / len(plan.sweep.search_blocks[0])))
    scheduler = ASHAScheduler(
        "blocks", "score", "max", max_t=blocks, grace_period=grace, reduction_factor=REDUCTION_FACTOR
    )
    for trial in plan.trials("search"):
        stand_in = SimpleNamespace(trial_id=trial.number)
        scheduler.on_trial_add(None, stand_in)
        for seen, score in enumerate(trial.curve, start=1):
            scheduler.on_trial_result(None, stand_in, {"blocks": seen, "score": score})
    return scheduler


class _PlanSearcher(Searcher):
    """Lets Tune draw trials from a plan. Tune would swallow an error raised here, so it is kept for later."""

    def __init__(self, plan: Plan, on_report: Callable[[Trial], None]) -> None:
        super().__init__(metric="score", mode="max")
        self.error: Exception | None = None
        self._plan = plan
        self._on_report = on_report
        self._running: dict[str, Trial] = {}
        self._failures = 0

    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its searcher at the start, and `on_report` may hold a progress bar.
        return vars(self) | {"_on_report": None}

    def suggest(self, trial_id: str) -> Any:
        if self.error or self._plan.is_done:
            return Searcher.FINISHED
        if (trial := self._plan.start_next()) is None:
            return None
        self._running[trial_id] = trial
        return {"trial": trial}

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        self._report(result["trial"])

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        trial = self._running.pop(trial_id)
        if error or not result:
            self._failures += 1
            if self._failures >= MAX_FAILED_TRIALS or trial.stage == "confirm":
                self.error = _workers_fail()
            trial = replace(trial, state="failed")
        elif "error" in result:
            self.error = GenesError(result["error"])
            trial = replace(trial, state="failed")
        else:
            saw_all = len(result["trial"].curve) == len(self._plan.sweep.blocks(trial.stage))
            trial = replace(result["trial"], state="completed" if saw_all else "stopped")
        self._plan.record(trial)
        self._report(trial)

    def _report(self, trial: Trial) -> None:
        try:
            self._on_report(trial)
        except Exception as error:
            self.error = error


def _workers_fail() -> GenesError:
    return GenesError(
        "The trials' workers keep failing, most often for lack of memory: try fewer --workers. "
        "The same command resumes."
    )
