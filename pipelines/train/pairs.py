"""What training takes from an augmented set: each synthetic row's source, and its soft label."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from genes_core.errors import GenesError
from genes_core.labels import label_key
from pipelines.tables.parts import texts


def marks(batch: pa.Table, id_column: str | None, soft: bool) -> dict[str, pa.Array]:
    ids = texts(batch[id_column]) if id_column else [""] * len(batch)
    cells = texts(batch["p_verified"]) if soft and "p_verified" in batch.column_names else [""] * len(batch)
    marked = zip(texts(batch["synthetic"]), texts(batch["source_id"]), strict=True)
    return {
        "id": pa.array(ids, pa.string()),
        "source_id": pa.array([id if label_key(mark) == "1" else "" for mark, id in marked], pa.string()),
        "confidence": pa.array(map(_probability, cells), pa.float64()),
    }


def grouped(examples: pa.Table) -> pa.Table:
    """Originals first, and each row with its original's id as its `group`."""
    if "source_id" not in examples.column_names:
        return examples
    is_synthetic = pc.not_equal(examples["source_id"], "")
    if not pc.any(is_synthetic).as_py():
        return examples
    if not pc.any(pc.is_in(examples.filter(is_synthetic)["source_id"], examples["id"])).as_py():
        raise GenesError("No source_id is the id of a row. Name the column of ids with --id-column.")
    examples = examples.take(pc.sort_indices(is_synthetic))
    groups: dict[str, str] = {}
    for id, source in zip(examples["id"].to_pylist(), examples["source_id"].to_pylist(), strict=True):
        groups[id] = groups.get(source, source) or id  # a twin's source may be a twin
    return examples.append_column("group", pa.array(groups.values()))


def _probability(cell: str) -> float | None:
    with suppress(ValueError):
        if not cell or 0 <= float(cell) <= 1:
            return float(cell) if cell else None
    raise GenesError("The column p_verified must hold numbers from 0 to 1, or nothing.")
