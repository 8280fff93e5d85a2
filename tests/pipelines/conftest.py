import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.config import load_config
from pipelines.job.driver import run_job
from pipelines.job.setup import Job
from pipelines.run.folder import RunFolder
from tests.support.stand_in import StandIn, write_comments, write_config


@dataclass
class Example:
    """200 comments, a config for the stand-in generator, and the outputs of an unbroken run."""

    input: Path
    config: Path
    run: Path

    def job(self, out, generator=None, **changes):
        job = Job(
            [str(self.input)], str(out), load_config(str(self.config)), make_generator=generator or StandIn()
        )
        return replace(job, **changes)

    def candidates(self, run=None):
        return pa.concat_tables(RunFolder.at(str(run or self.run)).read_candidates())

    def augmented(self, run=None):
        with (RunFolder.at(str(run or self.run)).location / "augmented.parquet").open() as file:
            return pq.read_table(file)

    def is_matched_by(self, run):
        return self.candidates(run) == self.candidates() and self.augmented(run) == self.augmented()


@pytest.fixture(scope="session")
def example(ray_cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    example = Example(write_comments(folder / "comments.csv", 200), write_config(folder), folder / "run")
    run_job(example.job(example.run))
    return example


@pytest.fixture
def finished(example, tmp_path):
    """A copy of the unbroken run, to change."""
    return shutil.copytree(example.run, tmp_path / "run")


@pytest.fixture(scope="session")
def reviews(tmp_path_factory):
    """A hierarchy that single words give away: bad, of those aimed at the cook, of those hinted."""
    lines = ["text,label,aimed,hinted"]
    for number in range(400):
        bad, aimed, hinted = number % 4 > 0, number % 4 > 1, number % 4 > 2
        words = ["cook" if aimed else "soup", "seems" if hinted else "is", "awful" if bad else "lovely"]
        text = f"{' '.join(words)} {number}"
        lines.append(f"{text},{'bad' if bad else 'good'},{aimed},{int(hinted)}")
    path = tmp_path_factory.mktemp("reviews") / "reviews.csv"
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory):
    """Config values for training from a one-layer BERT, which learns `reviews` in a second."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("base")
    words = "[PAD] [UNK] [CLS] [SEP] [MASK] cook soup seems is awful lovely not isn t"
    vocabulary = {word: index for index, word in enumerate(words.split())}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=32).save_pretrained(folder)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **shape)).save_pretrained(
        folder
    )
    return {
        "preset": "cpu",
        "models": {"base": str(folder)},
        "training": {"epochs": 8, "learning_rate": 0.005},
    }
