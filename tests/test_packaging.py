import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = ("genes_core", "tuning", "pipelines")


def name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_every_import_is_declared_and_every_dependency_is_locked():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = set(map(name, project["dependencies"]))
    imported = {
        module.partition(".")[0]
        for package in PACKAGES
        for file in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for module in (
            [node.module] if isinstance(node, ast.ImportFrom) else [one.name for one in node.names]
        )
    }
    owners, ours = packages_distributions(), {*sys.stdlib_module_names, *PACKAGES, "mauve"}  # an extra
    assert [one for one in imported - ours if declared.isdisjoint(map(name, owners[one]))] == []
    locked = re.findall(r"^[\w.-]+(?===)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert declared - set(map(name, locked)) == set()
