"""One actor's generator, and what it does about rows that raise an error or kill its process."""

import gc
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Protocol

from genes_core.errors import GenesError
from genes_core.labels import Labels
from genes_core.records import Pair, Row
from genes_core.settings import Settings
from pipelines.cluster.runner import use_threads
from pipelines.cluster.shared_gpus import keep_to_share
from pipelines.cluster.shared_values import SharedValues
from pipelines.cluster.shipping import ShippedSettings
from pipelines.job.sample import LabelledSample

if TYPE_CHECKING:
    from genes_core.models.store import ModelStore

# A lost node also kills a worker, so a block is suspected only after several deaths.
TRIES_TO_LOAD = 3
TRIES_PER_BLOCK = 3
TRIES_PER_ROW = 2
MOST_FATAL_ROWS_IN_A_BLOCK = 4  # more than this, and the rows are not to blame

_DYING = "Workers keep dying {when}, most likely for lack of memory. Try fewer --workers or smaller models."


class Generates(Protocol):
    def generate(self, rows: Sequence[Row]) -> list[Pair]: ...


MakeGenerator = Callable[[Settings], Generates]  # it is pickled, and called once in each worker


def load_generator(settings: Settings, store: ModelStore | None = None) -> Generates:
    from genes_core import Generator
    from genes_core.models.loading import check_gpu
    from genes_core.neighbours.generator import NeighbourGenerator

    check_gpu(settings.preset)
    return (
        NeighbourGenerator(settings, store)
        if settings.has_neighbours
        else Generator(settings, store=store).load()
    )


class Worker:
    """Ray runs a dead actor's task again without end. Tries are counted in `shared`, which bounds that."""

    def __init__(
        self,
        settings: ShippedSettings,
        labels: Labels,
        make: MakeGenerator,
        test_sample: LabelledSample | None,
        threads: int,
        shared: SharedValues,
        task: int,
    ) -> None:
        self._labels, self._shared = labels, shared
        use_threads(threads)
        keep_to_share()
        self._settings = settings.unpack()
        generator = self._counted(f"load/{task}", TRIES_TO_LOAD, lambda: self._load(make, test_sample))
        if generator is None:
            raise GenesError(_DYING.format(when="while loading the models"))
        self._generator = generator
        gc.collect()
        gc.freeze()  # or each full collection would walk every object of torch and transformers again

    def _load(self, make: MakeGenerator, test_sample: LabelledSample | None) -> Generates:
        generator = make(self._settings)
        # Until one has passed, every worker asks: a finished block would tie the folder to this model.
        if test_sample and hasattr(generator, "predict") and not self._shared.get("tested"):
            test_sample.check_discriminator(generator.predict)
            self._shared.put("tested", True)
        return generator

    def generate(self, block: int, rows: list[Row]) -> list[Pair]:
        try:
            results = self._counted(f"block/{block}", TRIES_PER_BLOCK, lambda: self._generator.generate(rows))
        except GenesError:
            raise
        except Exception:
            results = None
        return self._one_by_one(block, rows) if results is None else results

    def _one_by_one(self, block: int, rows: list[Row]) -> list[Pair]:
        results, fatal_rows, errors = [], 0, []
        for position, row in enumerate(rows):
            try:
                found = self._counted(
                    f"row/{block}/{position}", TRIES_PER_ROW, partial(self._generator.generate, [row])
                )
            except GenesError:
                raise
            except Exception as error:  # its message may quote the row
                errors.append(type(error).__name__)
                found = self._failed(row, f"{errors[-1]} while generating")
            if found is None:
                fatal_rows += 1
                if fatal_rows > MOST_FATAL_ROWS_IN_A_BLOCK:
                    raise GenesError(_DYING.format(when="on one row after another"))
                found = self._failed(row, f"its worker died {TRIES_PER_ROW} times on this row")
            results += found
        if len(errors) == len(rows) > MOST_FATAL_ROWS_IN_A_BLOCK:
            raise GenesError(f"Generation fails on every row of a block, with {errors[-1]}.")
        return results

    def _counted[Value](self, key: str, tries: int, work: Callable[[], Value]) -> Value | None:
        """Does the work, unless it has already killed `tries` processes."""
        deaths = self._shared.get(key, 0)
        if deaths >= tries:
            return None
        self._shared.put(key, deaths + 1)
        try:
            value = work()
        except Exception:  # not `finally`: a worker that exits has died
            self._shared.remove(key)
            raise
        self._shared.remove(key)
        return value

    def _failed(self, row: Row, reason: str) -> list[Pair]:
        settings = self._settings
        target = self._labels.name(self._labels.target(row.label)) if row.label and settings.samples else ""
        return [
            Pair.of(
                row, row.text, target, variant=variant, method=settings.method, status="failed", reason=reason
            )
            for variant in range(settings.variants)
        ]
