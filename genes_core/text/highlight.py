"""A pair as pieces of text to show, with its edits marked."""

from typing import Literal, NamedTuple

from genes_core.text.edits import changes

CONTEXT_CHARACTERS = 120  # shown on each side of an edit
SHOWN_CHARACTERS = 900  # of each text, which bounds the size of the page
GAP = " […] "


class Piece(NamedTuple):
    kind: Literal["same", "edit", "gap"]
    text: str


def highlight(source: str, text: str) -> tuple[list[Piece], list[Piece]]:
    """The pieces of the source and of its rewrite. Long stretches without an edit are left out."""
    edits = changes(source, text)
    return (
        _pieces(source, [(edit.start, edit.end) for edit in edits]),
        _pieces(text, [(edit.new_start, edit.new_end) for edit in edits]),
    )


def _pieces(text: str, spans: list[tuple[int, int]]) -> list[Piece]:
    pieces, done = [], 0
    for start, end in spans:
        pieces += [*_unchanged(text[done:start]), Piece("edit", text[start:end])]
        done = end
    pieces += _unchanged(text[done:])

    shown: list[Piece] = []
    room = SHOWN_CHARACTERS
    for kind, part in pieces:
        if len(part) > room:
            return [*shown, Piece(kind, part[:room]), Piece("gap", GAP)]
        if part:
            shown.append(Piece(kind, part))
            room -= len(part)
    return shown


def _unchanged(text: str) -> list[Piece]:
    if len(text) <= 3 * CONTEXT_CHARACTERS:
        return [Piece("same", text)]
    return [
        Piece("same", text[:CONTEXT_CHARACTERS]),
        Piece("gap", GAP),
        Piece("same", text[-CONTEXT_CHARACTERS:]),
    ]
