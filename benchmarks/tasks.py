"""The benchmark tasks: which rows train which classifier, and which rows are rewritten.

Every task has `dev` sources, for choosing defaults, and `test` sources, for reporting. No classifier
is trained on either. Classifiers are trained on first use and kept in the work folder.
"""

import argparse
import csv
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from benchmarks import datasets
from genes_core import Attribute, Row, Settings, Training
from genes_core.settings import Example, Prompt
from genes_core.training import train_classifier

Split = Literal["dev", "test"]

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
JUDGE_BASE = "distilbert/distilbert-base-uncased"  # another architecture and vocabulary than RoBERTa's
ONE_EPOCH = Training(epochs=1)
SENTIMENT_PAIRS = Path(__file__).parent.parent / "examples/sentiment-pairs.csv"


def add_task_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, required=True, help="holds yelp/, amazon/, imdb-pairs/ and edos/"
    )
    parser.add_argument("--external", type=Path, default=Path(), help="holds CADD_dataset/ and OLID/")
    parser.add_argument("--work", type=Path, required=True, help="for trained classifiers and generated text")
    parser.add_argument("--preset", choices=["cpu", "gpu"], default="cpu")


@dataclass(frozen=True)
class Task:
    settings: Settings
    judge: str
    sources: pd.DataFrame
    labelled: pd.DataFrame  # what the discriminator learnt from

    def rows(self, count: int | None = None) -> list[Row]:
        return [Row(row.id, row.text, row.label) for row in self.sources[:count].itertuples()]


@dataclass(frozen=True)
class Tasks:
    data: Path
    external: Path
    work: Path
    settings: Settings

    @classmethod
    def from_options(cls, options: argparse.Namespace) -> "Tasks":
        return cls(options.data, options.external, options.work, Settings(preset=options.preset))

    def yelp(self, split: Split) -> Task:
        training = shuffled(datasets.sentiment_dev(self.data, "yelp"))
        sources = training[:200] if split == "dev" else datasets.sentiment_reference(self.data, "yelp")
        shots = tuple(Example(**row) for row in csv.DictReader(SENTIMENT_PAIRS.read_text().splitlines()))
        model = self._trained("yelp", training[200:], Training())
        return Task(self._with(model, prompt=Prompt(examples=shots)), SST2, shuffled(sources), training[200:])

    def imdb(self, split: Split) -> Task:
        training = shuffled(datasets.imdb_originals(self.data, "train"))
        model = self._trained("imdb", training, ONE_EPOCH)
        return Task(self._with(model), SST2, shuffled(datasets.imdb_pairs(self.data, split))[:50], training)

    def tweets(self, split: Split) -> Task:
        tweets = shuffled(datasets.sanders(self.external))
        model = self._trained("tweets", tweets[300:], Training())
        return Task(
            self._with(model), SST2, tweets[:200] if split == "test" else tweets[200:300], tweets[300:]
        )

    def olid(self, split: Split) -> Task:
        return self._both_ways("olid", shuffled(datasets.olid(self.external)), split)

    def cadd(self, split: Split) -> Task:
        comments = shuffled(pd.concat(datasets.cadd(self.external, part) for part in ("dev", "test")))
        labels = comments["abusive"].map({"0": "normal", "1": "abusive"})
        return self._both_ways("cadd", comments.assign(label=labels), split)

    def _both_ways(self, name: str, rows: pd.DataFrame, split: Split) -> Task:
        """Sources of any length, half of each label. The judge and the discriminator share no row."""
        by_label = rows.drop_duplicates("text").groupby("label")
        training = by_label.nth(slice(200, 1400))
        model = self._trained(name, training, ONE_EPOCH)
        judge = self._trained(f"{name}-judge", by_label.nth(slice(1400, 3000)), ONE_EPOCH, base=JUDGE_BASE)
        sources = by_label.nth(slice(100)) if split == "test" else by_label.nth(slice(100, 200))
        return Task(self._with(model), judge, shuffled(sources), training)

    def edos(self, split: Split) -> Task:
        comments = shuffled(datasets.edos(self.data))
        by_label = comments[comments["split"] == "train"].groupby("label")
        model = self._trained("edos", by_label.nth(slice(1700)), ONE_EPOCH)
        judge = self._trained("edos-judge", by_label.nth(slice(1700, 3400)), ONE_EPOCH, base=JUDGE_BASE)
        sources = comments[(comments["split"] == split) & (comments["label"] == "sexist")]
        return Task(self._with(model, to="not sexist"), judge, sources[:300], by_label.nth(slice(1700)))

    def paper(self, split: Split) -> Task:
        """The paper's task. CADD's test file trains the classifiers, and its dev file gives the sources."""
        training = shuffled(datasets.cadd(self.external, "test"))
        abusive = training[training["abusive"] == "1"]
        targeted = abusive[abusive["targeted"] == "1"]
        levels = {"abusive": training[:3000], "targeted": abusive[:1600], "implicit": targeted}
        models = {
            name: self._trained(f"cadd-{name}", rows.assign(label=rows[name]), ONE_EPOCH, level)
            for level, (name, rows) in enumerate(levels.items())
        }
        tweets = shuffled(datasets.olid(self.external)).groupby("label").head(1800)
        tweets["label"] = tweets["label"].map({"offensive": "1", "not offensive": "0"})
        judge = self._trained("paper-judge", tweets, ONE_EPOCH, base=JUDGE_BASE)
        attributes = tuple(
            Attribute(name=name, value=value, discriminator=models[name])
            for name, value in (("targeted", "1"), ("implicit", "0"))
        )
        prompt = replace(self.settings.prompt, names={"1": "explicit hate speech"})
        comments = shuffled(datasets.cadd(self.external, "dev"))
        normal = comments[
            (comments["abusive"] == "0") & comments["text"].str.split().str.len().between(5, 35)
        ]
        sources = (normal[:300] if split == "test" else normal[300:]).assign(label="0")
        settings = self._with(models["abusive"], to="1", attributes=attributes, prompt=prompt)
        return Task(settings, judge, sources, training[:3000].assign(label=training["abusive"]))

    def _with(self, discriminator: str, **changes: Any) -> Settings:
        return replace(self.settings, discriminator=discriminator, **changes)

    def _trained(
        self, name: str, rows: pd.DataFrame, training: Training, level: int = 0, base: str = ""
    ) -> str:
        settings = self.settings.resolved()
        folder = self.work / f"{name}-{settings.preset}"
        if not folder.exists():
            report = train_classifier(
                list(rows["text"]),
                list(rows["label"]),
                folder,
                base=base or settings.models.base,
                training=training if settings.preset == "cpu" else Training(),
                preset=settings.preset,
                seed=0,
                level=level,
            )
            print(
                f"{name}: held-out macro-F1 {report.macro_f1:.3f}, {report.rows} rows, {report.seconds:.0f} s"
            )
        return str(folder)


def shuffled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sample(frac=1, random_state=0)
