import csv
from collections import Counter
from dataclasses import replace

import pytest

from genes_core import GenesError
from genes_core.labels import Labels
from pipelines.job.driver import run_job
from pipelines.job.sample import balanced_sample
from pipelines.run.folder import RunFolder
from pipelines.tables import Columns
from pipelines.tables.survey import Survey
from tests.support.stand_in import CLASSES, StandIn, stand_in_settings, write_comments


def sample_of(folder, rows, seed=0):
    with (folder / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return balanced_sample(Survey([str(folder / "in.csv")], Columns()), Labels(CLASSES, "", {}), seed)


def reviews(bad, good):
    return [(f"bad {n}", "negative") for n in range(bad)] + [(f"good {n}", "positive") for n in range(good)]


def test_a_sample_is_small_seeded_and_has_the_rare_label(tmp_path):
    rows = [*reviews(30, 3000), ("no label", "")]
    sample = sample_of(tmp_path, rows)
    assert Counter(sample.class_ids) == {0: 30, 1: 100}
    assert sample == sample_of(tmp_path, rows) != sample_of(tmp_path, rows, seed=1)


def test_too_few_rows_make_no_sample(tmp_path):
    assert sample_of(tmp_path, reviews(19, 500)) is None
    assert sample_of(tmp_path, [*reviews(5, 500), *[("", "negative")] * 30]) is None


def test_only_a_discriminator_that_knows_the_labels_passes(tmp_path):
    sample = sample_of(tmp_path, reviews(20, 20))
    sample.check_discriminator(lambda texts: [int("good" in text) for text in texts])
    for wrong in (lambda texts: [1] * len(texts), lambda texts: [int("bad" in text) for text in texts]):
        with pytest.raises(GenesError, match="no better than chance"):
            sample.check_discriminator(wrong)


def test_a_job_stops_before_its_first_block_and_takes_another_discriminator(example, tmp_path):
    class Predicting(StandIn):
        def predict(self, texts):
            knows = self.settings.discriminator.endswith("better")
            return [int(knows and int(text.split()[2].rstrip(",")) >= 25) for text in texts]

    comments = write_comments(tmp_path / "in.csv", 100)
    job = example.job(tmp_path / "run", Predicting(), inputs=[str(comments)])
    with pytest.raises(GenesError, match="no better than chance"):
        run_job(job)
    assert not RunFolder.at(job.out).finished_blocks()
    better = replace(job.config, settings=stand_in_settings(tmp_path / "better"))
    assert run_job(replace(job, config=better)).state == "finished"
