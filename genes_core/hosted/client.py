"""One client for any OpenAI-compatible chat endpoint."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from urllib.parse import SplitResult, urlsplit

import numpy as np
import requests
from requests.adapters import HTTPAdapter, Retry

from genes_core.errors import GenesError
from genes_core.hosted.conversations import Conversation, yes_or_no
from genes_core.hosted.replies import Reply, log_odds_of_yes, read_completion

# Our own variable, so that a key meant for one provider never goes to another unasked.
KEY_VARIABLE = "GENES_API_KEY"
CONCURRENCY_VARIABLE = "GENES_CONCURRENCY"
TIMEOUT_SECONDS = 120
SPARE_TOKENS = 4096  # beyond a token for each character of the question: some models think aloud first

_FILTERED = re.compile("content_filter|content_policy_violation|invalid_prompt")
# Fields that some endpoints refuse, each with the name to try in its place.
_OPTIONAL = dict.fromkeys(["temperature", "seed", "logprobs", "top_logprobs", "max_completion_tokens"], "")
_OPTIONAL["max_tokens"] = "max_completion_tokens"
_ADVICE = {
    **dict.fromkeys(range(300, 400), "Redirects are not followed: give the final URL."),
    **dict.fromkeys((401, 403), f"Check the key in {KEY_VARIABLE}."),
    404: "Check the model's name and the URL, which usually ends in /v1.",
    429: f"Check the account's quota, or lower --concurrency or {CONCURRENCY_VARIABLE}.",
}


class EndpointDown(GenesError):
    """An endpoint that answered before has stopped."""


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        """urllib3 raises on a fraction. Anything but a number of seconds leaves the usual backoff."""
        is_seconds = re.fullmatch(r"\d+(\.\d+)?", retry_after.strip())
        return min(float(retry_after), TIMEOUT_SECONDS) if is_seconds else 0


# Seven waits, of two minutes in all, outlast a rate limit by the minute. A silent request may be billed.
RETRY = _Retry(
    7,
    connect=2,
    read=1,
    backoff_factor=1,
    backoff_max=60,
    status_forcelist=(408, 429, 500, 502, 503, 504, 529),
    allowed_methods=None,
    raise_on_status=False,
)


class Client:
    """Sends text to `url` and nowhere else. There is no default endpoint."""

    def __init__(self, url: str, model: str, concurrency: int | None = None) -> None:
        address = _parse_url(url)
        if not model:
            raise GenesError("Name the model that the endpoint should run, as in URL#MODEL.")
        if not all("!" <= character <= "~" for character in _key()):
            raise GenesError(f"{KEY_VARIABLE} holds a space or another character that no key has.")
        self.model, self._host, self._concurrency = model, address.netloc, concurrency or _concurrency()
        path = address.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url = address._replace(path=path).geturl()
        self._refused: set[str] = set()  # of the optional fields
        self._answered: dict[str, Any] = {}  # the last request that got an answer
        self._session = requests.Session()
        adapter = HTTPAdapter(max_retries=RETRY, pool_maxsize=self._concurrency)
        self._session.mount(f"{address.scheme}://", adapter)

    @classmethod
    def named(cls, name: str) -> "Client":
        """From URL#MODEL, as settings name a hosted model."""
        url, _, model = name.partition("#")
        return cls(url, model)

    def reply(
        self, conversations: Sequence[Conversation], temperature: float, seeds: Sequence[int], **fields: Any
    ) -> list[Reply[str]]:
        def one(number: int) -> Reply[str]:
            messages = conversations[number]
            limit = SPARE_TOKENS + len(messages[-1]["content"])
            optional = {"temperature": temperature, "seed": seeds[number], "max_tokens": limit, **fields}
            return self._ask({"model": self.model, "messages": messages, **optional})

        # At first a short one goes alone, so that a wrong URL or key costs one request.
        order = sorted(range(len(conversations)), key=lambda n: len(conversations[n][-1]["content"]) // 2000)
        replies = {number: one(number) for number in order[: not self._answered]}
        with ThreadPoolExecutor(self._concurrency) as threads:
            rest = order[len(replies) :]
            replies.update(zip(rest, threads.map(one, rest), strict=True))
        return [replies[number] for number in range(len(conversations))]

    def scores(self, texts: Sequence[str], statement: str) -> np.ndarray:
        """The log-odds that `statement` holds for each text, and 0 where the model does not say."""
        questions = [yes_or_no(text, statement) for text in texts]
        replies = self.reply(questions, 0, [0] * len(texts), logprobs=True, top_logprobs=5)
        return np.array(list(map(log_odds_of_yes, replies)), float)

    def _ask(self, body: dict[str, Any]) -> Reply[str]:
        reply, advice = self._post(body)
        if reply.outcome == "failed":
            problem = f"The endpoint at {self._host} gave {reply.reason}. {advice}"
            if not self._answered:
                raise GenesError(problem)
            # The fault is this text's own only if the endpoint still answers what it answered before.
            if self._post(self._answered)[0].outcome == "failed":
                raise EndpointDown(problem)
        else:
            self._answered = body
        return reply

    def _post(self, body: dict[str, Any], refused: frozenset[str] = frozenset()) -> tuple[Reply[str], str]:
        """The reply, and advice in case it failed. No server's words are passed on: they can echo a text."""
        sent = dict(body)
        for name in sorted(self._refused | refused, reverse=True):
            if name in sent:
                value = sent.pop(name)
                sent |= {_OPTIONAL[name]: value} if _OPTIONAL[name] else {}
        try:
            response = self._session.post(
                self._url, json=sent, auth=_sign, timeout=TIMEOUT_SECONDS, allow_redirects=False
            )
        except requests.RequestException as error:
            return Reply("failed", f"no reply ({type(error).__name__})"), "Check the URL and the server."
        status = response.status_code
        if status == 200:
            self._refused |= refused
            return read_completion(response.content), ""
        if status in (400, 422):
            if _FILTERED.search(response.text):
                return Reply("refused", "the endpoint's content filter stopped the request"), ""
            if named := {name for name in _OPTIONAL if name in sent and name in response.text}:
                return self._post(body, refused | named)
        advice = _ADVICE.get(status, "Check the server and the model's name.")
        return Reply("failed", f"HTTP {status}"), advice


def _concurrency() -> int:
    value = os.environ.get(CONCURRENCY_VARIABLE, "4")
    if not (value.isdecimal() and 1 <= int(value) <= 256):
        raise GenesError(f"{CONCURRENCY_VARIABLE} must be a whole number from 1 to 256.")
    return int(value)


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
    # Passed even when there is no key, or requests would send what it finds in ~/.netrc.
    if _key():
        request.headers["Authorization"] = f"Bearer {_key()}"
    return request


def _parse_url(url: str) -> SplitResult:
    with suppress(ValueError):
        address = urlsplit(url.strip())
        if "@" in address.netloc:
            raise GenesError(f"The endpoint's URL must not hold credentials: put the key in {KEY_VARIABLE}.")
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return address
    raise GenesError("The endpoint must be an http:// or https:// URL, such as http://127.0.0.1:8000/v1.")
