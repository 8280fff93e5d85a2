import datasets
import pandas as pd
import pytest

import pipelines
from genes_core import GenesError, Models, Pair, Settings
from pipelines.config import load_config
from tests.support import probed
from tests.support.stand_in import StandIn


def test_a_dataframe_gives_the_commands_augmented_set(example):
    settings = load_config(str(example.config)).settings
    augmented = pipelines.augment(pd.read_csv(example.input), settings, make_generator=StandIn(), workers=1)
    wanted = ["text", "label", "synthetic", "source_id"]
    assert augmented[wanted].equals(example.augmented().to_pandas()[wanted])
    kept = example.candidates().to_pandas().query("status == 'kept'")
    pairs = pipelines.edits(augmented)
    assert [[pair.source_text, pair.text] for pair in pairs] == kept[["source_text", "text"]].values.tolist()


def test_a_datasets_view_is_probed_with_its_label_names_and_the_classifier_itself(tmp_path):
    rows = datasets.Dataset.from_pandas(pd.read_csv(probed.write_rows(tmp_path / "rows.csv")))
    rows = rows.class_encode_column("label").select([5, 2, 1, 0])
    failures = pipelines.find_failures(
        rows, probed.careless, Settings(models=Models(verifier=probed.VERIFIER))
    )
    assert isinstance(failures, datasets.Dataset)
    assert set(failures["source_text"]) == set(rows["text"]) and set(failures["label"]) == {"0", "1"}
    assert [pair.text for pair in pipelines.edits(failures)] == list(failures["text"])


def test_a_notebook_shows_edits_and_markup_stays_text():
    page = Pair("<b>cold</b> soup", "<b>hot</b> soup", "<i>", id="<u>")._repr_html_()
    assert ">cold</del>" in page and ">hot</ins>" in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>"))


@pytest.mark.parametrize("table", [["a text"], pd.DataFrame({"text": ["secret", 1], "label": ["a", "b"]})])
def test_what_is_no_table_is_refused_without_its_text(table):
    with pytest.raises(GenesError) as refusal:
        pipelines.augment(table)
    assert "secret" not in str(refusal.value)
