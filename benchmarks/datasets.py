"""Public data sets as frames with `id`, `text` and `label`, all strings.

`data` is a folder with yelp/, amazon/, imdb-pairs/, edos/, hatemoji/ and hatecheck/. `external` holds
checkouts of the sets that may not be passed on: CADD_dataset/, OLID/, AbuseEval/, twitter_corpus/,
Ethos-Hate-Speech-Dataset/ and hate-speech-and-offensive-language/.
"""

import json
import re
from pathlib import Path
from typing import Any, Literal

import pandas as pd

Domain = Literal["yelp", "amazon"]

SENTIMENTS = ("negative", "positive")  # the files that end in .0 and .1
CADD_TYPES = {"0": "normal", "1": "hate", "2": "derogatory", "3": "profanity"}
ABUSEEVAL_KINDS = {"NOTABU": "normal", "IMP": "implicit", "EXP": "explicit"}


def detokenise(text: str) -> str:
    """`it 's good .` becomes `it's good.`"""
    text = re.sub(r"`` ?| ?''", '"', " ".join(text.split()))
    text = re.sub(r" (?=n't\b|'(?:s|m|d|ve|ll|re)\b|[.,!?;:%)])", "", text)
    return re.sub(r"(?<=[($]) ", "", text)


def sentiment_dev(data: Path, domain: Domain) -> pd.DataFrame:
    """Li et al.'s development sentences, detokenised."""
    return pd.DataFrame(
        {"id": f"{domain}-dev-{label}-{number}", "text": detokenise(line), "label": label}
        for suffix, label in enumerate(SENTIMENTS)
        for number, line in enumerate(_lines(data / domain / f"sentiment.dev.{suffix}"))
    )


def sentiment_reference(data: Path, domain: Domain) -> pd.DataFrame:
    """Li et al.'s test sentences, detokenised, with a human `rewrite` that has the `rewrite_label`."""
    return pd.DataFrame(
        {
            "id": f"{domain}-reference-{label}-{number}",
            "text": detokenise(source),
            "label": label,
            "rewrite": detokenise(rewrite),
            "rewrite_label": SENTIMENTS[1 - suffix],
        }
        for suffix, label in enumerate(SENTIMENTS)
        for number, line in enumerate(_lines(data / domain / f"reference.{suffix}"))
        for source, rewrite in [line.split("\t")]
    )


def imdb_originals(data: Path, split: Literal["train", "dev", "test"]) -> pd.DataFrame:
    """Kaushik et al.'s reviews with no counterfactual among them."""
    if split != "test":
        return imdb_pairs(data, split)[["id", "text", "label"]]
    reviews = _read(data / "imdb-pairs/test_original.tsv", sep="\t")
    return pd.DataFrame(
        {
            "id": [f"imdb-test-{number}" for number in reviews.index],
            "text": reviews["Text"],
            "label": reviews["Sentiment"].str.lower(),
        }
    )


def imdb_pairs(data: Path, split: Literal["train", "dev", "test"]) -> pd.DataFrame:
    """Reviews in the file's order, with a crowd worker's `rewrite` that has the `rewrite_label`."""
    rows = _read(data / f"imdb-pairs/{split}_paired.tsv", sep="\t")
    originals, rewrites = (rows.iloc[first::2].reset_index(drop=True) for first in (0, 1))
    if not originals["batch_id"].equals(rewrites["batch_id"]):
        raise ValueError(f"{split}_paired.tsv does not hold each review directly above its rewrite.")
    return pd.DataFrame(
        {
            "id": f"imdb-{split}-pair-" + originals["batch_id"],
            "text": originals["Text"],
            "label": originals["Sentiment"].str.lower(),
            "rewrite": rewrites["Text"],
            "rewrite_label": rewrites["Sentiment"].str.lower(),
        }
    )


def as_pairs(rewritten: pd.DataFrame) -> pd.DataFrame:
    """A frame with human rewrites, as the pairs table that `genes evaluate` and `genes audit` take."""
    names = {"text": "source_text", "label": "source_label", "rewrite": "text", "rewrite_label": "label"}
    return rewritten.rename(columns=names)


def edos(data: Path) -> pd.DataFrame:
    """`sexist` or `not sexist`, with `category`, `vector` and `split` (train, dev or test)."""
    names = {
        "rewire_id": "id",
        "label_sexist": "label",
        "label_category": "category",
        "label_vector": "vector",
    }
    return _read(data / "edos/edos_labelled_aggregated.csv").rename(columns=names)


