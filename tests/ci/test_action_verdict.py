"""The comment, the summary, annotations, statuses, labels and forks."""

import hashlib
import json
import time

import pytest
from support.reports import regressed, report_of
from testbed.fake_github import PERSON, READ_TOKEN, WRITE_TOKEN
from testbed.hosting import Trigger
from testbed.projects import costing

from perfgate.ci.github import api as api_module
from perfgate.ci.github import memory
from perfgate.ci.github.api import Api, ApiError
from perfgate.ci.github.publishing import Publisher
from perfgate.ci.github.runner import Runner
from perfgate.model.plan import Place
from perfgate.model.results import Suspect

PASS, FAIL = (0, "pass"), (1, "fail")
DOCS = {"docs.md": "words"}
ACCEPT, MARKER = "perfgate:accept", "<!-- perfgate:gate -->"


def test_one_comment_is_updated_in_place_and_is_quiet_at_first(hosted, github):
    github.add_comment(1, MARKER + " an impostor", PERSON)
    for _ in range(120):
        github.add_comment(1, "chatter", PERSON)
    assert hosted.run(hosted.pull_request(DOCS)).result == PASS
    assert len(github.comments) == 121
    job = hosted.run(hosted.pull_request(costing(20)), status="speed")
    assert "perfgate fail: 1 benchmark regressed" in github.comments[121]["body"]
    assert job.summary.startswith("### ❌")
    assert "::error title=perfgate,file=lib.py,line=2::s/b.track_cost regressed: value +100%" in job.log
    assert [(s["sha"], s["state"], s["context"]) for s in github.statuses] == [
        (github.pulls[1]["head"], "failure", "speed")
    ]
    hosted.run(hosted.pull_request(costing(10)))
    assert len(github.comments) == 122
    assert "perfgate pass" in github.comments[121]["body"]
    assert github.comments[0]["body"].endswith("impostor")


def test_plan_posts_its_decision_as_pending(hosted, github):
    job = hosted.run(hosted.pull_request(costing(20)), "", status="speed")
    assert job.outputs == {"run": "true", "matrix": '{"shard": [0]}', "verdict": "pending"}
    assert "perfgate pending" in github.comments[0]["body"]
    assert (job.code, github.statuses[0]["state"]) == (0, "pending")


def test_a_late_run_of_an_older_commit_leaves_the_comment_alone(hosted, github):
    older = hosted.pull_request(costing("5 + 5"))
    hosted.run(hosted.pull_request(costing(20)))
    assert hosted.run(older).result == PASS
    assert "perfgate fail" in github.comments[0]["body"]


def test_a_benchmarks_output_is_no_workflow_command(hosted):
    lib = "def cost():\n    print('::error::forged\\n ##[error]forged', flush=True)\n    raise ValueError\n"
    log = hosted.run(hosted.pull_request({"lib.py": lib})).log
    commands = [line.split("::")[1].split()[0] for line in log.splitlines() if line.strip().startswith("::")]
    assert "forged" in log and "##[" not in log
    assert commands[:2] == ["add-mask", "stop-commands"] and commands[3:] == ["error"]


def test_a_label_forgives_what_was_seen_and_no_more(hosted, github):
    assert hosted.run(hosted.pull_request(costing(20))).result == FAIL
    assert hosted.run(hosted.label("bug")).result == FAIL
    job = hosted.run(hosted.label(ACCEPT))
    assert (job.result, job.report["reused"], job.outputs["run"]) == (PASS, True, "false")
    assert "regressed (accepted)" in job.summary and "by maintainer" in job.summary
    assert hosted.run(hosted.pull_request(DOCS)).result == PASS
    worse = hosted.run(hosted.pull_request(costing(30)))
    assert worse.result == FAIL and "that was accepted" in worse.summary
    assert hosted.run(hosted.label("another")).result == FAIL
    assert hosted.run(hosted.unlabel(ACCEPT)).result == FAIL
    assert hosted.run(hosted.label(ACCEPT)).result == PASS
    assert len(github.comments) == 1


def test_a_push_that_overtakes_the_labels_run_is_not_forgiven(hosted):
    hosted.run(hosted.pull_request(costing(20)))
    hosted.label(ACCEPT)
    event = hosted.pull_request(costing(40))
    assert hosted.run(event).result == FAIL
    assert hosted.run(event, env={"GITHUB_RUN_ATTEMPT": "2"}).result == FAIL


def test_a_label_on_a_clean_pull_request_forgives_nothing_later(hosted):
    hosted.run(hosted.pull_request(DOCS))
    hosted.run(hosted.label(ACCEPT))
    assert hosted.run(hosted.pull_request(costing(20))).result == FAIL


def test_a_rerun_reads_the_label_from_the_api(hosted):
    event = hosted.pull_request(costing(20))
    hosted.run(event)
    hosted.label(ACCEPT)
    assert hosted.run(event, env={"GITHUB_RUN_ATTEMPT": "2"}).result == PASS


def test_an_acceptance_holds_in_the_queue_and_reaches_the_history(hosted):
    hosted.run(hosted.schedule())
    hosted.run(hosted.pull_request(costing(20), 1))
    hosted.pull_request(DOCS, 2)
    assert hosted.run(hosted.enqueue(1)).result == FAIL
    hosted.run(hosted.label(ACCEPT))
    assert hosted.run(hosted.enqueue(2, after=hosted.enqueue(1).sha)).result == PASS
    assert hosted.run(hosted.squash(1)).result == PASS
    report = hosted.stored()[1][-1].report
    assert (report.benchmarks[0].accepted, report.acceptances[0].pull) == (True, 1)
    assert hosted.run(hosted.schedule()).result == PASS


