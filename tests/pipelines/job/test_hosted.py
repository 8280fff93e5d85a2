import json

import pyarrow.parquet as pq
import pytest

from genes_core.hosted.client import KEY_VARIABLE
from pipelines.evaluate.pairs import load_pairs
from tests.support.chat_server import Response, chat_server, completion
from tests.support.rudeness import RUDENESS, flipped
from tests.support.tiny import MODELS

COMMENTS = """id,text,label
a,The soup was good.,Normal
b,The bread was good.,Normal
c,The tea was good.,Normal
d,The cake was good.,Normal
e,The rice was good.,Normal
f,That is a daft idea.,Rude
g,Your spelling is daft.,Rude
h,,Normal
i,Nobody labelled this.,
"""


def write_config(folder, proposer="", **values):
    models = {"encoder": MODELS.encoder, "verifier": RUDENESS, "precision": "float32", "proposer": proposer}
    (folder / "config.yaml").write_text(json.dumps({"preset": "cpu", "models": models} | values))
    return folder / "config.yaml"


@pytest.fixture
def hosted(genes, tmp_path):
    (tmp_path / "comments.csv").write_text(COMMENTS)

    def run(respond, *options, out="pairs.parquet", **values):
        options = [*options, "--config", write_config(tmp_path, **values)]
        with chat_server(respond) as (url, requests):
            where = ["--out", tmp_path / out, "--endpoint", url, "--model", "some-model"]
            return genes("hosted", tmp_path / "comments.csv", *where, *options), requests

    return run


def edit(request):
    return completion({"reasoning": "Swap a word.", "text": flipped(request.material["text"])})


def test_few_shot_edits_both_ways_with_the_users_own_prompt(hosted, tmp_path, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "made-up-key")
    (tmp_path / "shots.csv").write_text(
        "source_text,text,label\nNice try.,Feeble try.,rude\nGo away.,Bye.,normal\n"
    )
    prompt = {"names": {"rude": "curt"}, "definitions": {"rude": "It is rude."}}
    outcome, requests = hosted(edit, "--examples", tmp_path / "shots.csv", prompt=prompt)
    soup = next(request for request in requests if "soup" in request.material["text"])

    assert outcome.code == 0
    assert "Leaving out 2 row(s)" in outcome.err
    pairs = load_pairs(str(tmp_path / "pairs.parquet"), kept_only=True)
    assert [pair.id for pair in pairs] == list("abcdefg")
    assert [pair.label for pair in pairs] == ["Rude"] * 5 + ["Normal"] * 2
    assert all(pair.text == flipped(pair.source_text) for pair in pairs)
    assert '"curt". It is rude.' in soup.task
    assert soup.material["examples"] == [{"text": "Nice try.", "edited": "Feeble try."}]
    assert "made-up-key" not in outcome.out + outcome.err + str(pq.read_table(tmp_path / "pairs.parquet"))


def test_of_several_labels_the_one_in_to_is_flipped(hosted, tmp_path):
    (tmp_path / "comments.csv").write_text("text,spam,rude\nThe soup was good.,1,0\nA daft idea.,0,1\n")
    outcome, requests = hosted(edit, "--label-column", "spam,rude", "--to", "rude")
    assert outcome.code == 0, outcome.err
    assert [request.material["text"] for request in requests] == ["The soup was good."]


def test_refusals_and_malformed_replies_are_counted_and_never_kept(hosted, tmp_path):
    replies = {
        "soup": completion({"text": "The soup was daft."}),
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
    assert [pair.text for pair in load_pairs(path, kept_only=True)] == ["The soup was daft."]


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
        return completion({"text": f"Daft {material['draft']}; {request.body['seed']}"})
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
    assert {(row["text"].split(";")[0], row["label"], row["status"]) for row in rows} == {
        ("Daft draft, mocking and short", "Rude", "kept")
    }
    assert len(requests) == 2 + 3 * 2
    assert {request.material["example"] for request in requests} == {
        "That is a daft idea.",
        "Your spelling is daft.",
    }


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
    assert {path.name for path in tmp_path.iterdir()} == {"comments.csv", "config.yaml", "there.jsonl"}


def test_there_is_no_default_endpoint(genes, tmp_path):
    outcome = genes("hosted", "examples/comments.csv", "--out", tmp_path / "pairs.parquet", "--model", "any")
    assert outcome.code == 2
    assert "--endpoint" in outcome.err


def test_a_model_that_ignores_the_text_has_no_row_kept(hosted, tmp_path):
    for options in ([], ["--baseline", "toxicraft", "--to", "normal", "--trait", "calm"]):
        out = f"{len(options)}.parquet"
        hosted(lambda _: completion({"context": "Fruit.", "text": "Bananas are yellow."}), *options, out=out)
        pairs = load_pairs(str(tmp_path / out), kept_only=False)
        assert {pair.text for pair in pairs} == {"Bananas are yellow."}
        assert "kept" not in {pair.status for pair in pairs}


def test_a_job_on_an_endpoint_stops_in_an_outage_and_resumes(ray_cluster, genes, tmp_path):
    rows = [f"{n},Soup number {n} was {'daft,Rude' if n % 2 else 'good,Normal'}" for n in range(40)]
    (tmp_path / "soups.csv").write_text("\n".join(["id,text,label", *rows]))
    answers_left = [34]

    def respond(request):
        answers_left[0] -= 1
        return edit(request) if answers_left[0] >= 0 else Response(status=403)

    with chat_server(respond) as (url, requests):
        config = write_config(
            tmp_path, discriminator=RUDENESS, method="few-shot", proposer=f"{url}#some-model"
        )
        command = [
            "augment",
            tmp_path / "soups.csv",
            "--out",
            tmp_path / "run",
            "--config",
            config,
            "--workers",
            1,
        ]
        stopped = genes(*command)
        assert stopped.code == 1 and "HTTP 403" in stopped.err and "same command resumes" in stopped.err
        answers_left[0], before = 99, len(requests)
        assert "Kept 40 of 40" in genes(*command).out
    assert len(requests) - before == 8
    assert sum(pq.read_table(tmp_path / "run" / "augmented.parquet")["synthetic"].to_pylist()) == 40
