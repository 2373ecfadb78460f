"""Kills, full disks and cut connections: the store stays whole, the next run works, and nothing passes.

benchmarks/kills.py strikes at many more points.
"""

import os
import random
import shutil
import subprocess
import time

import pytest
from testbed import warm
from testbed.faults import FILES, STORE, Fault, Scene, assert_whole, random_fault, strike_action
from testbed.projects import PERFGATE, costing

from perfgate.errors import PerfgateError
from perfgate.git import GitError, Repository
from perfgate.git.objects import Draft
from perfgate.git.remote import Remote
from perfgate.store import sharing
from perfgate.store.refs import StoreRef

pytestmark = pytest.mark.xdist_group("faults")
_BUILT = []


@pytest.fixture
def scene(tmp_path, tmp_path_factory):
    if not _BUILT:  # Not in a wider fixture, which would come before the isolation.
        _BUILT.append(Scene(tmp_path_factory.mktemp("scene")).build())
    return _BUILT[0].copy(tmp_path / "scene")


@pytest.mark.parametrize(
    ("stage", "fault"),
    [
        ("check", Fault("KILL", "git update-ref")),
        ("run", Fault("TERM", "benchmark 5")),
        ("check", Fault("git", "git update-ref")),
        ("profile", Fault("git", "git unpack-objects")),
        ("check", Fault("benchmark", "benchmark 0")),
        ("report", Fault("size", "300")),
        *((stage, random_fault(random.Random(f"{stage} 262"), stage)) for stage in ("plan", "check")),
        ("check", Fault("size", "200")),
    ],
    ids=str,
)
def test_a_stage_is_struck(scene, stage, fault):
    assert scene.strike(stage, fault) is not None


def test_a_killed_action_leaves_no_verdict_and_its_clone_works_again(hosted):
    hosted.push(FILES)
    assert strike_action(hosted, hosted.push(costing(20)), Fault("KILL", "git push")) == -9


def test_the_results_of_an_earlier_run_do_not_stand_for_one_that_failed(scene):
    scene.project.write({".git/perfgate/results.json": scene.results.read_bytes()})
    assert scene.project.json("report")["verdict"] == "pass"
    assert scene.project.run("run", "--base", "nothing", "-o", "lib.py").returncode == 2
    assert scene.project.run("run", "--base", "nothing").returncode == 2
    assert "no results" in scene.project.json("report")["error"]
    assert (scene.project.root / "lib.py").exists()


def test_a_full_output_is_an_error_and_never_a_pass(scene):
    run, passing = scene.project.run, ("report", scene.results)
    done = run(*passing, "--json", out="/dev/full")
    assert (done.returncode, "standard output: No space left" in done.stderr) == (2, True)
    assert run(*passing, out="/dev/full", err="/dev/full").returncode == 2
    assert scene.project.json(*passing, "--markdown", "/dev/full")["verdict"] == "error"


