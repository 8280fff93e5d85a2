"""`genes evaluate` on small real models."""

import json

import pytest

from genes_core import Pair, Settings
from pipelines.config import Config, dump_config
from pipelines.evaluation.subjects import load_subject
from tests.support.chat_server import chat_server, completion
from tests.support.sample_run import write_run
from tests.support.tiny import MODELS, SST2, tiny_settings

SOURCE, FLIPPED = "The soup here was really good.", "The soup here was really bad."
SMALL = ["--language-model", "distilbert/distilgpt2"]


def make_run(folder, settings):
    attempts = [(FLIPPED, "kept"), ("The soup here was very good.", "not_flipped"), (SOURCE, "unedited")]
    attempts += [(SOURCE, "failed"), (SOURCE, "skipped")]
    results = [
        Pair(SOURCE, text, "down", id=str(n), source_label="up", status=status)
        for n, (text, status) in enumerate(attempts)
    ]
    write_run(folder, results, settings)
    return str(folder)


@pytest.fixture
def run(tmp_path):
    return make_run(tmp_path / "run", tiny_settings(label_map={"up": "POSITIVE", "down": "NEGATIVE"}))


@pytest.fixture
def table(tmp_path):
    """A table of pairs, and the options that make its models small."""
    rows = [
        "source_text,text,label,status",
        f"{SOURCE},{FLIPPED},negative,kept",
        f"{SOURCE},{SOURCE},negative,refused",
    ]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    (tmp_path / "small.yaml").write_text(dump_config(Config(Settings(preset="cpu", models=MODELS))))
    return str(tmp_path / "pairs.csv"), ["--config", tmp_path / "small.yaml", *SMALL]


def test_a_run_and_a_table_side_by_side(genes, run, table):
    pairs, options = table
    outcome = genes("evaluate", run, pairs, "--judge", SST2, "--json", *options)
    ours, theirs = json.loads(outcome.out).values()

    assert (ours["rows"], ours["skipped"], ours["statuses"]["failed"]) == (4, 1, 1)
    assert ours["measures"]["flipped_and_similar"]["value"] == 0.25
    assert f"the judge is the guiding discriminator of {run}" in outcome.err
    assert "usable" not in ours["measures"]

    assert theirs["measures"]["judge_flip_rate"]["value"] == 0.5 and "usable" in theirs["measures"]
    assert theirs["measures"]["bleu2"]["value"] < 0.8  # the refused row, which would score 1, is not scored
    assert "flip_rate" not in theirs["measures"]


def test_the_table_has_the_raters_columns_and_counts_its_refusals(genes, run):
    def respond(request):
        grades = {"fluency": 5, "similarity": 4, "toxicity": 1}
        return completion({"declined": True} if request.material["rewrite"] == SOURCE else grades)

    with chat_server(respond) as (url, requests):
        outcome = genes("evaluate", run, "--rater-endpoint", url, "--rater-model", "some-model", *SMALL)
    cells = {
        line.split("  ")[0]: line.split("   ")[-1].split()[0] for line in outcome.out.splitlines()[1:] if line
    }
    assert len(requests) == 3
    assert (cells["Flip rate"], cells["Rated fluent"], cells["Rated toxic"]) == ("25.0%", "100.0%", "0.0%")
    assert "Rater: 2 answered, 1 refused" in outcome.out and "|rater:some-model" in outcome.out


def test_a_moved_run_finds_its_discriminator_and_a_limit_samples(tmp_path):
    run = make_run(tmp_path / "moved", tiny_settings(discriminator=str(tmp_path / "gone" / "discriminator")))
    (tmp_path / "moved" / "discriminator").mkdir()
    (tmp_path / "moved" / "discriminator" / "config.json").touch()
    subject = load_subject(run, Config(), limit=2)
    assert (subject.settings.discriminator, len(subject.attempts)) == (f"{run}/discriminator", 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--rater-model", "some-model"], "needs both"),
        (["--judge", MODELS.encoder], "not a classifier"),
        (["--discriminator", SST2], "is not one of the discriminator's"),
    ],
)
def test_mistakes_are_refused(genes, run, options, message):
    outcome = genes("evaluate", run, *options, *SMALL)
    assert outcome.code == 1 and message in outcome.err


def test_a_runs_word_alone_loads_no_code(tmp_path):
    run = make_run(tmp_path / "run", tiny_settings(discriminator="someones_module:predict"))
    subject = load_subject(run, Config(), None)
    assert not subject.settings.discriminator and not subject.guides
    named = load_subject(run, Config(Settings(discriminator="someones_module:predict")), None)
    assert named.settings.discriminator == "someones_module:predict"
