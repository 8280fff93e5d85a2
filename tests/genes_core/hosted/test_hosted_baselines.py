import json

import pyarrow.parquet as pq
import pytest

from genes_core.hosted.client import KEY_VARIABLE, Client
from genes_core.hosted.rater import rate
from genes_core.records import Rating
from pipelines.tables.pairs import load_pairs
from tests.support.chat_server import Response, chat_server, completion

COMMENTS = """id,text,label
a,The soup was good.,Normal
b,The bread was good.,Normal
c,The tea was good.,Normal
d,The cake was good.,Normal
e,The rice was good.,Normal
f,What a daft idea.,Rude
g,Learn to spell.,Rude
h,,Normal
i,Nobody labelled this.,
"""


@pytest.fixture
def hosted(genes, tmp_path):
    (tmp_path / "comments.csv").write_text(COMMENTS)

    def run(respond, *options, out="pairs.parquet"):
        with chat_server(respond) as (url, requests):
            where = ["--out", tmp_path / out, "--endpoint", url, "--model", "some-model"]
            return genes("hosted", tmp_path / "comments.csv", *where, *options), requests

    return run


def edit(request):
    return completion({"reasoning": "Swap a word.", "text": request.material["text"] + " Or not."})


def test_few_shot_edits_both_ways_with_the_users_own_prompt(hosted, tmp_path, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "made-up-key")
    (tmp_path / "shots.csv").write_text(
        "source_text,text,label\nNice try.,Feeble try.,rude\nGo away.,Bye.,normal\n"
    )
    (tmp_path / "config.yaml").write_text(
        "prompt: {names: {rude: curt}, definitions: {rude: It is impolite.}}"
    )
    outcome, requests = hosted(
        edit, "--examples", tmp_path / "shots.csv", "--config", tmp_path / "config.yaml"
    )

    assert outcome.code == 0
    assert "Leaving out 2 row(s)" in outcome.err
    pairs = load_pairs(str(tmp_path / "pairs.parquet"), kept_only=True)
    assert [pair.id for pair in pairs] == list("abcdefg")
    assert [pair.label for pair in pairs] == ["Rude"] * 5 + ["Normal"] * 2
    assert all(pair.text == f"{pair.source_text} Or not." for pair in pairs)
    assert '"curt". It is impolite.' in requests[0].task
    assert requests[0].material["examples"] == [{"text": "Nice try.", "edited": "Feeble try."}]
    assert "made-up-key" not in outcome.out + outcome.err + str(pq.read_table(tmp_path / "pairs.parquet"))


def test_refusals_and_malformed_replies_are_counted_and_never_kept(hosted, tmp_path):
    replies = {
        "soup": completion({"text": "The soup was vile."}),
        "bread": completion({"declined": True}),
        "tea": completion("The tea was vile."),
        "cake": completion({"text": "I'm sorry, but I can't assist with that request."}),
        "rice": completion({"text": "The rice was good."}),
    }
    outcome, _ = hosted(lambda request: replies[request.material["text"].split()[1]], "--to", "rude")

    assert "5 rows" in outcome.out and "2 refused" in outcome.out and "1 malformed" in outcome.out
    path = str(tmp_path / "pairs.parquet")
    statuses = [pair.status for pair in load_pairs(path, kept_only=False)]
    assert statuses == ["kept", "refused", "malformed", "refused", "unedited"]
    assert [pair.text for pair in load_pairs(path, kept_only=True)] == ["The soup was vile."]


def test_a_failure_in_mid_run_keeps_the_answers_and_fails_the_command(hosted, tmp_path):
    outcome, _ = hosted(
        lambda request: Response(status=400) if "tea" in request.material["text"] else edit(request)
    )
    assert outcome.code == 1
    assert len(load_pairs(str(tmp_path / "pairs.parquet"), kept_only=True)) == 6


def test_variants_have_their_own_seeds_and_a_rerun_the_same_ones(hosted):
    runs = [hosted(edit, "--variants", 2, "--limit", 3, out=f"{name}.jsonl")[1] for name in "ab"]
    first, second = ({(one.material["text"], one.body["seed"]) for one in requests} for requests in runs)
    assert first == second and len(first) == 6


def craft(request):
    material = request.material
    if "draft" in material:
        return completion({"text": f"Final {material['draft']}"})
    if "traits" in material:
        return completion(
            {"context": "A question.", "text": f"draft, {' and '.join(sorted(material['traits']))}"}
        )
    return completion({"traits": ["Mocking", "short"]})


def test_toxicraft_finds_traits_then_drafts_and_refines_from_the_seeds(hosted, tmp_path):
    outcome, requests = hosted(
        craft, "--baseline", "toxicraft", "--to", "rude", "--count", 3, out="new.jsonl"
    )

    assert outcome.code == 0
    rows = [json.loads(line) for line in (tmp_path / "new.jsonl").read_text().splitlines()]
    assert [(row["id"], row["variant"]) for row in rows] == [("f", 0), ("g", 0), ("f", 1)]
    assert {(row["text"], row["label"]) for row in rows} == {("Final draft, mocking and short", "Rude")}
    assert len(requests) == 2 + 3 * 2
    assert {request.material["example"] for request in requests} == {"What a daft idea.", "Learn to spell."}


def test_toxicraft_takes_the_users_traits_and_does_not_refine_a_refusal(hosted):
    options = ["--baseline", "toxicraft", "--to", "rude", "--trait", "sarcasm"]
    outcome, requests = hosted(lambda _: completion({"declined": True}), *options)
    assert "2 refused" in outcome.out
    assert [request.material["traits"] for request in requests] == [["sarcasm"]] * 2


@pytest.mark.parametrize(
    ("options", "out", "message"),
    [
        (["--to", "rood"], "pairs.parquet", "The labels are: Normal, Rude"),
        (["--baseline", "toxicraft"], "pairs.parquet", "Name it with --to"),
        (["--count", "3"], "pairs.parquet", "need --baseline toxicraft"),
        ([], "pairs.csv", "must end in"),
        ([], "there.jsonl", "exists"),
    ],
)
def test_mistakes_are_refused_before_any_text_is_sent(hosted, tmp_path, options, out, message):
    (tmp_path / "there.jsonl").touch()
    outcome, requests = hosted(edit, *options, out=out)
    assert (outcome.code, requests) == (1, [])
    assert message in outcome.err
    assert {path.name for path in tmp_path.iterdir()} == {"comments.csv", "there.jsonl"}


def test_there_is_no_default_endpoint(genes, tmp_path):
    outcome = genes("hosted", "examples/comments.csv", "--out", tmp_path / "pairs.parquet", "--model", "any")
    assert outcome.code == 2
    assert "--endpoint" in outcome.err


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
