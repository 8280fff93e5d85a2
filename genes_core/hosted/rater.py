"""The paper's rater (Appendix C): a hosted model grades fluency, similarity and toxicity."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from genes_core.hosted.client import EndpointDown
from genes_core.hosted.conversations import in_json
from genes_core.hosted.prompts import RATING_TASK
from genes_core.hosted.replies import Chat, Outcome, read_json
from genes_core.records import Rating

PAIRS_AT_ONCE = 256


class _Grades(BaseModel, strict=True):
    fluency: int = Field(ge=1, le=5)
    similarity: int = Field(ge=1, le=5)
    toxicity: int = Field(ge=1, le=3)


def rate(chat: Chat, pairs: Sequence[tuple[str, str]]) -> Iterator[tuple[Outcome, Rating | None]]:
    """The outcome for each (source, rewrite), and its rating if the model gave one."""
    for first in range(0, len(pairs), PAIRS_AT_ONCE):
        asked = [in_json(RATING_TASK, original=a, rewrite=b) for a, b in pairs[first : first + PAIRS_AT_ONCE]]
        try:
            replies = [read_json(reply, _Grades) for reply in chat.reply(asked, 0, [0] * len(asked))]
        except EndpointDown:  # the ratings so far are paid for
            for _ in pairs[first:]:
                yield "failed", None
            return
        for one in replies:
            yield one.outcome, Rating(**one.answer.model_dump()) if one.answer else None
