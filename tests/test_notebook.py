"""The example notebook, on its own table, with a one-layer base and a pipeline as the verifier."""

import ast
import os
import shutil

import joblib
import nbformat
import pandas as pd
import transformers
import yaml
from nbclient import NotebookClient
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from tests.support import ROOT
from tests.support.small_bert import write_small_bert


def test_the_notebook_goes_from_a_table_to_a_hardened_model(tmp_path, monkeypatch):
    comments = pd.read_csv(shutil.copy(ROOT / "examples/comments.csv", tmp_path))
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4))
    verifier = make_pipeline(letters, LogisticRegression(C=100)).fit(comments["text"], comments["label"])
    joblib.dump(verifier, tmp_path / "verifier.joblib")
    base = write_small_bert(tmp_path / "base", vocab_size=2000)
    transformers.AutoTokenizer.from_pretrained(base).train_new_from_iterator(
        comments["text"], 2000
    ).save_pretrained(base)
    config = {
        "preset": "cpu",
        "models": {"base": base, "verifier": str(tmp_path / "verifier.joblib")},
        "training": {"epochs": 4, "learning_rate": 0.005},
        "neighbours": {"per_row": 0.2},
    }
    (tmp_path / "rudeness.yaml").write_text(yaml.safe_dump(config))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)

    notebook = nbformat.read(ROOT / "examples/probe-and-harden.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    shown = [out.data for cell in notebook.cells for out in cell.get("outputs", ()) if "data" in out]
    assert "<ins" in shown[1]["text/html"]
    assert ast.literal_eval(shown[-1]["text/plain"]).keys() == {"ours", "hardened"}
    labels = transformers.AutoConfig.from_pretrained(tmp_path / "runs/hardened/model").label2id
    assert set(labels) == {"normal", "rude"}
