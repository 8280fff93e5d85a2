"""`genes evaluate` on small real models."""

import json
from dataclasses import replace

import pytest

from genes_core import Pair, Settings
from genes_core.settings import Calibration, Check
from pipelines.config import Config, dump_config
from pipelines.evaluate.pair_sets import load_pair_set
from tests.support.chat_server import chat_server, completion
from tests.support.rudeness import RUDENESS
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


def test_the_judge_confirms_kept_twins_by_direction_on_the_workers(
    ray_cluster, genes, table, tmp_path, monkeypatch
):
    rows = ["source_text,source_label,text,label,status"]
    rows += [f"Good {n},normal,{'Daft' if n else 'Fine'} {n},rude,kept" for n in range(4)]
    rows += ["Daft 4,rude,Good 4,normal,kept", "Sly 5,rude,Daft 5,normal,not_flipped"]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    for module in ("cluster.runner", "evaluate.scoring"):
        monkeypatch.setattr(f"pipelines.{module}.LEAST_ROWS_IN_A_SHARE", 3)
    monkeypatch.setattr("pipelines.cluster.runner._run_here", None)
    outcome = genes("evaluate", table[0], "--judge", RUDENESS, "--workers", 2, *table[1])
    lines = [line.split("%")[0].rsplit(None, 1) for line in outcome.out.splitlines()[2:8]]
    assert [(title.strip(), float(value)) for title, value in lines] == [
        ("Kept twins that the judge confirms", 80),
        ("made normal", 100),
        ("made rude", 75),
        ("The judge's accuracy on the sources", 83.3),
        ("labelled normal", 100),
        ("labelled rude", 50),
    ]


def test_the_runs_verifier_is_no_judge(genes, tmp_path):
    calibration = Calibration(checks=(Check(label="POSITIVE", statement="POSITIVE"),))
    settings = tiny_settings(discriminator="", models=replace(MODELS, verifier=SST2), calibration=calibration)
    outcome = genes("evaluate", make_run(tmp_path / "run", settings), "--judge", SST2, *SMALL)
    assert outcome.code == 1 and "The judge is the verifier" in outcome.err


def test_a_moved_run_finds_its_discriminator_and_a_limit_samples(tmp_path):
    run = make_run(tmp_path / "moved", tiny_settings(discriminator=str(tmp_path / "gone" / "discriminator")))
    (tmp_path / "moved" / "discriminator").mkdir()
    (tmp_path / "moved" / "discriminator" / "config.json").touch()
    subject = load_pair_set(run, Config(), limit=2)
    assert (subject.settings.discriminator, len(subject.attempts)) == (f"{run}/discriminator", 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--rater-model", "some-model"], "needs both"),
        (["--judge", MODELS.encoder], "not a classifier"),
        (["--discriminator", RUDENESS], "is not one of the discriminator's"),
    ],
)
def test_mistakes_are_refused(genes, run, options, message):
    outcome = genes("evaluate", run, *options, *SMALL)
    assert outcome.code == 1 and message in outcome.err


def test_a_runs_word_alone_loads_no_code(tmp_path):
    run = make_run(tmp_path / "run", tiny_settings(discriminator="someones_module:predict"))
    subject = load_pair_set(run, Config(), None)
    assert not subject.settings.discriminator and not subject.guides
    named = load_pair_set(run, Config(Settings(discriminator="someones_module:predict")), None)
    assert named.settings.discriminator == "someones_module:predict"
