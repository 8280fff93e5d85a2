"""Which parts of a text may be edited, and how a long text divides into passages."""

import re
from collections.abc import Sequence
from functools import lru_cache

Span = tuple[int, int]

_LETTER = "A-Za-zÀ-ÖØ-öø-ɏ\u0386\u0388-\u03ce\u0400-\u0481\u1e00-\u1eff"
_MARK = "\u0300-\u036f"  # combining accents
_PART = f"[{_LETTER}][{_LETTER}{_MARK}]*+"
_WORD = re.compile(rf"(?<![\w{_MARK}]){_PART}(?:['\u2019*@#-]++{_PART})*+(?!\w)")
_LINK = re.compile(r"(?i:https?://|www\.)[^\s<>]*[^\s<>.,!?;:)]")
_MENTIONS = re.compile(r"(?<![\w.+-])(@\w++)(?: ++@\w++(?![.@-]))++")
PROTECTED = re.compile(
    rf"{_LINK.pattern}"
    r"|(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+"  # e-mail addresses
    r"|(?<![\w.-])(?:[\w-]++\.)+(?:com|org|net|io|gov|edu|ly|co|uk)\b(?:/[^\s<>]*[^\s<>.,!?;:)])?"
    r"|(?<!\w)[@#]\w++|(?<!\w)/?[ur]/[\w-]++"  # names, hashtags and forums
    r"|</?[A-Za-z|][^<>\n]{0,80}>|&#?\w++;"  # markup, which covers `<mask>` and `</s>`
    r"|\[[A-Z]++\]"  # stand-ins such as [USER] and [URL]
)
_SENTENCE_BREAK = re.compile(
    r"(?:(?<=[.!?])|(?<=[.!?][\"')]))\s++(?![a-z])|\s*+(?:<br ?/?>\s*+)++|\n\s*+"
    r"|(?<=[a-z]{3}[.!?])(?=[A-Z][a-z ])"  # many writers leave out the space
)
_CLAUSE_BREAK = re.compile(r"(?<=[.!?,;:])\s++")
_SPACE = re.compile(r"\s++")
_WORD_END = re.compile(r"(?<=\w)(?!\w)")
_ANYWHERE = re.compile("")

MAX_PASSAGE_CHARACTERS = 300


@lru_cache(2**12)  # a search asks about each of its texts many times
def editable_words(text: str) -> Sequence[Span]:
    """Words in Latin, Greek or Cyrillic script, outside links, names and markup."""
    return [match.span() for match in _WORD.finditer(_hidden(text))]


def condensed(text: str) -> str:
    """The same editable words, without what costs a model many tokens and tells it nothing."""
    shorter = _MENTIONS.sub(r"\1", _LINK.sub("[URL]", text))
    return shorter if shorter == text or lower_words(shorter) == lower_words(text) else text


def closed(text: str) -> str:
    """With a full stop after a last word, or a model would think that more may follow."""
    return f"{text.rstrip()}." if not text.strip() or text.rstrip()[-1].isalpha() else text


def lower_words(text: str) -> list[str]:
    return [text[start:end].lower() for start, end in editable_words(text)]


def coordinated(text: str, words: Sequence[Span]) -> list[tuple[int, int]]:
    """The numbers of each two words that `and` joins."""
    return [
        (n, n + 2)
        for n in range(len(words) - 2)
        if text[words[n][1] : words[n + 2][0]].lower() in (" and ", ", and ")
    ]


def opens_sentence(left: str) -> bool:
    """Whether a word that follows `left` is the first of its sentence."""
    return left.rstrip(' "(')[-1:] in ("", ".", "!", "?", "\n")


def cased_like(old: str, new: str) -> str:
    return new.upper() if len(old) > 1 and old.isupper() else new.capitalize() if old[:1].isupper() else new


def is_name(text: str, word: Span) -> bool:
    start, end = word
    return text[start:end].istitle() and text[start - 1] != ">" and not opens_sentence(text[:start])


def passages(text: str) -> list[Span]:
    """The whole of a short text, or else its sentences. Each is edited by a chain of its own."""
    if len(text) <= 4 * MAX_PASSAGE_CHARACTERS and len(condensed(text)) <= MAX_PASSAGE_CHARACTERS:
        spans = [(0, len(text))]
    else:
        spans = [part for sentence in sentences(text) for part in _fit(text, sentence)]
    # A cut through a link or a word would make its parts look editable.
    words = set(editable_words(text))
    return [
        (start, end)
        for start, end in spans
        if (own := editable_words(text[start:end]))
        and words.issuperset((start + a, start + b) for a, b in own)
    ]


def sentences(text: str) -> list[Span]:
    return _cut(_hidden(text, but="<br"), (0, len(text)), _SENTENCE_BREAK)


def clauses(text: str) -> list[Span]:
    return _cut(text, (0, len(text)), _CLAUSE_BREAK)


def _hidden(text: str, but: str = "") -> str:
    """The text with its protected parts blanked, apart from those that start with `but`."""
    return PROTECTED.sub(lambda m: m[0] if but and m[0].startswith(but) else "\0" * len(m[0]), text)


def _cut(text: str, span: Span, separator: re.Pattern[str]) -> list[Span]:
    edges = [span[0], *(edge for match in separator.finditer(text, *span) for edge in match.span()), span[1]]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


def _fit(text: str, span: Span) -> list[Span]:
    """Halves an overlong sentence, at punctuation if there is any, until the parts are short enough."""
    start, end = span
    if end - start > MAX_PASSAGE_CHARACTERS:
        for separator in (_CLAUSE_BREAK, _SPACE, _WORD_END, _ANYWHERE):
            gaps = [gap.span() for gap in separator.finditer(text, start, end)]
            if gaps := [(left, right) for left, right in gaps if start < left and right < end]:
                left, right = min(gaps, key=lambda gap: abs(2 * gap[0] - start - end))
                return _fit(text, (start, left)) + _fit(text, (right, end))
    return [span]
