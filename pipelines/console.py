"""What commands show: notes and progress on stderr, the closing summary on stdout."""

import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from tqdm import tqdm


def note(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


@contextmanager
def progress(
    description: str, total: int | None, unit: str = "row", done: int = 0, only_if_slow: bool = False
) -> Iterator[tqdm]:
    """A bar with rate and time left: call `.update(n)`. In a log it is a line every half minute."""
    in_log = {"mininterval": 30, "maxinterval": 600, "bar_format": "{l_bar}{r_bar}\n"}
    style = {"dynamic_ncols": True} if sys.stderr.isatty() else in_log
    delay = 2 if only_if_slow else 0
    with tqdm(
        desc=description, total=total, initial=done, unit=unit, smoothing=0, delay=delay, **style
    ) as bar:
        yield bar


def summary(lines: Iterable[str], next_command: Sequence[object] = ()) -> None:
    """Ends a command. `next_command` is a list of words, quoted here for the shell."""
    print(*lines, sep="\n")
    if next_command:
        print(f"Next: {shlex.join(map(str, next_command))}")


def counted(outcomes: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in outcomes.most_common())


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
