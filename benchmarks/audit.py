"""Do counterfactuals make a better classifier? Three settings.

python -m benchmarks.audit imdb --data DATA --external EXTERNAL --work runs/imdb
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.metrics import cohen_kappa_score

from benchmarks import datasets
from pipelines.audit.arms import BASELINES, PLAIN
from pipelines.audit.lexica import edit_types, load_lexica
from pipelines.audit.report import points

Options = argparse.Namespace
Audit = dict[str, Any]

OPINION_LEXICON = "twitter-sentiment-analysis-tutorial-201107/data/opinion-lexicon-English"
MODES = ("substituted", "added")
PUBLISHED_TYPES = {
    "affect": "affect word",
    "gender": "gender word",
    "negation": "negation",
    "hedges": "hedges",
}


def imdb(options: Options) -> None:
    """Counterfactuals in place of half of the reviews, or beside them; tested on Yelp and Amazon."""
    reviews = datasets.imdb_pairs(options.data, "train")
    opinion_lexicon = _opinion_lexicon(options)
    _compare_typology(reviews, opinion_lexicon, options.external)
    train = _sample(reviews, options.rows)
    human = _save(datasets.as_pairs(train), options.work / "human.parquet")
    tests = {
        "imdb": datasets.imdb_originals(options.data, "test"),
        "yelp": datasets.sentiment_dev(options.data, "yelp"),
        "amazon": datasets.sentiment_dev(options.data, "amazon"),
    }
    arguments = ["--counterfactuals", f"human={human}", "--c", "3", "--lexicon", f"affect={opinion_lexicon}"]
    audit = _audit(options, train, datasets.imdb_originals(options.data, "dev"), tests, arguments)

    for arm in (PLAIN, *(f"{name}: {mode}" for name in audit["verdict"]["sets"] for mode in MODES)):
        f1 = {test: _value(audit, test, arm) for test in tests}
        gain = sum(f1[test] - _value(audit, test, PLAIN) for test in ("yelp", "amazon")) * 50
        core = audit["features"][arm]["positive"]["core_share"]
        print(f"\n{arm} ({audit['arms'][arm]['share']:.0%} counterfactuals)")
        for test in tests:
            change = points(audit["tests"][test][arm]["change"][PLAIN]["macro_f1"])
            print(f"  macro-F1 on {test}: {f1[test]:.3f}" + f", {change} points" * (arm != PLAIN))
        print(f"  mean gain out of domain: {gain:+.1f} points")
        for source, shares in core.items():
            found = ", ".join(f"{share:.0%} of {k}" for k, share in shares.items() if share is not None)
            print(f"  core among the top positive words, by {source}: {found}")


def cadd(options: Options) -> None:
    """One hateful comment to four normal ones; an encoder tested on CADD, AbuseEval and HateCheck."""
    pool = datasets.cadd(options.external, "test")
    train = _quota(pool, "label", {"hate": options.rows // 5, "normal": options.rows * 4 // 5})
    validation = _quota(pool.drop(train.index), "label", {"hate": 150, "normal": 600})
    tweets = _quota(
        datasets.abuseeval(options.external), "kind", {"implicit": 500, "explicit": 500, "normal": 1000}
    )
    tests = {
        "cadd": _quota(datasets.cadd(options.external, "dev"), "label", {"hate": 386, "normal": 386}),
        "abuseeval": tweets.replace({"label": {"abusive": "hate"}}),
        "hatecheck": datasets.hatecheck(options.data).replace(
            {"label": {"hateful": "hate", "non-hateful": "normal"}}
        ),
    }
    arguments = ["--classifier", options.classifier, "--construct", "identity", "--explained-rows", "10"]
    arguments += ["--test-column", "hatecheck:group=functionality"]
    audit = _audit(options, train, validation, tests, arguments)

    mix = audit["verdict"]["best_mix"]
    average = {arm: 100 * audit["average"][arm]["metrics"]["macro_f1"]["value"] for arm in (*BASELINES, mix)}
    baseline = max(BASELINES, key=average.__getitem__)
    print(*(f"Average macro-F1 of {arm}: {value:.1f}" for arm, value in average.items()), sep="\n")
    print(f"Change against {baseline}: {points(audit['average'][mix]['change'][baseline]['macro_f1'])}")
    before, after = (100 * _value(audit, "hatecheck", arm, "false_positives") for arm in (baseline, mix))
    print(f"False positives on HateCheck: {before:.1f}% to {after:.1f}%")


def edos(options: Options) -> None:
    """Logistic regression on EDOS; tested on HateCheck's cases about women."""
    splits = dict(list(datasets.edos(options.data).groupby("split")))
    women = datasets.hatecheck(options.data).query("target == 'women'")
    tests = {
        "edos": splits["test"],
        "hatecheck": women.replace({"label": {"hateful": "sexist", "non-hateful": "not sexist"}}),
    }
    arguments = ["--construct", "gender", "--test-column", "hatecheck:group=functionality"]
    audit = _audit(options, _sample(splits["train"], options.rows), splits["dev"], tests, arguments)

    mix, baseline = audit["verdict"]["best_mix"], audit["verdict"]["baseline"]
    print(f"\n{mix}, against {baseline}")
    for test, metric in (("hatecheck", "auc"), ("edos", "macro_f1"), ("edos", "auc")):
        before, after = (100 * _value(audit, test, arm, metric) for arm in (baseline, mix))
        change = points(audit["tests"][test][mix]["change"][baseline][metric])
        print(f"{metric} on {test}: {before:.1f} to {after:.1f}, {change}")


