"""Labels that models give, in the real job around stand-ins that go by single words."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from genes_core import GenesError, Pair
from pipelines.config import load_config
from pipelines.job.driver import run_job
from pipelines.job.other_labels import relabel
from pipelines.tables import Columns
from pipelines.tables.survey import Survey
from tests.support.sample_run import write_run


def test_unlabelled_rows_are_labelled_once_and_marked(example, genes, tmp_path, monkeypatch):
    def log_probs(texts):
        asked.extend(texts)
        return np.array([["awful" in text, "awful" not in text] for text in texts], float)

    asked, run, input = [], tmp_path / "run", tmp_path / "lines.txt"
    model = SimpleNamespace(log_probs=log_probs)
    monkeypatch.setattr("genes_core.models.store.ModelStore.classifier", lambda *_: model)
    input.write_text("".join(f"{word} soup {n}\n" for n in range(10) for word in ("awful", "lovely")))
    with pytest.raises(GenesError, match="give --discriminator and --to"):
        run_job(example.job(run, inputs=[str(input)]))

    config = load_config(str(example.config), {"to": "negative", "min_confidence": 0})
    job = example.job(run, inputs=[str(input)], config=config, workers=1)
    assert run_job(job).input.sources == 10
    input.write_text(input.read_text() + "awful bread\n")
    run_job(replace(job, update=True))
    assert len(asked) == 21
    outcome = genes("export", run, "--format", "jsonl")
    assert "the discriminator gave them" in outcome.out
    rows = pd.read_json(run / "augmented.jsonl", lines=True).fillna({"label_predicted": 0})
    assert rows[["label", "label_predicted", "synthetic"]][:3].to_numpy().tolist() == [
        ["negative", 1, False],
        ["positive", 1, False],
        ["negative", 0, True],
    ]


def test_another_label_changes_only_where_the_edit_moved_it(example, tmp_path, monkeypatch):
    def scores(texts, statement):
        word = "fool" if "insult" in statement else "buy"
        return np.array([3.0 if word in text else -3.0 for text in texts])

    monkeypatch.setattr(
        "genes_core.models.store.ModelStore.reader", lambda *_: SimpleNamespace(scores=scores)
    )
    rows = [
        {"text": f"{'fool' * insult} {'buy' * spam} {n}", "rude": rude, "insult": insult, "spam": spam}
        for n in range(30)
        for rude, insult in ((0, 0), (1, 0), (1, 1))
        for spam in (0, 1)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "in.csv", index=False)
    survey = Survey([str(tmp_path / "in.csv")], Columns(label="rude,insult,spam"))
    pairs = [
        Pair("fool, buy", "friend, buy", "not rude", source_label="rude"),
        Pair("hello", "hello fool", "rude", source_label="not rude"),
        Pair("hello", "go away", "rude", source_label="not rude"),
        Pair("hello", "hello", "rude", source_label="not rude", status="unedited"),
    ]
    run = write_run(tmp_path / "run", pairs)
    assert run.lacks_other_labels()
    relabel(run, survey, load_config(str(example.config)).settings, None, None)
    assert run.read_block(0)["relabelled"].to_pylist() == [
        '{"insult": false}',
        '{"insult": true}',
        "{}",
        None,
    ]
    assert not run.lacks_other_labels()
