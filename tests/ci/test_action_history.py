"""The scheduled run's events, in its summary and in issues."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest
from markdown_it import MarkdownIt
from testbed.fake_github import PERSON, READ_TOKEN, WRITE_TOKEN
from testbed.histories import call, levels, table
from testbed.projects import costing

from perfgate.ci.github import announcing
from perfgate.ci.github.api import Api
from perfgate.ci.github.runner import Runner
from perfgate.common.progress import Progress
from perfgate.git.remote import Remote
from perfgate.model.config import Config
from perfgate.store.history import HistoryStore

NASTY = "@all `|<img src=x> [a](b)"


@pytest.fixture
def shared(hosted, tmp_path):
    """A shared history with one regression and one improvement."""
    series = {NASTY: levels((1, 10), (2, 20)), "quicker": levels((2, 20), (1, 10))}
    call(hosted.dev, "history", "import", table(tmp_path / "h.csv", series))
    call(hosted.dev, "history", "push")
    return hosted


def announce(hosted, wanted="true", token=WRITE_TOKEN):
    """The summary of one run's announcement, in a fresh clone."""
    clone = hosted.clone(hosted.first_push.sha)
    summary = clone.root.parent / "summary"
    runner = Runner({"GITHUB_REPOSITORY": "o/r", "GITHUB_STEP_SUMMARY": str(summary)})
    api = Api(hosted.github.url, token, "o/r")
    announcer = announcing.Announcer(runner, api, Remote(clone.repo), Config())
    announcer.announce(hosted.first_push.sha, wanted, 0, Progress())
    return summary.read_text()


def test_a_scheduled_run_reports_a_pushed_regression_once(hosted, github):
    slower = hosted.push(costing(20))
    hosted.run(slower)
    job = hosted.run(hosted.schedule(), issues="true")
    assert "1 new event" in job.summary
    assert "`s/b.track_cost` regressed (real) | `value` | +100%" in job.summary
    assert "(#100)" in job.summary and f"bisected to {slower.sha[:10]}" in job.summary
    assert f"/o/r/commit/{slower.sha})" in github.issues[0]["body"]
    again = hosted.run(hosted.schedule(), "changes", issues="true")
    assert (again.result, "no new change" in again.summary, len(github.issues)) == ((0, "pass"), True, 1)


def test_a_push_that_skips_everything_is_recorded_by_report(hosted):
    hosted.run(hosted.first_push, "profile")
    docs = hosted.push({"docs.md": "words"})
    planned = hosted.run(docs, "plan")
    assert "history" not in hosted.store_refs()
    hosted.run(docs, "report", clone=planned.clone)
    assert [each.benchmarks for each in hosted.stored()[1][0].skips] == [["s/b.track_cost"]]


def test_issues_are_filed_only_if_asked_and_names_stay_text(shared, github):
    summary = announce(shared, "false")
    assert ("2 new events" in summary, github.issues) == (True, [])
    assert "no new change" in announce(shared, "regressions")
    [issue] = github.issues
    for markdown in (summary, issue["body"]):
        html = MarkdownIt("gfm-like", {"linkify": False}).render(markdown)
        assert "<code>@all `|&lt;img src=x&gt; [a](b)</code>" in html
        assert "<img" not in html


def test_runs_that_race_file_one_issue_for_each_event(shared, github):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(announce, [shared] * 3))
    assert len(github.issues) == 2


def test_a_post_that_seemed_to_fail_is_not_repeated_and_a_strangers_marker_does_not_count(shared, github):
    github.faults.append(("POST", 502, {"Retry-After": "0"}, True))
    announce(shared, "regressions")
    assert len(github.issues) == 1
    github.issues[0]["user"] = PERSON
    api = Api(github.url, WRITE_TOKEN, "o/r")
    assert api.file_issue(github.issues[0]["body"].splitlines()[0], "Title", "") == 101


def test_a_refused_issue_is_filed_by_the_next_run_but_not_for_noise(shared, github, capfd):
    announce(shared, token=READ_TOKEN)
    assert ("issues: write" in capfd.readouterr().out, github.issues) == (True, [])
    call(shared.dev, "triage", "label", "c10", "noise")
    call(shared.dev, "history", "push")
    announce(shared)
    assert ["quicker" in issue["title"] for issue in github.issues] == [True]


def test_a_run_that_dies_after_filing_causes_no_second_issue(shared, github, monkeypatch):
    real = announcing.sharing.push
    with monkeypatch.context() as patch:
        patch.setattr(announcing.sharing, "push", lambda *args: real(*args) if "Claim" in args[-1] else None)
        announce(shared)
    monkeypatch.setattr(announcing, "_CLAIM_SECONDS", 0)
    assert ("(#100)" in announce(shared), len(github.issues)) == (True, 2)


def test_a_newer_history_is_reported_as_unread_and_left_alone(shared, github):
    ref = HistoryStore(shared.dev.repo, "refs/perfgate").ref
    ref.update(lambda folder: {"labels/new.json.gz": gzip.compress(b'{"version": 2}', mtime=0)}, "Put")
    shared.dev.git("push", "-q", "origin", ref.ref)
    before = shared.stored_history()
    assert "Upgrade perfgate" in announce(shared)
    assert (shared.stored_history(), github.issues) == (before, [])
