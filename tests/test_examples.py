"""The configs in examples/."""

import json
from pathlib import Path

import pytest

from pipelines.config import load_config
from pipelines.tables.survey import Survey
from pipelines.train.specs import model_specs

ROOT = Path(__file__).parent.parent
CONFIGS = sorted(path for path in (ROOT / "examples").glob("*.yaml") if path.name != "rayjob.yaml")


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.name)
def test_a_config_loads_and_is_listed(path, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert load_config(str(path)).settings.prompt.definitions
    assert f"({path.name})" in (ROOT / "examples/README.md").read_text()


@pytest.mark.parametrize("name", ["explicit-hate", "implicit-hate"])
def test_a_hierarchy_is_trained_conditionally_on_cadds_columns(name, tmp_path):
    levels = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 1)]
    rows = {f"c{n}": {"comment": "Soup.", "L2": a, "L3": b, "L5": c} for n, (a, b, c) in enumerate(levels)}
    (tmp_path / "cadd.json").write_text(json.dumps(rows))
    config = load_config(str(ROOT / f"examples/{name}.yaml"))
    survey = Survey([str(tmp_path / "cadd.json")], config.columns)
    found = model_specs(survey, config.settings)
    assert [(one.level, sum(map(len, one.examples(survey)))) for one in found] == [(0, 4), (1, 3), (2, 2)]
    assert all(one.classes(survey) == ["0", "1"] for one in found)
