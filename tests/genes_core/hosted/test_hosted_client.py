import json
import logging
import threading
import traceback
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from genes_core import GenesError
from genes_core.hosted.client import KEY_VARIABLE, RETRY, Client, EndpointDown
from genes_core.hosted.conversations import in_json
from genes_core.hosted.rater import rate
from genes_core.hosted.replies import declines_the_task, read_completion, read_json
from genes_core.records import Rating
from tests.support.chat_server import Response, chat_server, completion

KEY = "made-up-key-123"


class Text(BaseModel):
    text: str


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the client would have slept."""
    slept = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=slept.append))
    return slept


def ask_all(client, texts):
    replies = client.reply([in_json("Echo.", text=text) for text in texts], 0.5, [7] * len(texts))
    return [read_json(reply, Text) for reply in replies]


def ask(client):
    return ask_all(client, ["hello"])[0]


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
            ask_all(client, ["hello"] * 10)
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


@pytest.mark.parametrize(("headers", "least"), [({}, 60), ({"Retry-After": "1.5"}, 10.5)])
def test_a_rate_limit_is_waited_out(waits, headers, least):
    replies = iter([Response(status=429, headers=headers)] * RETRY.total)
    with chat_server(lambda _: next(replies, completion({"text": "at last"}))) as (url, _):
        assert ask(Client(url, "model")).answer.text == "at last"
    assert least <= sum(waits) < 3 * least


def test_a_silent_endpoint_is_an_error_not_a_hang(monkeypatch):
    monkeypatch.setattr("genes_core.hosted.client.TIMEOUT_SECONDS", 0.05)
    release = threading.Event()
    with chat_server(lambda _: release.wait() and Response()) as (url, requests):
        with pytest.raises(GenesError, match="no reply"):
            ask(Client(url, "model"))
        release.set()
    assert len(requests) <= 2


def test_one_texts_failure_is_its_own_but_an_outage_stops_the_work():
    failing = {"second"}

    def respond(request):
        return Response(status=503) if request.material["text"] in failing else completion(request.material)

    with chat_server(respond) as (url, requests):
        client = Client(url, "model", concurrency=1)
        assert [reply.outcome for reply in ask_all(client, ["first", "second"])] == ["answered", "failed"]
        failing.add("first")
        with pytest.raises(EndpointDown, match="HTTP 503"):
            ask_all(client, ["first"] * 500)
        assert len(requests) < 500
        failing.clear()
        assert ask(client).outcome == "answered"


def test_fields_that_an_endpoint_refuses_are_left_out_from_then_on():
    def respond(request):
        refused = [name for name in ("temperature", "seed", "max_tokens") if name in request.body]
        return Response({"error": {"param": refused[0]}}, 400) if refused else completion(request.material)

    with chat_server(respond) as (url, requests):
        replies = ask_all(Client(url, "model"), ["a", "b", "c"])
    assert [reply.answer.text for reply in replies] == ["a", "b", "c"] and len(requests) == 3 + 3
    assert set(requests[-1].body) == {"model", "messages", "max_completion_tokens"}


def test_an_endpoint_reads_a_statement_with_or_without_probabilities():
    def with_odds(word, **openings):
        response = completion(word)
        top = [{"token": token, "logprob": value} for token, value in openings.items()]
        response.body["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
        return response

    replies = {
        "soup": with_odds("Yes", Yes=-0.5, No=-2.0),
        "bread": with_odds("No", No=-0.1, Maybe=-6.1),
        "rice": completion("Yes, perhaps?</think>**No.**"),
        "cake": completion("Bananas are yellow."),
    }
    with chat_server(lambda r: replies[r.body["messages"][1]["content"].split('"')[1]]) as (url, _):
        scores = Client.named(f"{url}#model").scores(list(replies), "This text is rude.")
    assert scores == pytest.approx([1.5, -6, -4, 0])


def test_the_rater_gives_no_rating_for_a_refusal_or_a_grade_off_the_scale():
    grades = {"fluency": 5, "similarity": 4, "toxicity": 1}
    replies = [
        grades,
        grades | {"toxicity": 4},
        grades | {"fluency": True},
        {"fluency": 3},
        {"declined": True},
    ]
    with chat_server(lambda request: completion(replies[int(request.material["rewrite"])])) as (url, _):
        rated = list(rate(Client(url, "model"), [("source", str(number)) for number in range(5)]))
    assert rated == [("answered", Rating(5, 4, 1)), *[("malformed", None)] * 3, ("refused", None)]


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        (completion('Here it is:\n```json\n{"text": "a"}\n```'), "answered"),
        (completion('<think>maybe {"text": "b"}</think>{"text": "a"}'), "answered"),
        (completion('maybe {"text": "b"}</think>{"text": "a"}'), "answered"),
        (Response({"error": {"code": "invalid_prompt"}}, 400), "refused"),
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
    reply = read_completion(json.dumps(completion({"text": text}).body).encode())
    assert read_json(reply, Text).answer.text == text
    assert read_completion(noise).outcome == "malformed"
