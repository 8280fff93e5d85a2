import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Works in a copy of the files that the first release made."""
    folder = shutil.copytree(Path(__file__).parents[2] / "fixtures" / "format-1", tmp_path / "released")
    monkeypatch.chdir(folder)
    return folder
