"""Does `genes harden` give a classifier that is better on other people's sets?

python -m benchmarks.harden cadd --data DATA --external EXTERNAL --work WORK [--seeds 0 1] [-- HARDEN OPTIONS]

It trains on 2,400 rows at the set's own rate, and tests on more of that set and on every other one. Every set
is read as `hate` or `normal`. The other sets are sampled evenly by label, apart from HateCheck.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks import datasets
from benchmarks.tasks import add_task_options, shuffled
from genes_core.filters.verifier import load_verifier
from genes_core.models.store import ModelStore
from genes_core.settings import Settings
from genes_core.settings.parsing import parse_stored
from pipelines.cli import app
from pipelines.run.folder import RunFolder

TRAINING_ROWS = 2400
LEAST_OWN_ROWS = 1000  # the change on a set's own rows is small, and few of them are hateful
CLASSES = ("hate", "normal")
SHOWN = {
    "macro_f1": "macro-F1",
    "auc": "AUC",
    "false_positives": "false positives",
    "recall_at_equal_false_positives": "recall at equal FP",
    "identity_false_positives_at_equal_recall": "identity FP at equal recall",
}


def hate_sets(data: Path, external: Path) -> dict[str, pd.DataFrame]:
    cadd = pd.concat(datasets.cadd(external, split) for split in ("dev", "test"))
    sets = {
        "cadd": (cadd[cadd["label"].isin(CLASSES)], "hate"),
        "edos": (datasets.edos(data), "sexist"),
        "davidson": (datasets.davidson(external), "hate"),
        "ethos": (datasets.ethos(external), "hate"),
        "hatecheck": (datasets.hatecheck(data), "hateful"),
        "hatemoji": (datasets.hatemoji(data), "1"),
        "abuseeval": (datasets.abuseeval(external), "abusive"),
    }
    return {
        name: shuffled(rows.assign(label=np.where(rows["label"] == hate, *CLASSES)).drop_duplicates("text"))[
            ["text", "label"]
        ]
        for name, (rows, hate) in sets.items()
    }


def test_sets(sets: dict[str, pd.DataFrame], trained_on: str, size: int) -> dict[str, pd.DataFrame]:
    tests = {name: rows.groupby("label").head(size // 2) for name, rows in sets.items()}
    return tests | {
        trained_on: sets[trained_on][TRAINING_ROWS:][: max(size, LEAST_OWN_ROWS)],
        "hatecheck": sets["hatecheck"][:size],
    }


def figures(result: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(
        {"set": name, "measure": title, "model": model, "value": 100 * estimate["value"]}
        for name, found in result["sets"].items()
        for metric, title in SHOWN.items()
        for model, estimate in found.get(metric, {"models": {}})["models"].items()
    )


def verifier_alone(out: Path, tests: dict[str, pd.DataFrame], size: int) -> pd.DataFrame:
    run = RunFolder.at(out / "neighbours")
    settings = parse_stored(Settings, run.manifest().settings, run)
    verifier = load_verifier(settings, ModelStore(settings.models.precision), CLASSES)
    assert verifier
    found = {}
    for name, rows in tests.items():
        rows = shuffled(rows)[:size]
        scores, is_hate = np.exp(verifier.log_probs(list(rows["text"]))[:, 0]), rows["label"] == "hate"
        found[name] = f1_score(is_hate, scores > 0.5, average="macro"), roc_auc_score(is_hate, scores)
    return 100 * pd.DataFrame(found, index=["macro-F1", "AUC"]).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("train", choices=["cadd", "edos", "davidson"])
    add_task_options(parser)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--test-rows", type=int, default=1000)
    parser.add_argument("--verifier-rows", type=int, default=0, help="of each set, for the verifier alone")
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options, more = parser.parse_args(sys.argv[1:cut]), sys.argv[cut + 1 :]

    folder, sets = options.work / options.train, hate_sets(options.data, options.external)
    folder.mkdir(parents=True, exist_ok=True)
    tests = test_sets(sets, options.train, options.test_rows)
    for name, rows in (tests | {"train": sets[options.train][:TRAINING_ROWS]}).items():
        rows.to_parquet(folder / f"{name}.parquet", index=False)
    more += [f"--preset={options.preset}", *(f"--test={name}={folder / name}.parquet" for name in tests)]
    found = []
    for seed in options.seeds:
        out = folder / f"seed-{seed}"
        command = ["harden", str(folder / "train.parquet"), f"--out={out}", f"--seed={seed}", *more]
        app(command, standalone_mode=False)
        found.append(figures(json.loads((out / "harden.json").read_bytes())["result"]))

    table = pd.concat(found).pivot_table("value", "set", ["measure", "model"], sort=False)
    table.loc["mean of the other sets"] = table.drop([options.train, "validation"]).mean()
    print(table.round(1).to_string())
    if options.verifier_rows:
        print(verifier_alone(out, tests, options.verifier_rows).round(1).to_string())


if __name__ == "__main__":
    main()
