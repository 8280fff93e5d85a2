"""A text as a model with a small vocabulary can spell it, and the way back.

Flan-T5 cannot write emoji, braces, most scripts or line breaks. It is shown placeholders for those and
for links and names, and its changes are spliced into the original, so that the rest stays as it was.
"""

import re
from collections.abc import Callable
from itertools import count, groupby

from genes_core.text.edits import TOKEN, differences
from genes_core.text.words import PROTECTED

_PIECE = re.compile(rf"(?P<protected>{PROTECTED.pattern})|{TOKEN.pattern}")
_PLACEHOLDER = re.compile(r"X\d")


class PlainText:
    def __init__(self, original: str, can_spell: Callable[[str], bool]) -> None:
        self._original = original
        self._spans: list[tuple[int, int]] = []  # of each token, in the original
        self._tokens: list[str] = []
        self._hidden: dict[str, str] = {}
        names = (name for number in count(1) if (name := f"X{number}") not in original)
        pieces = _PIECE.finditer(original)
        for hide, run in groupby(pieces, lambda piece: bool(piece["protected"]) or not can_spell(piece[0])):
            spans = [piece.span() for piece in run]
            if hide:
                self._spans.append((spans[0][0], spans[-1][1]))
                self._tokens.append(next(names))
                self._hidden[self._tokens[-1]] = original[spans[0][0] : spans[-1][1]]
            else:
                self._spans += spans
                self._tokens += [original[start:end] for start, end in spans]
        self._leave_out_ends()
        self.text = ""
        for number, token in enumerate(self._tokens):
            if number and (
                self._spans[number - 1][1] < self._spans[number][0]
                or token in self._hidden
                or self._tokens[number - 1] in self._hidden
            ):
                self.text += " "
            self.text += token

    def restore(self, rewrite: str) -> str | None:
        """The original with the changes that `rewrite` makes to `text`. None if it touches a placeholder."""
        new = list(TOKEN.finditer(rewrite))
        restored = self._original
        for first, last, new_first, new_last in reversed(differences(self._tokens, [m[0] for m in new])):
            touched = [*self._tokens[first:last], *(match[0] for match in new[new_first:new_last])]
            if any(_PLACEHOLDER.search(token) for token in touched):
                return None
            old_left, old_right = self._gap(first), self._gap(last)
            left, right = _gap(new, new_first), _gap(new, new_last)
            # The original's white space is kept wherever the rewrite has some too.
            left = left and (restored[slice(*old_left)] or left)
            right = right and ((first < last and restored[slice(*old_right)]) or right)
            if new_first < new_last:
                middle = left + rewrite[new[new_first].start() : new[new_last - 1].end()] + right
            else:
                middle = left and max(left, right, key=lambda gap: ("\n" in gap, len(gap)))
            restored = restored[: old_left[0]] + middle + restored[old_right[1] :]
        # An edit beside a link or a name can run into it and change it.
        return restored if PROTECTED.findall(restored) == PROTECTED.findall(self._original) else None

    def _leave_out_ends(self) -> None:
        """The model seldom copies a placeholder that stands before the first word or after the last."""
        words = [
            n for n, token in enumerate(self._tokens) if token not in self._hidden and token[0].isalnum()
        ]
        if words:
            hidden = [n for n, token in enumerate(self._tokens) if token in self._hidden]
            first = max((n + 1 for n in hidden if n < words[0]), default=0)
            last = min((n for n in hidden if n > words[-1]), default=len(self._tokens))
            self._tokens, self._spans = self._tokens[first:last], self._spans[first:last]

    def _gap(self, token: int) -> tuple[int, int]:
        """The white space between a token and the one before it; nothing at either end of the text."""
        if not self._spans:
            return 0, 0
        start = self._spans[token - 1][1] if token else self._spans[0][0]
        return start, self._spans[token][0] if token < len(self._spans) else start


def _gap(tokens: list[re.Match[str]], token: int) -> str:
    return " " if 0 < token < len(tokens) and tokens[token - 1].end() < tokens[token].start() else ""
