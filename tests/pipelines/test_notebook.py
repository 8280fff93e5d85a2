"""The example notebook, beside a table and models that are small enough for a test."""

import ast
import os

import nbformat
import pandas as pd
import yaml
from nbclient import NotebookClient

from tests.support import ROOT


def test_the_notebook_goes_from_a_table_to_a_hardened_model(tiny_base, tmp_path, monkeypatch):
    words = (("awful", "bad"), ("lovely", "good"))
    rows = [(f"soup is {word} {number}", label) for number in range(165) for word, label in words]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(tmp_path / "comments.csv", index=False)
    models = tiny_base["models"] | {"verifier": "tests.support.verifiers:knows_negation"}
    config = tiny_base | {"models": models, "kinds": ["negation"], "neighbours": {"per_row": 1}}
    (tmp_path / "rudeness.yaml").write_text(yaml.safe_dump(config))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)

    notebook = nbformat.read(ROOT / "examples/probe-and-harden.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    shown = [out.data for cell in notebook.cells for out in cell.get("outputs", ()) if "data" in out]
    assert "<ins" in shown[1]["text/html"]
    failures = ast.literal_eval(shown[-1]["text/plain"])
    assert failures["hardened"] < failures["ours"]
