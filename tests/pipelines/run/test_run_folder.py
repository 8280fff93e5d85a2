"""What a run folder refuses, and what it clears away."""

import errno
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from genes_core import GenesError
from pipelines.config import load_config
from pipelines.evaluate.pairs import load_pairs
from pipelines.job.setup import Job, Setup
from pipelines.run.folder import RunFolder
from tests.support.loopback import wait_until

AUGMENT = ("augment", "comments.csv", "--config", "genes.yaml", "--out", "run")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda block: block.unlink(), "has 1 of its 2 blocks"),
        (lambda block: block.write_bytes(b""), "has 1 of its 2 blocks"),
        (lambda block: block.write_bytes(block.read_bytes()[:99]), "is damaged"),
        (lambda block: pq.write_table(pq.read_table(block)[:0], block), "is damaged"),
    ],
)
def test_a_run_with_a_missing_block_is_not_read_as_whole(released, genes, spoil, message):
    spoil(released / "run/candidates/00000001.parquet")
    with pytest.raises(GenesError, match=message):
        load_pairs("run", kept_only=True)
    assert message in genes("evaluate", "run").err


def test_another_generator_does_not_finish_a_run(released, genes, monkeypatch):
    monkeypatch.setattr("pipelines.job.driver.REVISION", 99)
    (released / "run/candidates/00000001.parquet").unlink()
    assert "revision 1, now 99" in genes(*AUGMENT).err
    assert next(RunFolder.at("run").read_candidates())["revision"].unique().to_pylist() == [1]


def test_a_setting_that_a_run_never_had_must_be_at_its_default(released, genes):
    run = RunFolder.at("run")
    manifest = run.manifest()
    del manifest.request["seed"], manifest.request["sampler"]["floor"]
    manifest.request["sampler"]["since_removed"] = 3
    run.save(manifest)
    assert "already finished" in genes(*AUGMENT).err
    assert "seed was 0, now 1" in genes(*AUGMENT, "--seed", 1).err


def test_a_job_trains_over_its_own_discriminator_and_no_other(released, monkeypatch):
    def train(out):
        config = load_config("genes.yaml")
        config = replace(config, settings=replace(config.settings, discriminator=""))
        with ExitStack() as stack:
            setup = Setup(stack, Job(["comments.csv"], out, config), RunFolder.at(out))
            setup.session = None
            setup.sources(None)
            setup.train()

    def fit(trainer, session):
        trained.append(trainer.trained_settings.discriminator)
        shutil.copy("model/config.json", trained[-1])
        return {}

    trained = []
    monkeypatch.setattr("pipelines.train.trainer.Trainer.train", fit)
    train("first")
    train("first")
    shutil.copytree("first/discriminator", "project/discriminator")
    with pytest.raises(GenesError, match="holds another model"):
        train("project")
    assert trained == [str(released / "first/discriminator")] * 2


def test_an_export_clears_what_a_killed_one_left_and_spares_the_users_files(released, genes):
    left = [released / folder / f".{'0' * 32}.partial" for folder in ("run", "run/candidates")]
    for file in (*left, released / "run/augmented.jsonl"):
        file.write_text("text")
    assert genes("export", "run", "--input", "comments.csv").code == 0
    assert not any(file.exists() for file in left) and (released / "run/augmented.jsonl").exists()


def test_a_killed_export_leaves_no_texts_in_the_temporary_folder(released, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    script = (
        "import os; from pipelines.run.folder import RunFolder\n"
        f"with RunFolder.at({str(released / 'run')!r}).spooled_candidates():\n"
        "    assert os.listdir(os.environ['TMPDIR']); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[3]).returncode == -9
    wait_until(lambda: not any(temporary.iterdir()))


def test_status_opens_nothing_for_writing(released, genes, monkeypatch):
    (released / "run/.lock").touch()
    real_open = os.open

    def read_only(path, flags, *others, **options):
        if flags & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EROFS, "Read-only file system")
        return real_open(path, flags, *others, **options)

    monkeypatch.setattr(os, "open", read_only)
    assert genes("status", "run").out.startswith("Finished.")
