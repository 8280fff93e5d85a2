"""Fits one discriminator, in this process or on a cluster's worker."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray

from genes_core.errors import GenesError
from pipelines.cluster.notes import Notes
from pipelines.cluster.pool import plan_pool
from pipelines.cluster.shipping import SHARE_IT, ShippedModel, local_model, marker, ship_model
from pipelines.ray_session import Session
from pipelines.store.location import Location
from pipelines.training.recipe import Recipe

MOST_THREADS_ON_A_CLUSTER = 8

Progress = Callable[[int, int], None]


def fit_here(
    recipe: Recipe, examples: Iterable[pa.Table], out: Location, progress: Progress
) -> dict[str, Any]:
    import torch

    report = _fit(recipe, local_model(recipe.base), pa.concat_tables(examples), out, progress)
    torch.cuda.empty_cache()  # this machine's actors need the GPU next
    return report


def fit_on_cluster(
    session: Session, recipe: Recipe, examples: Iterable[pa.Table], out: Location, progress: Progress
) -> dict[str, Any]:
    resources = plan_pool(session, recipe.preset, tasks=1).resources
    if "num_gpus" not in resources:
        largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
        resources["num_cpus"] = int(min(max(largest, 1), MOST_THREADS_ON_A_CLUSTER))
    notes, parts = Notes(), [ray.put(table) for table in examples]
    try:
        with marker(out) as proof:
            base = ship_model(session, recipe.base)
            task = _fit_remotely.options(**resources).remote(recipe, base, parts, out, proof, notes)
            while not ray.wait([task], timeout=1)[0]:
                if steps := notes.get("steps"):
                    progress(*map(int, steps.split()))
            return ray.get(task)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as error:
        raise GenesError(f"The worker that trained {recipe.name} kept dying. Check its memory.") from error
    finally:
        notes.clear()


@ray.remote(max_calls=1)  # the process ends, and so frees its GPU
def _fit_remotely(
    recipe: Recipe, base: ShippedModel, parts: list[Any], out: Location, proof: Location, notes: Notes
) -> dict[str, Any]:
    if not proof.exists():
        raise GenesError(f"A worker cannot see {out}. {SHARE_IT}")
    examples = pa.concat_tables(ray.get(parts))
    return _fit(
        recipe, base.unpack(), examples, out, lambda done, total: notes.put("steps", f"{done} {total}")
    )


def _fit(recipe: Recipe, base: str, examples: pa.Table, out: Location, progress: Progress) -> dict[str, Any]:
    from genes_core.training import train_classifier

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "model"
        report = train_classifier(
            examples["text"].to_pylist(),
            examples["label"].to_pylist(),
            folder,
            base=base,
            training=recipe.training,
            preset=recipe.preset,
            seed=recipe.seed,
            level=recipe.level,
            progress=progress,
        )
        for file in folder.iterdir():
            Location.of(file).copy_to(out / file.name)
    return asdict(report) | {"classes": list(report.classes)}
