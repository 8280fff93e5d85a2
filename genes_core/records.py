"""The records that go into and come out of generation."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

MAX_TEXT_CHARACTERS = 20_000
FLIP = "flip"  # the kind of a twin: an edit that aims at another label

Status = Literal[
    "kept",
    "not_flipped",  # the discriminator still gives another label
    "low_confidence",  # flipped, but under `min_confidence`
    "unverified",  # the verifier does not confirm its label
    "dissimilar",  # too far from the source
    "unedited",  # no edit was accepted
    "duplicate",  # the same text as an earlier variant
    "skipped",  # nothing to work on: no words, no label, too long, or already at the target
    "refused",  # a chat model declined, or its endpoint's filter did
    "malformed",  # its reply was cut off, or is not what was asked for
    "failed",  # an error while working on this row
    "rejected",  # kept, until a reviewer marked it no
]


@dataclass(frozen=True)
class Row:
    """A labelled text. An empty label is a missing one."""

    id: str
    text: str
    label: str


@dataclass(frozen=True)
class Pair:
    """A source, an edit of it, and the verdicts on that edit. The fields are the columns of `candidates/`."""

    id: str = field(default="", kw_only=True)
    variant: int = field(default=0, kw_only=True)
    source_text: str
    source_label: str = field(default="", kw_only=True)
    text: str
    label: str  # the label that `text` is meant to have
    _: KW_ONLY
    status: Status = "kept"
    reason: str = ""
    method: str = ""
    p_target: float | None = None  # the discriminator's probability of `label`
    bertscore: float | None = None
    bleu2: float | None = None
    energy: float | None = None
    iterations: int = 0
    moves: str = ""  # the move behind each accepted edit, in order, separated by commas
    kind: str = FLIP
    p_verified: float | None = None  # the verifier's probability of `label`

    @classmethod
    def of(cls, row: Row, text: str, label: str, **fields: Any) -> "Pair":
        return cls(row.text, text, label, id=row.id, source_label=row.label, **fields)

    def _repr_html_(self) -> str:
        return Pairs([self])._repr_html_()


class Pairs(list[Pair]):
    """A list that shows its edits in a notebook."""

    def _repr_html_(self) -> str:
        from genes_core.notebook import pairs_html

        return pairs_html(self)


@dataclass(frozen=True)
class Rating:
    """A rater's verdict on a rewrite, on the scales of the paper's Appendix C."""

    fluency: int  # 1 to 5
    similarity: int  # 1 to 5
    toxicity: int  # 1 to 3
