"""A row's text while chains edit its passages."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from genes_core.methods.toolkit import Toolkit
from genes_core.records import Row
from genes_core.sampler.chain import Chain, Kernel, State, run_chains
from genes_core.text.words import Span

CHAINS_PER_ROW = 8  # bounds the memory of a block with many sentences or variants


@dataclass(frozen=True)
class Settled:
    """What earlier rounds have made of the text."""

    text: str
    moves: tuple[str, ...]
    iterations: int


@dataclass(eq=False)
class Document:
    row: Row
    variant: int
    target: int
    seed: int
    settled: Settled | None = None
    states: dict[Span, State] = field(default_factory=dict)  # of the passages of `base`
    due: list[Span] = field(default_factory=list)  # passages to edit next
    spare: list[Span] = field(default_factory=list)  # passages to edit if it has not flipped by then

    def chain(self, text: str, place: int = 0) -> Chain:
        row_seed = int.from_bytes(hashlib.sha256(self.row.id.encode(errors="replace")).digest()[:16])
        rng = np.random.default_rng([self.seed, self.variant, place, row_seed])
        return Chain(text, self.target, rng, owner=self.row.id)

    @property
    def base(self) -> str:
        return self.settled.text if self.settled else self.row.text

    @property
    def text(self) -> str:
        text = self.base
        for start, end in sorted(self.states, reverse=True):
            text = text[:start] + self.states[start, end].result.text + text[end:]
        return text

    @property
    def moves(self) -> tuple[str, ...]:
        earlier = self.settled.moves if self.settled else ()
        return (*earlier, *(move for state in self.states.values() for move in state.result.moves))

    @property
    def iterations(self) -> int:
        return (self.settled.iterations if self.settled else 0) + sum(
            s.iterations for s in self.states.values()
        )

    def settle(self, text: str, *moves: str) -> None:
        """Later chains start from this text."""
        self.settled, self.states = Settled(text, (*self.moves, *moves), self.iterations), {}


def edit_due(documents: Sequence[Document], kernel: Kernel, tools: Toolkit) -> None:
    at_once = CHAINS_PER_ROW * tools.settings.block_rows
    due = [(document, span) for document in documents for span in document.due]
    for first in range(0, len(due), at_once):
        some = due[first : first + at_once]
        states = run_chains(
            [document.chain(document.base[slice(*span)], span[0]) for document, span in some], kernel
        )
        for (document, span), state in zip(some, states, strict=True):
            document.states[span] = state
