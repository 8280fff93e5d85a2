"""What word edits aim at, beyond what the guides say of words."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Aim:
    marked: Collection[int] = ()  # the classes that have words of their own
    absent: Collection[int] = ()  # those, such as `normal`, that are the absence of the others
    protected: Sequence[re.Pattern[str]] = ()

    def only_adds(self, target: int) -> bool:
        """Whether the source may have no word to blame."""
        return bool(self.absent) and target in self.marked
