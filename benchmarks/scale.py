"""The driver's peak memory and the job's time as the input grows, with a trivial generator.

python -m benchmarks.scale [--rows 100000 1000000]

Each size is a whole job in a new process: reading, Ray, a top-n selection, the export and the report.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support.stand_in import command, write_comments, write_config


def measure_job(rows: int) -> tuple[float, int]:
    """Seconds, and the driver's peak resident bytes."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        words = command(
            write_comments(folder / "comments.csv", rows),
            folder / "run",
            write_config(folder),
            "--top-n",
            rows // 4,
        )
        started = time.perf_counter()
        output = subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout
        seconds = time.perf_counter() - started
        manifest = json.loads((folder / "run" / "run.json").read_bytes())
    assert sum(manifest["counts"].values()) == rows and manifest["export"]["synthetic_rows"] == rows // 4
    return seconds, json.loads(output)["peak_bytes"]


def measure_command(*words: str) -> float:
    def once() -> float:
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "pipelines", *words], capture_output=True)
        return time.perf_counter() - started

    return median(once() for _ in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    sizes = parser.parse_args().rows

    print(f"genes --help: {measure_command('--help'):.2f} s")
    print(f"an error in the arguments: {measure_command('augment', '--limit', 'x'):.2f} s\n")
    results = [measure_job(rows) for rows in sizes]
    print("| rows | seconds | µs a row | driver's peak MB | against the first |")
    print("| ---: | ---: | ---: | ---: | ---: |")
    for rows, (seconds, peak) in zip(sizes, results, strict=True):
        memory = f"{peak / 1e6:.0f} | {peak / results[0][1]:.2f}"
        print(f"| {rows:,} | {seconds:.1f} | {1e6 * seconds / rows:.0f} | {memory} |")


if __name__ == "__main__":
    main()
