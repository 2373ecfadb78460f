"""The plan, results, verdict and comment that the release wrote."""

import base64
import json
import re
import sys
import zlib

import pytest
from released.golden import ROOT, V1, assert_kept, assert_round_trips, load, read, unpacked
from testbed.hosting import Trigger
from testbed.projects import ASV

from perfgate.model.plan import Plan
from perfgate.model.predictor import Predictor
from perfgate.model.report import Report
from perfgate.model.results import Results

ACTION = [sys.executable, ROOT / "entrypoint.py"]
COMMENT = read("comment.md").decode()
BENCHMARK = "import lib\n\n\ndef track_parse():\n    return lib.COST\n"


def payload(comment):
    packed = re.match(r"<!-- perfgate:gate -->\n<!-- perfgate-memory (\S+) -->\n", comment)[1]
    return json.loads(zlib.decompress(base64.b64decode(packed)))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("plan.json", Plan),
        ("results-0.json.gz", Results),
        ("results-1.json.gz", Results),
        ("scheduled-results.json.gz", Results),
        ("verdict.json", Report),
        ("scheduled-verdict.json.gz", Report),
        ("model-greedy.json", Predictor),
        ("model-learned.json", Predictor),
    ],
)
def test_a_document_loses_nothing_when_read_and_written(name, kind):
    assert_round_trips(load(name), kind)


def test_the_results_of_two_shards_give_the_released_verdict(project):
    shards = [unpacked(f"results-{shard}.json.gz", project.root) for shard in (0, 1)]
    verdict = project.json("report", "--plan", V1 / "plan.json", *shards, "--markdown", "verdict.md")
    assert_kept(load("verdict.json"), verdict)
    # The comment's words may change, but not its heading, nor the outcome of any row.
    now, released = (project.root / "verdict.md").read_text(), read("verdict.md").decode()
    outcomes = re.findall(r"(?m)^\| `.+?` \| \w[\w ()]* \|", released)
    assert now.splitlines()[0] == released.splitlines()[0]
    assert outcomes and [each for each in outcomes if each not in now] == []
    assert verdict.code == 1


def test_the_results_of_a_full_run_give_the_released_verdict(project):
    verdict = project.json("report", unpacked("scheduled-results.json.gz", project.root))
    assert_kept(load("scheduled-verdict.json.gz"), verdict)


def test_a_relayed_verdict_is_posted_with_the_whole_payload(hosted, github, tmp_path):
    commit = load("relayed-verdict.json.gz")["commit"]
    github.pulls[1] = {"head": commit, "labels": []}
    (tmp_path / "verdict.json").write_bytes(read("relayed-verdict.json.gz"))
    run = {"event": "pull_request", "head_sha": commit}
    event = Trigger("workflow_run", "refs/heads/main", hosted.first_push.sha, {"workflow_run": run})
    assert hosted.run(event, "comment", python=ACTION, folder=tmp_path).code == 0
    [comment] = github.comments
    assert_kept(payload(COMMENT), payload(comment["body"]))


def open_commented_pull_request(hosted, cost):
    """In the released comment, this benchmark goes from 110 to 160."""

    def costing(value):
        return {"perfgate.toml": ASV, "benchmarks/b.py": BENCHMARK, "lib.py": f"COST = {value}\n"}

    hosted.push(costing(110))
    hosted.pull_request(costing(cost))
    hosted.github.add_comment(1, COMMENT)


def test_the_acceptance_in_a_released_comment_holds(hosted, github):
    open_commented_pull_request(hosted, cost=160)
    github.pulls[1]["labels"].append("perfgate:accept")
    job = hosted.run(hosted.pull_event(1, "synchronize"))
    assert job.result == (0, "pass")
    assert_kept([payload(COMMENT)["acceptance"]], job.report["acceptances"])
    [comment] = github.comments
    assert comment["body"] != COMMENT


def test_a_label_accepts_only_what_a_released_comment_showed(hosted, github):
    open_commented_pull_request(hosted, cost=400)
    job = hosted.run(hosted.label("perfgate:accept"))
    assert job.result == (1, "fail")
    assert_kept(payload(COMMENT)["acceptance"], payload(github.comments[0]["body"])["acceptance"])