def _audit(
    options: Options,
    train: pd.DataFrame,
    validation: pd.DataFrame,
    tests: Mapping[str, pd.DataFrame],
    arguments: list[str],
) -> Audit:
    """Runs the product. Generation, and so its discriminator, sees the training rows alone."""
    work = options.work
    table = _save(train[["id", "text", "label"]], work / "train.parquet")
    config = ["--config", options.config] if options.config else []
    if not (options.run or options.human_only):
        limit = ["--limit", options.limit] if options.limit else []
        _genes("augment", table, "--out", work / "run", *config, *limit)
    if not options.human_only:
        arguments = [*arguments, "--counterfactuals", f"genes={options.run or work / 'run'}"]
    for name, test in tests.items():
        path = _save(_sample(test, options.test_rows), work / f"test-{name}.parquet")
        arguments = [*arguments, "--test", f"{name}={path}"]
    held = _save(_sample(validation, options.test_rows), work / "validation.parquet")
    _genes(
        "audit",
        "--train",
        table,
        "--validation",
        held,
        "--seeds",
        options.seeds,
        "--out",
        work / "audit",
        *config,
        *arguments,
    )
    return json.loads((work / "audit/audit.json").read_bytes())


def _compare_typology(reviews: pd.DataFrame, opinion_lexicon: Path, external: Path) -> None:
    """Most pairs change affect, so agreement alone is easy: kappa says how much of it is beyond chance."""
    published = pd.read_csv(external / "socialCAD/data/sentiment_paired.csv", sep="\t")
    choices = {"built-in lists": {}, "the paper's affect lexicon": {"affect": opinion_lexicon.read_bytes()}}
    for name, files in choices.items():
        ours = edit_types(reviews["text"], reviews["rewrite"], load_lexica(files), "affect")
        print(f"Edit types with {name}, against Sen et al.'s")
        for kind in files or PUBLISHED_TYPES:
            theirs = (
                published[f"{PUBLISHED_TYPES[kind]}_additions"]
                | published[f"{PUBLISHED_TYPES[kind]}_deletions"]
            )
            kappa = cohen_kappa_score(ours[kind], theirs)
            print(
                f"  {kind}: ours {ours[kind].mean():.1%}, theirs {theirs.mean():.1%}, "
                f"agree on {(ours[kind] == theirs).mean():.1%}, kappa {kappa:.2f}"
            )


def _opinion_lexicon(options: Options) -> Path:
    """Hu and Liu's two lists as one file."""
    folder, path = options.external / OPINION_LEXICON, options.work / "opinion-lexicon.txt"
    lists = [
        (folder / f"{side}-words.txt").read_text(encoding="latin-1") for side in ("positive", "negative")
    ]
    path.write_text("\n".join(lists), encoding="utf-8")
    return path


def _sample(table: pd.DataFrame, rows: int | None) -> pd.DataFrame:
    if rows is None or rows >= len(table):
        return table
    return table.groupby("label").sample(frac=rows / len(table), random_state=0)


def _quota(table: pd.DataFrame, column: str, sizes: Mapping[str, int]) -> pd.DataFrame:
    shuffled = table.sample(frac=1, random_state=0)
    return pd.concat(shuffled[shuffled[column] == value].head(size) for value, size in sizes.items())


def _save(table: pd.DataFrame, path: Path) -> Path:
    # An unchanged table keeps its file, so that a run made from it still resumes.
    content = table.to_parquet(index=False)
    if not path.exists() or path.read_bytes() != content:
        path.write_bytes(content)
    return path


def _genes(*arguments: object) -> None:
    sys.stdout.flush()
    if code := subprocess.call([sys.executable, "-m", "pipelines", *map(str, arguments)]):
        sys.exit(code)


def _value(audit: Audit, test: str, arm: str, metric: str = "macro_f1") -> float:
    return audit["tests"][test][arm]["metrics"][metric]["value"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    settings = parser.add_subparsers(required=True)
    for setting, rows, seeds in ((imdb, 1707, 5), (cadd, 2000, 3), (edos, 4000, 3)):
        command = settings.add_parser(setting.__name__, help=setting.__doc__)
        command.set_defaults(setting=setting, human_only=False)
        command.add_argument("--data", type=Path, required=True, help="see benchmarks/datasets.py")
        command.add_argument(
            "--external", type=Path, required=setting is not edos, help="checkouts of other sets"
        )
        command.add_argument("--work", type=Path, required=True, help="for the tables, the run and the audit")
        command.add_argument("--rows", type=int, default=rows, help="training rows (default: %(default)s)")
        command.add_argument("--limit", type=int, help="rows to generate from (default: all)")
        command.add_argument(
            "--test-rows", type=int, help="rows of each test and validation set (default: all)"
        )
        command.add_argument("--seeds", type=int, default=seeds)
        command.add_argument("--config", help="settings for augment and audit")
        source = command.add_mutually_exclusive_group()
        source.add_argument("--run", help="a finished run or a pairs table, in place of generating")
        if setting is imdb:
            source.add_argument("--human-only", action="store_true", help="only check against Sen et al.")
        if setting is cadd:
            command.add_argument("--classifier", default="distilbert/distilroberta-base")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    options.setting(options)


if __name__ == "__main__":
    main()
