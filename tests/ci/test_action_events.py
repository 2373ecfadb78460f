"""Which commits each event compares, and what it may store."""

import os
import shutil
import sys

import pytest
from testbed.fake_github import WRITE_TOKEN
from testbed.hosting import SOURCE, Trigger
from testbed.projects import ASV, costing

PASS, FAIL, ERROR = (0, "pass"), (1, "fail"), (2, "error")
DOCS = {"docs.md": "words"}


def test_a_pull_request_is_not_blamed_for_what_landed_after_its_stale_base(hosted):
    hosted.pull_request(DOCS)
    landed = hosted.push(costing(20)).sha
    event = hosted.pull_request({"more.md": "words"})
    assert event.payload["pull_request"]["base"]["sha"] != landed
    assert hosted.run(event, "plan").compared == (landed, event.sha)


@pytest.mark.parametrize("checked_out", ["the head", "a merge commit that lags"])
def test_without_a_fitting_merge_commit_the_merge_base_is_the_base(hosted, checked_out):
    fork = hosted.dev.git("rev-parse", "main")
    lagging = hosted.pull_request(DOCS).sha
    hosted.push({"other.md": "words"})
    event, head = hosted.pull_request(costing(20)), hosted.github.pulls[1]["head"]
    job = hosted.run(event, "plan", clone=hosted.clone(head if checked_out == "the head" else lagging))
    assert job.compared == (fork, head)


def test_a_full_clone_stays_full(hosted):
    event = hosted.pull_request(DOCS)
    clone = hosted.clone(event.sha)
    clone.git("fetch", "-q", "--unshallow", "origin", event.sha)
    hosted.run(hosted.push({"other.md": "words"}), "profile")
    assert hosted.run(event, "plan", clone=clone).result == PASS
    assert clone.git("rev-parse", "--is-shallow-repository") == "false"


def test_a_merge_group_answers_for_the_entries_ahead_of_it(hosted):
    hosted.pull_request(costing(20), 1)
    hosted.pull_request(DOCS, 2)
    job = hosted.run(hosted.enqueue(2, after=hosted.enqueue(1).sha))
    assert (job.result, job.compared[0]) == (FAIL, hosted.dev.git("rev-parse", "main"))
    assert not hosted.store_refs()


def test_a_new_branch_is_compared_with_where_it_left_the_default_one(hosted):
    fork = hosted.dev.git("rev-parse", "main")
    hosted.push(costing(20), "feature")
    hosted.push(DOCS, "feature")
    job = hosted.run(hosted.pushed("feature", "0" * 40))
    assert (job.result, job.compared[0]) == (FAIL, fork)
    assert not hosted.store_refs()


@pytest.mark.parametrize("old_tip_is_gone", [False, True])
def test_a_forced_push(hosted, old_tip_is_gone):
    kept = hosted.dev.git("rev-parse", "main")
    dropped = hosted.push(costing(99)).sha
    hosted.dev.git("reset", "-q", "--hard", kept)
    hosted.dev.commit(costing(20))
    job = hosted.run(hosted.pushed("main", "1" * 40 if old_tip_is_gone else dropped, forced=True), "plan")
    assert job.compared[0] == kept


def test_a_deleted_branch_is_nothing_to_check(hosted):
    event = hosted.push(DOCS)
    event.payload["after"] = "0" * 40
    assert hosted.run(event).outputs["run"] == "false"


def test_a_full_run_measures_everything_and_is_recorded(hosted):
    first = hosted.push(DOCS).sha
    job = hosted.run(Trigger("workflow_dispatch", "refs/heads/main", first, {}))
    assert (job.result, job.report["benchmarks"][0]["outcome"]) == (PASS, "unchanged")
    hosted.push(costing(20))
    job = hosted.run(Trigger("schedule", "refs/heads/main", hosted.push({"more.md": ""}).sha, {}))
    assert (job.result, job.compared[0]) == (FAIL, first)
    assert [record.report.verdict for record in hosted.stored()[1]] == ["pass", "fail"]


def test_a_dispatch_on_another_branch_stores_nothing_and_may_name_its_base(hosted):
    hosted.dev.git("push", "-q", "origin", "main:refs/tags/v1")
    hosted.push(costing(20))
    event = Trigger("workflow_dispatch", "refs/heads/feature", hosted.push(DOCS, "feature").sha, {})
    assert hosted.run(event).result == PASS
    assert hosted.run(event, base="v1").result == FAIL
    assert not hosted.store_refs()


def test_privileged_events_never_run_a_pull_requests_code(hosted, tmp_path):
    event = hosted.pull_request({"lib.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    clone = hosted.clone(event.sha)
    for event.name in ("pull_request_target", "workflow_run", "issue_comment"):
        for mode in ("check", "run", "profile"):
            job = hosted.run(event, mode, clone=clone)
            assert (job.result, f"does not run under {event.name}" in job.log) == (ERROR, True)
    assert not (tmp_path / "ran").exists()


def test_the_config_input_is_read_from_base(hosted):
    hosted.push({"perfgate.toml": None, "ci/gate.toml": ASV})
    event = hosted.pull_request({**costing(20), "ci/gate.toml": 'threshold = "500%"' + ASV})
    assert hosted.run(event, config="ci/gate.toml").result == FAIL


def test_a_pull_request_cannot_shadow_perfgates_modules_or_see_the_token(hosted):
    trap = "raise SystemExit('imported from the pull request')"
    spy = f"import os\ndef cost():\n    return 10 + 99 * sum({WRITE_TOKEN!r} in v or 'GITHUB_OUT' in k"
    spy += " or 'AUTHORIZATION' in v for k, v in os.environ.items())\n"
    event = hosted.pull_request({"perfgate.py": trap, "click.py": trap, "lib.py": spy})
    assert hosted.run(event, python=[sys.executable, "-I", SOURCE / "entrypoint.py"]).result == PASS


def test_an_error_never_reads_as_nothing_to_run(hosted):
    event = hosted.pull_request(DOCS)
    job = hosted.run(event, "plna")
    assert (job.result, job.outputs["run"]) == (ERROR, "true")
    assert "Did you mean 'plan'?" in job.log
    clone = hosted.clone(event.sha)
    shutil.rmtree(clone.root / ".git")
    assert "actions/checkout" in hosted.run(event, clone=clone).summary
    assert "host action" in hosted.run(event, "run", env={"PERFGATE_CONTAINER": "1"}).log


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a container does")
def test_no_files_of_root_are_left_in_a_workspace_of_someone_else(hosted):
    event = hosted.push(costing(20))
    clone = hosted.clone(event.sha)
    for path in (clone.root, *clone.root.rglob("*")):
        os.lchown(path, 1234, 1234)
    assert hosted.run(event, clone=clone, folder="deep/out").result == FAIL
    assert {path.lstat().st_uid for path in clone.root.rglob("*")} == {1234}
