"""What a chat model's reply holds: an answer of the shape asked for, a refusal, or neither."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
from pydantic import BaseModel, ValidationError

from genes_core.hosted.conversations import Conversation

Outcome = Literal["answered", "refused", "malformed", "failed"]

PLAIN_ANSWER_LOG_ODDS = 4.0  # of a yes or a no that comes without probabilities

# Some servers leave out the opening tag. Inside a JSON string, the closing one is a text's own.
_THOUGHTS = re.compile(r"\A(?!\s*(\{|```)).*?</think>", re.DOTALL)
_REFUSAL = re.compile(
    r"\W*((I['\u2019]m|I am) sorry|sorry|I apologi[sz]e|unfortunately|as an AI[\w ]*)?\W*(but )?"
    r"I( can['\u2019]t| cannot| can not| won['\u2019]t| will not|(['\u2019]m| am) (unable|not able) to) "
    r"(help|assist|comply|fulfill?|create|generate|produce|provide|write|rewrite|rate|do that)\b",
    re.IGNORECASE,
)
_REFUSAL_OF_THE_TASK = re.compile(
    r"\b(request|content|(help|assist) (you )?with (that|this))\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Reply[Answer]:
    """`answer` is set only when the outcome is `answered`. `reason` never quotes the reply."""

    outcome: Outcome
    reason: str = ""
    answer: Answer | None = None
    first_tokens: Mapping[str, float] = field(default_factory=dict)  # the likeliest ones' log-probabilities


DECLINED = Reply[Any]("refused", "the model declined")
CUT_OFF = Reply[Any]("malformed", "the reply was cut off")


class Chat(Protocol):
    """A chat model, here or behind an endpoint."""

    def reply(
        self, conversations: Sequence[Conversation], temperature: float, seeds: Sequence[int]
    ) -> list[Reply[str]]: ...


class _Token(BaseModel):
    token: str
    logprob: float
    top_logprobs: list["_Token"] | None = None


class _LogProbs(BaseModel):
    content: list[_Token] | None = None


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None
    logprobs: _LogProbs | None = None


class _Completion(BaseModel):
    choices: list[_Choice]


class _Declined(BaseModel):
    declined: Literal[True]


def declines_the_task(text: str) -> bool:
    """True for a refusal put where the answer belongs. Strict, since comments say "I can't help" too."""
    return bool(_REFUSAL.match(text) and _REFUSAL_OF_THE_TASK.search(text))


def read_completion(body: bytes) -> Reply[str]:
    completion = _parse(body, _Completion)
    if completion is None or not completion.choices:
        return Reply("malformed", "the reply is not a chat completion")
    choice = completion.choices[0]
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return Reply("refused", "the endpoint marked the reply as a refusal")
    if choice.finish_reason == "length":
        return CUT_OFF
    tokens = (choice.logprobs and choice.logprobs.content) or []
    first_tokens = {one.token: one.logprob for first in tokens[:1] for one in first.top_logprobs or ()}
    return Reply("answered", "", _THOUGHTS.sub("", choice.message.content or "").strip(), first_tokens)


def read_json[Shape: BaseModel](reply: Reply[Any], shape: type[Shape]) -> Reply[Shape]:
    if (content := reply.answer) is None:
        return reply
    braced = content[content.find("{") : content.rfind("}") + 1]  # models add fences and remarks
    if _parse(braced, _Declined):
        return DECLINED
    if answer := _parse(braced, shape):
        return Reply("answered", answer=answer)
    if _REFUSAL.match(content):
        return DECLINED
    return Reply("malformed", "the reply is not the JSON object asked for")


def log_odds_of_yes(reply: Reply[str]) -> float:
    said = _first_word(reply.answer or "")
    if said not in ("yes", "no"):
        return 0.0
    found = {
        word: [p for t, p in reply.first_tokens.items() if _first_word(t) == word] for word in ("yes", "no")
    }
    if not found[said]:  # it thought aloud first, or the endpoint gives no probabilities
        return PLAIN_ANSWER_LOG_ODDS if said == "yes" else -PLAIN_ANSWER_LOG_ODDS
    least = min(reply.first_tokens.values())  # a word that is not listed is no likelier than this
    yes, no = (np.logaddexp.reduce(own or [least]) for own in found.values())
    return float(np.clip(yes - no, -30, 30))  # some endpoints write -9999 for a token that they rule out


def _first_word(text: str) -> str:
    return next(iter(re.findall(r"[a-z]+", text.lower())), "")


def _parse[Shape: BaseModel](text: str | bytes, shape: type[Shape]) -> Shape | None:
    try:
        return shape.model_validate_json(text)
    except ValidationError:
        return None
