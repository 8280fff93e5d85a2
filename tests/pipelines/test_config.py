import subprocess
import sys
from dataclasses import fields, is_dataclass

import pytest

from genes_core import Attribute, GenesError, Models, Prompt, Sampler, Settings, Training
from pipelines.commands.options import configure
from pipelines.config import MAX_CONFIG_BYTES, Config, Export, dump_config, load_config
from pipelines.tables import Columns
from tests.support import ROOT


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "genes.yaml").write_text(text)
        return str(tmp_path / "genes.yaml")

    return write


def test_options_win_over_the_file_and_leave_the_rest(write):
    path = write("seed: 3\nto: 1\ntraining: {learning_rate: 1e-5}\ncolumns: {text: body, label: y}\n")
    config = configure(path, seed=0, to=None, label_column="class", export={"top_n": 5, "mix": None})
    assert config.settings == Settings(seed=0, to="1", training=Training(learning_rate=1e-5))
    assert config.columns == Columns(text="body", label="class")
    assert config.export == Export(top_n=5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("methd: genes", "methd. Did you mean method?"),
        ("sampler: {iteratons: 3}", "Did you mean sampler.iterations?"),
        ("iterations: 3", "Did you mean sampler.iterations?"),
        ("top_n: 3", "Did you mean export.top_n?"),
        ("colums: {text: a}", "Did you mean columns?"),
        ("export: {fromat: xlsx}", "Did you mean export.format?"),
        ("to: a\nattributes: [{name: a, valeu: b}]", "Did you mean attributes.value?"),
        ("models: {qqq: 1}", "The keys there are proposer, encoder"),
        ("to: yes", "in quotes"),
        ("seed: 1\nseed: 2", "line 2: a key is given twice"),
        ("sampler: 3", "sampler must hold keys and values"),
        ("columns: [a]", "columns must hold keys and values"),
        ("sampler: {alpha: 2}", "alpha must be from 0 to 1"),
        ("method: best", "genes-span"),
        ("- a", "must hold keys and values"),
        ("a: [", "not valid YAML"),
        ("a: !!python/name:os.getcwd", "not valid YAML"),
        pytest.param("#" * (MAX_CONFIG_BYTES + 1), "256 KiB", id="too large"),
    ],
)
def test_a_bad_config_gets_one_line(write, text, message):
    with pytest.raises(GenesError) as error:
        configure(write(text))
    assert message in str(error.value)
    assert "\n" not in str(error.value)


def test_a_dumped_config_loads_as_it_was(write):
    attribute = Attribute(name="aimed", value="yes", given={"label": "007"}, training=Training(epochs=2))
    settings = Settings(to="no", attributes=(attribute,), sampler=Sampler(stop_at=0.9))
    config = Config(settings, Columns(id="key"), Export(keep_columns=("split",)), {"trials": 3})
    assert load_config(write(dump_config(config))) == config


def test_examples_are_a_seeded_sample_of_a_pairs_file(write, tmp_path):
    rows = [f"source {n},rewrite {n},{'bad' if n < 2 else 'good'}" for n in range(40)]
    (tmp_path / "pairs.csv").write_text("\n".join(["source_text,text,label", *rows]))
    path = write(f"prompt: {{examples: {tmp_path / 'pairs.csv'}, shots: 3}}")
    first, again, other = (configure(path, seed=seed).settings.prompt.examples for seed in (0, 0, 1))
    assert [example.label for example in first] == ["bad"] * 2 + ["good"] * 3
    assert all(example.text == example.source_text.replace("source", "rewrite") for example in first)
    assert first == again != other


def test_examples_may_be_variants_of_one_source(write, tmp_path):
    (tmp_path / "pairs.csv").write_text("id,source_text,text,label\n7,Fine.,Poor.,bad\n7,Fine.,Dull.,bad\n")
    examples = configure(write(f"prompt: {{examples: {tmp_path / 'pairs.csv'}}}")).settings.prompt.examples
    assert {example.text for example in examples} == {"Poor.", "Dull."}


def test_the_manual_lists_every_key():
    manual = (ROOT / "docs" / "configuration.md").read_text()
    sections = (Settings, Models, Sampler, Prompt, Training, Attribute, Columns, Export)
    keys = [key.name for section in sections for key in fields(section) if not is_dataclass(key.default)]
    assert [key for key in keys if f"`{key}`" not in manual] == []


def test_help_imports_nothing_slow():
    program = "import sys, pipelines.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "typer" in modules
    assert not {"ray", "torch", "pyarrow", "numpy", "pandas", "pydantic", "transformers"} & set(modules)
