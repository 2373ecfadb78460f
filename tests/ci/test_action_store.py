"""The store over the network, and the gate split into jobs."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from testbed.fake_github import READ_TOKEN
from testbed.projects import COUNTED, costing

from perfgate.gate.plan import assign_shards
from perfgate.git import Repository
from perfgate.git.remote import Remote
from perfgate.model.plan import Decision
from perfgate.store import sharing
from perfgate.store.refs import StoreRef

PASS, FAIL, ERROR = (0, "pass"), (1, "fail"), (2, "error")
DOCS = {"docs.md": "words"}


def test_the_first_run_creates_the_store_and_plan_fetches_only_profiles(hosted):
    assert hosted.run(hosted.pull_request(DOCS, 1), "plan").result == (0, "pending")
    hosted.run(hosted.push(costing("5 + 5")))
    for number in range(3):
        hosted.push({f"note{number}.md": ""})
    job = hosted.run(hosted.pull_request(DOCS, 2), "plan")
    assert (job.result, job.outputs["run"]) == (PASS, "false")
    assert job.clone.git("for-each-ref", "--format=%(refname)") == "refs/perfgate/profiles"
    assert not job.clone.repo.lookup(hosted.stored_history() + "^{tree}")
    assert job.report["benchmarks"][0]["since"]["commits"] == 5


def test_a_pull_request_stores_nothing_and_its_merge_refreshes_the_store(hosted):
    hosted.run(hosted.first_push)
    before = hosted.store_refs()
    calling = COUNTED["lib.py"].replace("return 10", "return idle() + 9")
    job = hosted.run(hosted.pull_request({"lib.py": calling}), token=READ_TOKEN)
    assert (job.result, hosted.store_refs()) == (PASS, before)
    assert job.clone.git("rev-parse", "refs/perfgate/profiles") in before
    merged = hosted.squash(1)
    hosted.run(merged)
    job = hosted.run(hosted.pull_request(DOCS, 2), "plan")
    assert (job.outputs["run"], job.report["benchmarks"][0]["since"]["commit"]) == ("false", merged.sha)
    job = hosted.run(hosted.pull_request({"lib.py": calling.replace("return 1\n", "return 2\n")}, 3), "plan")
    assert "idle" in job.report["benchmarks"][0]["reasons"][0]


def test_profile_mode_shares_its_profiles(hosted):
    assert hosted.run(hosted.first_push, "profile").result == PASS
    assert hosted.run(hosted.pull_request(DOCS), "plan").outputs["run"] == "false"


@pytest.mark.parametrize("is_cache", [True, False])
def test_twelve_pushes_at_once_lose_nothing(hosted, is_cache):
    clones = [hosted.clone(hosted.first_push.sha) for _ in range(12)]

    def push(number):
        repo = Repository(clones[number].root)
        ref = StoreRef(repo, "refs/perfgate", "shared", is_cache=is_cache)

        def change(folder):
            return {f"file{number}": b"x", "tally": folder.read(["tally"]).get("tally", b"") + b"x"}

        sharing.push(Remote(repo), ref, change, "Add")

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(push, range(12)))
    assert len(hosted.dev.git("-C", hosted.remote, "ls-tree", "refs/perfgate/shared").splitlines()) == 13
    assert hosted.dev.git("-C", hosted.remote, "show", "refs/perfgate/shared:tally") == "x" * 12


def test_a_rejected_push_warns_and_the_verdict_stands(hosted):
    event = hosted.push(costing("5 + 5"))
    hook = hosted.remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho protected >&2\nexit 1\n")
    hook.chmod(0o755)
    job = hosted.run(event)
    assert job.result == PASS
    assert "::warning title=perfgate::refs/perfgate/profiles could not be pushed" in job.log


def test_shards_are_balanced_by_duration():
    decisions = [
        Decision(name=str(n), suite="s", run=n > 0, reasons=[], seconds=n) for n in (9, 5, 4, 3, 3, 3, 0)
    ]
    assert assign_shards(decisions, 3) == 3
    loads = [sum(each.seconds for each in decisions if each.shard == shard) for shard in range(3)]
    assert sorted(loads) == [8, 9, 10]
    assert assign_shards(decisions[:1], 3) == 1


class Pipeline:
    """Plan, runs and report as separate jobs, with files handed on as artifacts would be."""

    def __init__(self, hosted, event, shards=3):
        self.hosted, self.event = hosted, event
        self.plan = hosted.run(event, "plan", shards=shards, comment="never")
        is_due = self.plan.outputs["run"] == "true"
        shards = json.loads(self.plan.outputs["matrix"])["shard"] if is_due else []
        self.runs = [self.step("run", [self.plan], shard=shard, token=READ_TOKEN) for shard in shards]

    def step(self, mode, earlier, **inputs):
        clone = self.hosted.clone(self.event.sha)
        for job in earlier:
            files = shutil.ignore_patterns("verdict.json", "plan.json" if job is not earlier[0] else "")
            shutil.copytree(job.out, clone.root / "perfgate-out", dirs_exist_ok=True, ignore=files)
        return self.hosted.run(self.event, mode, clone=clone, **inputs)

    def report(self, runs=None, **inputs):
        return self.step("report", [self.plan, *(self.runs if runs is None else runs)], **inputs)


MANY = {
    "benchmarks/b.py": "import lib\ndef track_it(n):\n    return lib.cost()\ntrack_it.params = [1, 2, 3, 4]\n"
}


def test_three_shards_of_an_unlisted_suite_add_up_and_fill_the_store(hosted):
    hosted.push(MANY)
    pipeline = Pipeline(hosted, hosted.push(costing(20)))
    job = pipeline.report()
    assert (len(pipeline.runs), job.result) == (3, FAIL)
    assert [row["outcome"] for row in job.report["benchmarks"]] == ["regressed"] * 4
    quiet = Pipeline(hosted, hosted.pull_request(DOCS))
    assert (quiet.runs, quiet.report().result) == ([], PASS)


def test_a_missing_cancelled_stale_or_foreign_shard_fails_the_gate(hosted):
    hosted.run(hosted.push(MANY), "profile")
    stale = Pipeline(hosted, hosted.pull_request(costing("5 + 5")), shards=1)
    pipeline = Pipeline(hosted, hosted.pull_request(costing("6 + 4")))
    assert pipeline.report(job_results="success success").result == PASS
    assert pipeline.report(pipeline.runs[:2]).result == ERROR
    assert pipeline.report(job_results="success cancelled").result == ERROR
    assert pipeline.report([stale.runs[0], *pipeline.runs[1:]]).result == ERROR
    assert pipeline.report(env={"GITHUB_RUN_ID": "2"}).result == ERROR
    assert pipeline.step("report", [stale.plan, *stale.runs]).result == ERROR
    assert pipeline.step("report", []).result == ERROR
    assert "could not run" in hosted.github.comments[0]["body"]


def test_a_label_skips_the_run_jobs_and_the_gate_still_decides(hosted):
    assert Pipeline(hosted, hosted.pull_request(costing(20)), shards=1).report().result == FAIL
    for label, result in (("bug", FAIL), ("perfgate:accept", PASS)):
        pipeline = Pipeline(hosted, hosted.label(label), shards=1)
        assert (pipeline.runs, pipeline.report().result) == ([], result)
