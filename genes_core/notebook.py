"""Pairs as a table in a notebook, with their edits marked."""

from collections.abc import Sequence
from html import escape

from genes_core.records import Pair
from genes_core.text.highlight import Piece, highlight

MOST_PAIRS = 50
_COLOURS = {"del": "#e5534b44", "ins": "#2da44e44"}  # translucent, for light and dark themes


def pairs_html(pairs: Sequence[Pair]) -> str:
    more = f"<p>And {len(pairs) - MOST_PAIRS:,} more.</p>" if len(pairs) > MOST_PAIRS else ""
    head = _row("th", "id", "source", "edit", "label", "kind")
    # These classes keep Jupyter from reading the text between two dollar signs as mathematics.
    table = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{table}{head}{''.join(map(_pair, pairs[:MOST_PAIRS]))}</table>{more}"


def _pair(pair: Pair) -> str:
    before, after = highlight(pair.source_text, pair.text)
    labels = " → ".join(dict.fromkeys(filter(None, (pair.source_label, pair.label))))
    kind = pair.kind if pair.status == "kept" else f"not kept: {pair.status}"
    texts = _marked(before, "del"), _marked(after, "ins")
    return _row("td", escape(pair.id), *texts, escape(labels), escape(kind))


def _marked(pieces: Sequence[Piece], tag: str) -> str:
    opening = f'<{tag} style="background: {_COLOURS[tag]}">'
    return "".join(f"{opening}{escape(t)}</{tag}>" if kind == "edit" else escape(t) for kind, t in pieces)


def _row(tag: str, *cells: str) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{cell}</{tag}>' for cell in cells) + "</tr>"
