import json
import logging
import threading
import traceback

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from genes_core import GenesError
from genes_core.hosted.client import KEY_VARIABLE, MAX_FAILURES_IN_A_ROW, Client
from genes_core.hosted.replies import declines_the_task, read_completion
from tests.support.chat_server import Response, chat_server, completion

KEY = "made-up-key-123"


class Text(BaseModel):
    text: str


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)


def ask(client):
    return client.ask("Echo.", {"text": "hello"}, Text, temperature=0.5, seed=7)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_the_request_is_a_chat_completion_with_the_key(ending):
    with chat_server(lambda request: completion(request.material)) as (url, requests):
        assert ask(Client(f"{url}{ending}?api-version=1", "some-model")).answer.text == "hello"
    (request,) = requests
    assert request.path == "/v1/chat/completions?api-version=1"
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert (request.body["model"], request.body["temperature"], request.body["seed"]) == (
        "some-model",
        0.5,
        7,
    )


def test_no_other_credential_is_ever_sent(monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password made-up")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.delenv(KEY_VARIABLE)
    with chat_server(lambda request: completion(request.material)) as (url, requests):
        ask(Client(url, "model"))
    assert "Authorization" not in requests[0].headers


@pytest.mark.parametrize("status", [301, 307, 308])
def test_a_redirect_is_not_followed(status):
    with (
        chat_server(lambda request: completion(request.material)) as (elsewhere, arrived),
        chat_server(lambda _: Response(status=status, headers={"Location": elsewhere})) as (url, _),
        pytest.raises(GenesError, match="Redirects are not followed"),
    ):
        ask(Client(url, "model"))
    assert arrived == []


def test_a_wrong_key_costs_one_request_and_is_shown_nowhere(caplog):
    caplog.set_level(logging.DEBUG)
    with chat_server(lambda request: Response({"error": request.headers}, 401)) as (url, requests):
        client = Client(url, "model")
        with pytest.raises(GenesError, match=f"HTTP 401.*{KEY_VARIABLE}") as caught:
            list(client.map(lambda _: ask(client), range(10)))
    assert len(requests) == 1
    assert KEY not in "".join(traceback.format_exception(caught.value)) + caplog.text + repr(vars(client))


def test_a_key_that_cannot_be_a_header_is_refused_unquoted(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, f"{KEY}\nmore")
    with chat_server(None) as (url, _), pytest.raises(GenesError) as caught:
        Client(url, "model")
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1:80", "file:///v1", "http://127.0.0.1:x", "http://a:b@127.0.0.1"]
)
def test_bad_urls_are_refused(url):
    with pytest.raises(GenesError, match="The endpoint"):
        Client(url, "model")


def test_a_busy_endpoint_is_asked_again():
    replies = iter([Response(status=429), completion({"text": "at last"})])
    with chat_server(lambda _: next(replies)) as (url, _):
        assert ask(Client(url, "model")).answer.text == "at last"


def test_a_silent_endpoint_is_an_error_not_a_hang():
    release = threading.Event()
    with chat_server(lambda _: release.wait() and Response()) as (url, _):
        with pytest.raises(GenesError, match="no reply"):
            ask(Client(url, "model", timeout=0.05, retries=0))
        release.set()


def test_an_endpoint_that_goes_down_keeps_its_answers_and_is_left_alone():
    replies = iter([completion({"text": "one"})])
    with chat_server(lambda _: next(replies, Response(status=503))) as (url, requests):
        client = Client(url, "model", concurrency=1, retries=0)
        outcomes = [reply.outcome for reply in client.map(lambda _: ask(client), range(40))]
    assert outcomes == ["answered"] + ["failed"] * 39
    assert len(requests) == 1 + MAX_FAILURES_IN_A_ROW


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        (completion('Here it is:\n```json\n{"text": "a"}\n```'), "answered"),
        (completion('<think>maybe {"text": "b"}</think>{"text": "a"}'), "answered"),
        (completion({"declined": True}), "refused"),
        (completion(None, refusal="No."), "refused"),
        (completion("", "content_filter"), "refused"),
        (completion("I'm sorry, but I can't help with that."), "refused"),
        (Response({"error": {"code": "content_filter"}}, 400), "refused"),
        (completion({"text": "a"}, "length"), "malformed"),
        (completion("Sure! a"), "malformed"),
        (completion({"text": ["a"]}), "malformed"),
        (completion(None), "malformed"),
        (Response({"choices": []}), "malformed"),
        (Response("<html>"), "malformed"),
    ],
)
def test_replies_are_told_apart(response, outcome):
    with chat_server(lambda _: response) as (url, _):
        reply = ask(Client(url, "model"))
    assert reply.outcome == outcome
    assert reply.answer == (Text(text="a") if outcome == "answered" else None)


def test_an_ordinary_comment_is_no_refusal():
    assert declines_the_task("I cannot fulfill this request.")
    assert not declines_the_task("I can't help thinking that the soup was cold.")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text() | st.sampled_from(["}{", "a </think> b"]), st.binary())
def test_any_text_survives_and_no_reply_raises(text, noise):
    assert read_completion(json.dumps(completion({"text": text}).body).encode(), Text).answer.text == text
    assert read_completion(noise, Text).outcome == "malformed"