def test_a_label_forces_a_full_run(hosted):
    hosted.run(hosted.pull_request(DOCS), comment="always")
    assert hosted.run(hosted.label("perfgate:full")).report["benchmarks"][0]["outcome"] == "unchanged"
    assert hosted.run(hosted.label("bug")).report["reused"]


def relay(hosted, job, commit):
    event = Trigger("workflow_run", "refs/heads/main", hosted.first_push.sha, {})
    event.payload |= {
        "workflow_run": {"id": 1, "event": "pull_request", "head_sha": commit, "pull_requests": []}
    }
    return hosted.run(event, "comment", folder=job.out)


def test_a_fork_is_judged_with_a_read_only_token_and_its_comment_is_relayed(hosted, github):
    job = hosted.run(hosted.pull_request(costing(20)), token=READ_TOKEN, status="speed")
    assert (job.result, github.comments) == (FAIL, [])
    assert job.summary.startswith("### ❌") and "read-only token" in job.log
    assert relay(hosted, job, github.pulls[1]["head"]).code == 0
    assert "perfgate fail" in github.comments[0]["body"]
    accepted = hosted.run(hosted.label(ACCEPT), token=READ_TOKEN)
    assert (accepted.result, accepted.report["reused"]) == (PASS, True)


def test_the_comment_links_to_the_diff_and_to_this_runs_page_only(hosted, github):
    pull, site = hosted.pull_request(costing(20)), f"{github.url.removesuffix('/api/v3')}/o/r"
    job, page = hosted.run(pull), f"{site}/actions/runs/1/artifacts/7"
    assert "perfgate fail" in (job.out / "perfgate.html").read_text()
    assert f"({site}/pull/1/files#diff-{hashlib.sha256(b'lib.py').hexdigest()}R" in github.comments[0]["body"]
    assert hosted.run(pull, "link", clone=job.clone, page_url=page).code == 0
    assert f"[Open the full report]({page})" in github.comments[0]["body"]
    accepted = hosted.run(hosted.label(ACCEPT))
    assert (page in github.comments[0]["body"], (accepted.out / "perfgate.html").exists()) == (True, False)

    path = job.out / "verdict.json"
    for claimed, is_linked in ((page, True), (f"{site}/actions/runs/2/artifacts/7", False)):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"page": claimed}))
        relay(hosted, job, github.pulls[1]["head"])
        assert ("Open the full report" in github.comments[0]["body"]) == is_linked


def test_a_forged_verdict_is_not_relayed(hosted, github):
    hosted.pull_request(DOCS, 2)
    job = hosted.run(hosted.pull_request(costing(20)), token=READ_TOKEN)
    path = job.out / "verdict.json"
    genuine = json.loads(path.read_text())
    for forged in ({"pull": 2}, {"commit": "0" * 40}, {"report": "@everyone"}, {"version": 9}):
        path.write_text(json.dumps(genuine | forged))
        relay(hosted, job, github.pulls[1]["head"])
    assert not github.comments


def test_the_exit_code_is_the_verdicts_when_the_api_is_out(hosted, github):
    limited = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3600}
    github.faults = [("GET", 403, limited, False)] * 99
    assert hosted.run(hosted.pull_request(DOCS), comment="always").result == PASS
    job = hosted.run(hosted.pull_request(costing(20)))
    assert job.result == FAIL and "::warning::The comment was not posted" in job.log


@pytest.fixture
def sleeps(monkeypatch):
    slept = []
    monkeypatch.setattr(api_module.time, "sleep", slept.append)
    return slept


def post(github, text):
    Api(github.url, WRITE_TOKEN, "o/r").write_comment(1, MARKER, lambda present: MARKER + text)


def test_a_post_that_failed_but_went_through_is_not_repeated(github, sleeps):
    github.faults = [("POST", 502, {}, True), ("PATCH", 500, {}, False)]
    post(github, "one")
    post(github, "two")
    assert [each["body"] for each in github.comments] == [MARKER + "two"]


def test_comments_that_raced_are_merged(github, sleeps):
    github.add_comment(1, MARKER + "a")
    github.add_comment(1, MARKER + "b")
    post(github, "c")
    assert [each["body"] for each in github.comments] == [MARKER + "c"]


@pytest.mark.parametrize("status", [403, 429])
def test_a_short_rate_limit_is_waited_out_and_a_long_one_is_not(github, sleeps, status):
    github.faults = [("GET", status, {"retry-after": 7}, False)]
    post(github, "one")
    assert 7 in sleeps
    github.faults = [("GET", status, {"retry-after": 3600}, False)]
    with pytest.raises(ApiError):
        post(github, "two")
    assert max(sleeps) == 7


def test_retries_are_bounded(github, sleeps):
    github.faults = [("GET", 503, {}, False)] * 99
    with pytest.raises(ApiError, match="503"):
        post(github, "one")
    assert len(github.requests) == 4
    github.close()
    with pytest.raises(ApiError, match="ConnectionError"):
        post(github, "one")


def test_five_thousand_benchmarks_stay_within_githubs_limits(github, tmp_path, capsys):
    rows = [
        regressed(
            f"bench_{n}_{hash(str(n)):x}" * 8,
            9 - n / 1000,
            suspects=[Suspect(Place("a,b.py", n + 1), "changed")],
        )
        for n in range(5000)
    ]
    report = report_of(rows)
    runner = Runner({"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")})
    publisher = Publisher(runner, Api(github.url, WRITE_TOKEN, "o/r"))
    publisher.show(report)
    publisher.comment(1, report, memory.Memory(report=report))
    body = github.comments[0]["body"]
    assert body.startswith(MARKER) and len(body.encode()) <= 65_000 and "bench_0_" in body
    assert 100_000 < (tmp_path / "summary").stat().st_size < 2**20
    assert capsys.readouterr().out.count("::error title=perfgate,file=a%2Cb.py") == 10
