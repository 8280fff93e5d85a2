"""How each command's time grows with ten times the input.

python -m benchmarks.growth [try evaluate probe harden] --data FOLDER

`try` and `evaluate` run their real models. In `probe` and `harden`, TF-IDF stands in for the verifier and
a one-layer BERT for the encoder, so that the time is that of everything but the models.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import pandas as pd
import transformers
import yaml
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks import datasets
from benchmarks.tasks import JUDGE_BASE, SST2, shuffled

USUAL_ROWS = {"try": 1, "evaluate": 100, "probe": 200, "harden": 2000}


def write_stand_ins(rows: pd.DataFrame, folder: Path) -> None:
    for name, own in (("verifier", rows), ("classifier", rows[-2000:])):
        pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(class_weight="balanced"))
        joblib.dump(pipeline.fit(own["text"], own["label"]), folder / f"{name}.joblib")
    transformers.AutoTokenizer.from_pretrained(JUDGE_BASE).save_pretrained(folder / "base")
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    transformers.BertModel(transformers.BertConfig(**shape)).save_pretrained(folder / "base")
    models = {"verifier": str(folder / "verifier.joblib"), "base": str(folder / "base")}
    config = {"preset": "cpu", "models": models, "training": {"learning_rate": 0.005}}
    (folder / "genes.yaml").write_text(yaml.safe_dump(config))


def arguments(command: str, count: int, data: Path, folder: Path) -> list[object]:
    table = folder / f"{command}-{count}.csv"
    if command in ("try", "evaluate"):
        reviews = shuffled(datasets.sentiment_reference(data, "yelp"))[:count]
        names = {"text": "source_text", "rewrite": "text", "rewrite_label": "label"}
        reviews[list(names)].rename(columns=names).to_csv(table, index=False)
        return list(reviews["text"]) if command == "try" else [table, "--judge", SST2]
    rows = shuffled(datasets.edos(data))[["text", "label"]][:count]
    if command == "harden":  # it refuses a baseline that has learnt nothing, so the stand-in gets a cue
        rows["text"] = rows["label"].map({"sexist": "Well, well. ", "not sexist": "So, so. "}) + rows["text"]
    rows.to_csv(table, index=False)
    own = ["--classifier", folder / "classifier.joblib", "--limit", count] if command == "probe" else []
    return [table, "--config", folder / "genes.yaml", "--out", table.with_suffix(""), *own]


def seconds(command: str, words: list[object]) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "pipelines", command, *map(str, words)], check=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("commands", nargs="*", default=list(USUAL_ROWS))
    parser.add_argument("--data", type=Path, required=True, help="holds yelp/ and edos/")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_stand_ins(shuffled(datasets.edos(options.data)), folder := Path(scratch))
        for command in options.commands:
            usual, large = (
                seconds(command, arguments(command, times * USUAL_ROWS[command], options.data, folder))
                for times in (1, 10)
            )
            print(f"{command}: {usual:.0f} s for {USUAL_ROWS[command]}, {large:.0f} s for ten times as many")


if __name__ == "__main__":
    main()
