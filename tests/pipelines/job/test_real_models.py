import json
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from genes_core import Generator, Row
from pipelines.config import Config, dump_config
from pipelines.run.folder import RunFolder
from tests.support.tiny import tiny_settings

REVIEWS = [
    ("The soup was wonderful.", "positive"),
    ("Our waiter was friendly and quick.", "positive"),
    ("The room was dirty and cold.", "negative"),
    ("A boring film with a terrible ending.", "negative"),
    ("", "negative"),
    ("Nobody labelled this one.", ""),
]


def test_the_command_gives_the_generators_results(ray_cluster, genes, tmp_path, request):
    settings = tiny_settings()
    rows = [Row(str(number), text, label) for number, (text, label) in enumerate(REVIEWS, 1)]
    (tmp_path / "in.jsonl").write_text(
        "\n".join(json.dumps({"text": r.text, "label": r.label}) for r in rows)
    )
    (tmp_path / "genes.yaml").write_text(dump_config(Config(settings)))
    run = tmp_path / "run"
    outcome = genes(
        "augment", tmp_path / "in.jsonl", "--config", tmp_path / "genes.yaml", "--out", run, "--workers", 1
    )
    assert outcome.code == 0, outcome.err

    candidates = pa.concat_tables(RunFolder.at(str(run)).read_candidates()).to_pylist()
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(RunFolder.at(str(run)).manifest().pool["threads"])  # rounding depends on them
    expected = Generator(settings).generate(rows)
    assert [(c["id"], c["text"], c["label"], c["status"]) for c in candidates] == [
        (e.id, e.text, e.label, e.status) for e in expected
    ]
    assert [candidate["status"] for candidate in candidates[4:]] == ["skipped", "skipped"]
    synthetic = [row for row in pq.read_table(run / "augmented.parquet").to_pylist() if row["synthetic"]]
    assert len(synthetic) >= 2
    assert all(row["label"] != rows[int(row["source_id"]) - 1].label for row in synthetic)