def hatecheck(data: Path) -> pd.DataFrame:
    """`hateful` or `non-hateful`, with `functionality` and `target` (such as `women`; may be empty)."""
    names = {"case_id": "id", "test_case": "text", "label_gold": "label", "target_ident": "target"}
    cases = _read(data / "hatecheck/test_suite_cases.csv").rename(columns=names)
    return cases.assign(text=cases["text"].str.strip())[["id", "text", "label", "functionality", "target"]]


def hatemoji(data: Path) -> pd.DataFrame:
    """`1` (hateful) or `0`, of all three splits."""
    rows = pd.concat(_read(data / f"hatemoji/{split}.csv") for split in ("train", "validation", "test"))
    return rows.rename(columns={"entry_id": "id", "label_gold": "label"})[["id", "text", "label"]]


def ethos(external: Path) -> pd.DataFrame:
    """`hate` where at least half of the annotators said so, or else `normal`."""
    rows = _read(external / "Ethos-Hate-Speech-Dataset/ethos/ethos_data/Ethos_Dataset_Binary.csv", sep=";")
    labels = (rows["isHate"].astype(float) >= 0.5).map({True: "hate", False: "normal"})
    return pd.DataFrame({"id": rows.index.astype(str), "text": rows["comment"], "label": labels})


def davidson(external: Path) -> pd.DataFrame:
    """`hate`, `offensive` or `neither` tweets."""
    rows = _read(external / "hate-speech-and-offensive-language/data/labeled_data.csv")
    labels = rows["class"].map({"0": "hate", "1": "offensive", "2": "neither"})
    return pd.DataFrame({"id": rows.index.astype(str), "text": rows["tweet"], "label": labels})


def cadd(external: Path, split: Literal["dev", "test"]) -> pd.DataFrame:
    """`normal`, `hate`, `derogatory` or `profanity`, with `abusive`, `targeted` and `implicit` as 0 or 1.

    CADD's authors forbid passing on any of its text: report figures only.
    """
    comments = json.loads((external / f"CADD_dataset/Dataset/CADD_{split}.json").read_bytes())
    return pd.DataFrame(
        {
            "id": key,
            "text": comment["comment"],
            "label": CADD_TYPES[comment["L1"]],
            "abusive": comment["L2"],
            "targeted": comment["L3"],
            "implicit": comment["L5"],
        }
        for key, comment in comments.items()
    )


def olid(external: Path) -> pd.DataFrame:
    """`offensive` or `not offensive` tweets, with `split` (train or test)."""
    folder = external / "OLID"
    train = _read(folder / "olid-training-v1.0.tsv", sep="\t")
    test = _read(folder / "testset-levela.tsv", sep="\t")
    test = test.merge(_read(folder / "labels-levela.csv", names=["id", "subtask_a"]), validate="1:1")
    tweets = pd.concat([train.assign(split="train"), test.assign(split="test")], ignore_index=True)
    labels = tweets["subtask_a"].map({"OFF": "offensive", "NOT": "not offensive"})
    return tweets.assign(text=tweets["tweet"], label=labels)[["id", "text", "label", "split"]]


def abuseeval(external: Path) -> pd.DataFrame:
    """OLID's tweets as `abusive` or `normal`, with `kind` (explicit, implicit or normal) and `split`."""
    folder = external / "AbuseEval/data/abuseval_labels"
    labels = pd.concat(
        _read(folder / f"abuseval_offenseval_{split}.tsv", sep="\t").assign(split=split)
        for split in ("train", "test")
    )
    tweets = olid(external).merge(labels, on=["id", "split"], validate="1:1")
    kinds = tweets["abuse"].map(ABUSEEVAL_KINDS)
    tweets = tweets.assign(kind=kinds, label=kinds.where(kinds == "normal", "abusive"))
    return tweets[["id", "text", "label", "kind", "split"]]


def sanders(external: Path) -> pd.DataFrame:
    """Sanders' `negative` and `positive` tweets. Report figures only."""
    names = {"TweetId": "id", "TweetText": "text", "Sentiment": "label"}
    tweets = _read(external / "twitter_corpus/full-corpus.csv").rename(columns=names)
    return tweets[tweets["label"].isin(SENTIMENTS)].drop_duplicates("text")[["id", "text", "label"]]


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def _read(path: Path, **options: Any) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, na_filter=False, **options)