@pytest.mark.parametrize("variable", ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"])
def test_the_action_cannot_write_its_files(hosted, variable):
    job = hosted.run(hosted.pull_request({"docs.md": ""}), "plan", env={variable: "/dev/full"})
    assert (job.code, f"Cannot write to {variable}: No space left" in job.log) == (2, True)
    assert "Traceback" not in job.log and not (job.out / "verdict.json").exists()


def test_a_trace_that_finds_no_room_is_not_blamed_on_the_project(counted):
    counted.commit(costing(20))
    env = {warm.FILE_SIZE: "1000"}
    assert "Free some space" in warm.Quick(counted.root).check(env=env)["error"]


def test_a_full_temporary_folder_is_named(scene, tmp_path):
    """A tiny disk in a mount namespace of its own or, where there can be none, a limit on each file."""
    mount = 'mount -t tmpfs -o size=200k tmpfs "$TMPDIR"'
    can_mount = shutil.which("unshare") and not subprocess.call(["unshare", "-rm", "sh", "-c", mount])
    start = (
        ["unshare", "-rm", "sh", "-c", f'{mount} && exec "$@"']
        if can_mount
        else ["sh", "-c", 'ulimit -f 9; exec "$@"']
    )
    scene.project.commit({"large.txt": "x" * 300_000})
    done = subprocess.run(
        [*start, "sh", *PERFGATE, "check", "--base", "HEAD~2"],
        cwd=scene.project.root,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, "Free some space" in done.stderr) == (2, "", True), done.stderr


def add(name):
    return lambda folder: {name: folder.read([name]).get(name, b"") + b"x"}


def test_a_lock_that_stays_and_an_empty_object_do_not_block_the_store(counted):
    ref = StoreRef(counted.repo, STORE, "history", is_cache=False)
    blob = Draft("sha1").add("blob", b"x")
    counted.write({f".git/objects/{blob[:2]}/{blob[2:]}": "", f".git/{ref.ref}.lock": ""})
    os.utime(counted.root / f".git/{ref.ref}.lock", (0, time.time() - 4.7))
    ref.update(add("a"), "Add")
    assert ref.folder().read(["a"]) == {"a": b"x"}
    assert_whole(counted.root)


def test_a_write_that_fails_does_not_cost_the_cache(counted, monkeypatch):
    ref = StoreRef(counted.repo, STORE, "profiles", is_cache=True)
    ref.update(add("levels"), "Add")
    failures = [GitError("No space left on device")]
    real = Repository.run

    def run(self, *args, **options):
        if args[0] == "unpack-objects" and failures:
            raise failures.pop()
        return real(self, *args, **options)

    monkeypatch.setattr(Repository, "run", run)
    with pytest.raises(GitError):
        ref.update(add("more"), "Add")
    assert ref.folder().paths() == ["levels"]


def test_a_killed_git_is_not_taken_for_a_no(counted, tmp_path):
    repo = Repository(counted.root, Fault("git", "git merge-base").environment(tmp_path / "faults"))
    with pytest.raises(PerfgateError, match="killed by signal 9"):
        repo.ask("merge-base", "HEAD", "HEAD")


@pytest.mark.parametrize(
    ("hook", "when"),
    [("pre-receive", "true"), ("reference-transaction", 'test "$1" = committed')],
    ids=["before the ref moves", "after it has moved"],
)
def test_a_push_that_is_cut_is_applied_exactly_once(hosted, tmp_path, hook, when):
    script = hosted.remote / "hooks" / hook
    script.write_text(f"#!/bin/sh\n{when} && mkdir {tmp_path}/cut && kill -s KILL $PPID\nexit 0\n")
    script.chmod(0o755)
    repo = hosted.dev.repo
    sharing.push(Remote(repo), StoreRef(repo, STORE, "profiles", is_cache=True), add("tally"), "Add")
    assert (tmp_path / "cut").exists()
    assert hosted.dev.git("-C", hosted.remote, "show", f"{STORE}/profiles:tally") == "x"
    assert_whole(hosted.remote)


@pytest.mark.parametrize("event", ["push", "new branch", "schedule"])
def test_a_remote_that_is_gone_is_an_error_and_head_is_not_its_own_base(hosted, event):
    pushed = hosted.push(costing(20), "feature" if event == "new branch" else "main")
    clone = hosted.clone(pushed.sha)
    if event == "schedule":  # It has its base, and lacks only the accepted levels.
        clone.git("fetch", "-q", "--unshallow", "origin", pushed.sha)
    hosted.remote.rename(hosted.folder / "gone")
    job = hosted.run(hosted.schedule() if event == "schedule" else pushed, clone=clone)
    assert (job.result, "could not be fetched" in job.summary) == ((2, "error"), True)


def test_a_fetch_that_was_killed_does_not_block_the_next_step(hosted):
    event = hosted.pull_request(costing(20))
    clone = hosted.clone(event.sha)
    clone.write({".git/shallow.lock": ""})
    os.utime(clone.root / ".git/shallow.lock", (0, 0))
    assert hosted.run(event, "plan", clone=clone).result == (0, "pending")
