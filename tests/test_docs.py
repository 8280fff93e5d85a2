"""The manual's code runs, its configs load, its commands parse and its links lead somewhere."""

import re
import shlex
import shutil
import textwrap
from dataclasses import fields
from itertools import takewhile
from pathlib import Path

import pytest
import typer.main
import yaml

from genes_core.settings import PRESET_MODELS, Sampler
from genes_core.settings.parsing import parse
from pipelines.cli import app
from pipelines.config import load_config
from pipelines.sweep.settings import TuneSettings
from tests.support.tiny import UNVERIFIED

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
RAYS_OWN_KEYS = {"apiVersion", "cluster_name", "available_node_types"}


def blocks(page, language):
    found = FENCE.findall(page.read_text(encoding="utf-8"))
    return [textwrap.dedent(code) for kind, code in found if kind == language]


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def commands(page):
    """The words after `genes`, also where it follows variables or `ray job submit --`."""
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.search(r"(?:^(?:\w+=\S* +)*|(?:--|&&) +)genes +(.*)", line.strip()):
                words = shlex.split(found[1], comments=True)
                yield list(takewhile(lambda word: word not in ("|", ">", "&&", "&"), words))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def pages_with(content):
    pages = [page for page in PAGES if content(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pages_with(lambda page: blocks(page, "python"))
def test_python_runs(page, checkout, ray_cluster, monkeypatch):
    for preset in PRESET_MODELS:
        monkeypatch.setitem(PRESET_MODELS, preset, UNVERIFIED)
    names = {"__name__": "__main__"}  # a page's blocks build on one another
    for number, code in enumerate(blocks(page, "python"), 1):
        exec(compile(code, f"{page.name}, block {number}", "exec"), names)


@pages_with(lambda page: blocks(page, "yaml"))
def test_configs_load(page, checkout):
    for block in blocks(page, "yaml"):
        if RAYS_OWN_KEYS.isdisjoint(yaml.safe_load(block)):
            (checkout / "genes.yaml").write_text(block, encoding="utf-8")
            parse(TuneSettings, load_config("genes.yaml").tune, "tune")


@pages_with(lambda page: list(commands(page)))
def test_commands_parse(page):
    known = typer.main.get_command(app).commands
    for name, *arguments in commands(page):
        assert name in (*known, "--help")
        if "--help" not in (name, *arguments):
            known[name].make_context(name, arguments)


@pages_with(prose)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_samplers_defaults_are_the_documented_ones():
    section = prose(ROOT / "docs/configuration.md").partition("### sampler")[2].partition("###")[0]
    cells = re.findall(r"^\| `(\w+)` \| (.*?) \|", section, re.MULTILINE)
    documented = {name: None if value == "none" else yaml.safe_load(value) for name, value in cells}
    assert documented == {setting.name: setting.default for setting in fields(Sampler)}
