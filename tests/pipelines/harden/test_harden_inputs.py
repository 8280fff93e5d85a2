import pandas as pd
import pytest

from genes_core import Settings
from pipelines.audit.inputs import Files
from pipelines.harden import inputs
from pipelines.tables import Columns
from pipelines.tables.survey import Survey


def read(folder, labels):
    path = str(folder / "rows.csv")
    pd.DataFrame({"text": [f"row {n}" for n in range(len(labels))], "label": labels}).to_csv(
        path, index=False
    )
    return inputs.read(Files([path], {}, {}), Survey([path], Columns()), "", Settings())


@pytest.mark.parametrize("harmless", ["nothate", "neither", "safe", "no hate", "not_rude"])
def test_a_rare_harmless_label_is_not_the_one_to_detect(tmp_path, harmless):
    found = read(tmp_path, ["rude"] * 40 + [harmless] * 25)
    assert found.classes[found.positive] == "rude"


def test_a_pair_whose_text_is_held_out_is_not_trained_on(tmp_path):
    found = read(tmp_path, ["rude", "fine"] * 30)
    texts = [found.validation["text"].iloc[0].upper(), "a new text"]
    pairs = pd.DataFrame({"source_text": found.train["text"].iloc[0], "text": texts, "label": "rude"})
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    assert [pair.text for pair in inputs.more_pairs([str(tmp_path / "pairs.csv")], found)] == ["a new text"]
