"""The default method beside what a user would try first: a small chat model, with examples, in batches.

python -m benchmarks.peer [tweets] --data FOLDER --external FOLDER --work FOLDER [--model NAME]

The chat model's replies pass no filter. One counts if it is a twin by BLEU-2, and the judge confirms it.
"""

import argparse
import csv
import time

import pandas as pd

from benchmarks.confirmed import agrees, twins
from benchmarks.tasks import SENTIMENT_PAIRS, Task, Tasks, add_task_options
from genes_core.hosted.prompts import plain_edit
from genes_core.measures.bleu import bleu2, is_twin
from genes_core.models.chat import ChatModel
from genes_core.models.store import ModelStore
from genes_core.settings import Example

SHOTS = 3


def chat_twins(task: Task, pairs: pd.DataFrame, model: ChatModel) -> tuple[pd.DataFrame, float]:
    """The same sources and labels as in `pairs`, and the seconds that the replies took."""
    examples = [Example(**row) for row in csv.DictReader(SENTIMENT_PAIRS.read_text().splitlines())]
    asked = [
        plain_edit(task.settings.prompt, label, [one for one in examples if one.label == label][:SHOTS], text)
        for text, label in zip(pairs["source_text"], pairs["label"], strict=True)
    ]
    started = time.process_time()
    replies = model.reply(asked, 0, [0] * len(asked))
    seconds = time.process_time() - started
    texts = [reply.answer or "" for reply in replies]
    kept = [
        text != source and is_twin(source, bleu2(source, text))
        for source, text in zip(pairs["source_text"], texts, strict=True)
    ]
    return pairs[["source_text", "label"]].assign(text=texts, kept=kept), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", nargs="?", choices=["tweets", "yelp"], default="tweets")
    add_task_options(parser)
    parser.add_argument("--rows", type=int, default=64)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    options = parser.parse_args()
    task: Task = getattr(Tasks.from_options(options), options.task)("test")
    ours, seconds = twins(task, options.rows, ModelStore("auto"))
    found = {
        "genes-span": (ours.assign(kept=ours["status"] == "kept"), seconds),
        "chat model": chat_twins(task, ours, ChatModel.load(options.model)),
    }
    judge = ModelStore("float32").classifier(task.judge)
    for name, (pairs, seconds) in found.items():
        pairs.to_parquet(options.work / f"peer-{options.task}-{name}.parquet")
        confirmed = (pairs["kept"] & agrees(judge, pairs["text"], pairs["label"])).sum()
        print(f"{name}: {confirmed} of {len(pairs)} in {seconds:.0f} s, {confirmed / seconds:.3f} a second")


if __name__ == "__main__":
    main()
