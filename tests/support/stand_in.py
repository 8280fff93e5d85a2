"""The real job around a trivial generator, for measuring and breaking everything but the models.

python -m tests.support.stand_in INPUT --out RUN --config FILE [--generator JSON] [--workers N] [--address A]
"""

import argparse
import csv
import json
import os
import resource
import signal
import sys
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from genes_core import GenesError, Models, Pair, Row, Settings
from genes_core.hub import find_model
from genes_core.labels import Labels
from genes_core.records import Status

CLASSES = ("NEGATIVE", "POSITIVE")


@dataclass(frozen=True)
class StandIn:
    """A generator factory, and the generator. Its faults are set off by row ids."""

    seconds_per_block: float = 0
    slow_while: str = ""  # a block takes two seconds for as long as this path exists
    raises_on: Sequence[str] = ()
    dies_on: Sequence[str] = ()
    dies_once_on: str = ""  # needs `log`
    disk_fills_on: str = ""
    log: str = ""  # a folder that gets an empty file for each call: its first id, process and node
    settings: Settings | None = None
    classes: Sequence[str] = ()

    def __call__(self, settings: Settings) -> StandIn:
        return replace(self, settings=settings, classes=find_model(settings.discriminator).classes)

    def generate(self, rows: Sequence[Row]) -> list[Pair]:
        assert self.settings
        self._misbehave(rows)
        labels = Labels(self.classes, self.settings.to, self.settings.label_map)
        # Like real ones, a row's results depend on its block, so rows in other blocks would show.
        block = zlib.crc32(" ".join(row.id for row in rows).encode())
        results = []
        for row in rows:
            for variant in range(self.settings.variants):
                if not row.label:
                    results.append(
                        Pair.of(row, row.text, "", variant=variant, status="skipped", reason="no label")
                    )
                    continue
                p = zlib.crc32(f"{self.settings.seed} {variant} {row.text}".encode()) % 1000 / 2000 + 0.5
                status: Status = "kept" if p >= self.settings.min_confidence else "low_confidence"
                text, label = f"not {row.text} {block % 997}-{variant}", labels.name(labels.target(row.label))
                scores = {"p_target": p, "bertscore": 0.9, "bleu2": 0.8, "energy": 1.0, "iterations": 1}
                results.append(
                    Pair.of(row, text, label, variant=variant, status=status, method="stand-in", **scores)
                )
        return results

    def _misbehave(self, rows: Sequence[Row]) -> None:
        ids = {row.id for row in rows}
        is_first_try = self.dies_once_on in ids and not any(Path(self.log).glob(f"{rows[0].id}.*"))
        if self.log:
            import ray

            Path(self.log, f"{rows[0].id}.{os.getpid()}.{ray.get_runtime_context().get_node_id()}").touch()
        if is_first_try or ids & set(self.dies_on):
            os.kill(os.getpid(), signal.SIGKILL)
        if ids & set(self.raises_on):
            raise ValueError(f"cannot rewrite {rows[0].text}")
        if self.disk_fills_on in ids:  # from now on, the kernel refuses to let this process's files grow
            resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))
        time.sleep(2 if self.slow_while and Path(self.slow_while).exists() else self.seconds_per_block)


def stand_in_settings(folder: Path, **overrides: Any) -> Settings:
    """Settings whose models are one folder with a config and no weights."""
    folder.mkdir(parents=True, exist_ok=True)
    config = {"architectures": ["BertForSequenceClassification"], "id2label": dict(enumerate(CLASSES))}
    (folder / "config.json").write_text(json.dumps(config))
    models = Models(
        proposer=str(folder), encoder=str(folder), fluency=str(folder), base=str(folder), verifier="none"
    )
    return replace(Settings(discriminator=str(folder), preset="cpu", models=models), **overrides)


def write_config(folder: Path, **overrides: Any) -> Path:
    from pipelines.config import Config, dump_config

    settings = stand_in_settings(folder / "model", **overrides)
    (folder / "genes.yaml").write_text(dump_config(Config(settings)))
    return folder / "genes.yaml"


def write_comments(path: Path, rows: int) -> Path:
    """Sorted by label, as users' files often are: a quarter negative, then the positive ones."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "label", "stars"])
        for number in range(rows):
            label, stars = ("negative", 1) if number < rows // 4 else ("positive", 5)
            writer.writerow(
                [
                    f"r{number}",
                    f"On visit {number}, the soup and the bread were much as before.",
                    label,
                    stars,
                ]
            )
    return path


def command(input: object, out: object, config: object, *options: object, **generator: Any) -> list[str]:
    """The words that run this module in a process of its own."""
    words = [input, "--out", out, "--config", config, "--generator", json.dumps(generator), *options]
    return [sys.executable, "-m", "tests.support.stand_in", *map(str, words)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input")
    parser.add_argument("--out", required=True)
    parser.add_argument("--config", required=True)
    parser.add_argument("--generator", type=json.loads, default={}, help="the fields of StandIn")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--top-n", type=int)
    parser.add_argument("--address")
    arguments = parser.parse_args()

    from pipelines.config import load_config
    from pipelines.job.driver import run_job
    from pipelines.job.setup import Job

    config = load_config(arguments.config, {"export": {"top_n": arguments.top_n}})
    generator = StandIn(**arguments.generator)
    try:
        run_job(
            Job(
                [arguments.input],
                arguments.out,
                config,
                None,
                arguments.workers,
                arguments.address,
                generator,
            )
        )
    except (GenesError, OSError) as error:
        sys.exit(f"Error: {error}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"peak_bytes": peak, "imported_torch": "torch" in sys.modules}))


if __name__ == "__main__":
    main()
