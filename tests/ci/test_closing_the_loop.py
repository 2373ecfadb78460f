"""What landed unmeasured is caught up on, and the nightly run finds the commit behind each event."""

import os
import subprocess
import sys

from testbed.projects import ASV, COUNTED, costing

from perfgate.ci.github.runner import Runner
from perfgate.gate.record import examples
from perfgate.git import Repository

DOCS = {"docs.md": "words"}


def test_a_regression_that_landed_unmeasured_is_told_and_then_named(hosted):
    hosted.run(hosted.schedule())
    hosted.push(costing("5 + 5"))
    culprit = hosted.push(costing(30)).sha
    hosted.push(costing("15 + 15"))

    innocent = hosted.run(hosted.pull_request(DOCS))
    assert innocent.result == (0, "pass")
    assert "that no run has measured since: s/b.track_cost" in innocent.report["notices"][0]

    landing = hosted.run(hosted.squash(1))
    [row] = landing.report["benchmarks"]
    assert (landing.result, row["accumulated"]) == ((0, "pass"), "regressed")
    assert f"the commit {culprit[:10]} caused that, where cost (lib.py" in row["notes"][-1]

    later = hosted.run(hosted.push({"docs.md": "more"}))
    assert (later.report["benchmarks"][0]["outcome"], later.report["notices"]) == ("skipped", [])


def test_the_first_full_run_audits_what_was_only_ever_skipped(hosted):
    hosted.run(hosted.push({"perfgate.toml": "predictor = { reached_flux = 80 }\n" + ASV}), "profile")
    for cost in ("5 + 5", "4 + 6", "3 + 7", 40):
        skipping = hosted.run(hosted.push(costing(cost)))
        assert skipping.report["benchmarks"][0]["outcome"] == "skipped"
    hosted.run(hosted.push(DOCS))
    full = hosted.run(hosted.schedule())
    assert (full.result, full.report["audit"]) == ((1, "fail"), {"checked": 1, "missed": 1})


def test_measured_pushes_are_rows_to_train_on(hosted):
    hosted.run(hosted.schedule())
    hosted.run(hosted.push(costing(300)))
    hosted.run(hosted.push(costing("150 + 150")))
    hosted.stored()
    assert sorted(each.hit for each in examples(hosted.dev.repo, "refs/perfgate")) == [False, True]


def test_the_nightly_run_bisects_labels_and_names_the_pull_request(hosted, github):
    hosted.run(hosted.schedule())
    hosted.push(costing("5 + 5"))
    hosted.pull_request(costing(30), 7)
    culprit = hosted.squash(7).sha
    hosted.push(costing("15 + 15"))
    hosted.run(hosted.schedule(), bisect_budget="0")
    assert "budget ran out" in hosted.run(hosted.schedule(), "bisect", bisect_budget="1ms").summary

    assert culprit[:10] in hosted.run(hosted.schedule(), "bisect", issues="true").summary
    [issue] = github.issues
    assert f"Bisection found the commit `{culprit[:10]}`" in issue["body"]
    assert "It came in with #7." in issue["body"]
    hosted.stored()
    [event] = hosted.dev.json("changes")["events"]
    assert (event["label"], event["culprit"]) == ("real", culprit)
    assert "perfgate bisect" not in hosted.run(hosted.schedule(), "bisect").summary


def test_a_label_on_a_merged_pull_request_runs_nothing(hosted, github):
    hosted.pull_request(costing(30))
    labelled = hosted.label("release-notes")
    labelled.payload["pull_request"]["merged"] = True
    assert (hosted.run(labelled).result, github.comments) == ((0, "pass"), [])


def test_a_shallow_partial_clone_stays_shallow(hosted):
    for number in range(70):
        hosted.dev.commit({"docs.md": str(number)})
    trigger = hosted.push(DOCS)
    clone = hosted.clone(trigger.sha)
    clone.git("fetch", "-q", "--refetch", "--depth=1", "--filter=blob:none", "origin", trigger.sha)
    assert hosted.run(trigger, "plan", clone=clone).code == 0
    kinds = clone.git("cat-file", "--batch-all-objects", "--batch-check=%(objecttype)").split()
    assert kinds.count("commit") < 60


def test_git_gets_checkouts_rewrite_and_lfs_one_header(project, capfd):
    project.commit(COUNTED)
    project.git("config", "http.https://github.com/.extraheader", "AUTHORIZATION: basic checkout")
    runner = Runner(os.environ | {"INPUT_TOKEN": "made-up", "GITHUB_REPOSITORY": "o/r"})
    repo = Repository(project.root, runner.git_environment())
    assert repo.text("ls-remote", "--get-url", "git@github.com:o/sub.git") == "https://github.com/o/sub.git"
    lfs = repo.text(
        "config", "--get-all", "http.https://github.com/o/r.git/info/lfs.extraheader"
    ).splitlines()
    assert len(lfs) == 1 and "checkout" not in lfs[0]
    with_key = Repository(project.root, runner.git_environment(uses_ssh=True))
    assert with_key.text("ls-remote", "--get-url", "git@github.com:o/sub.git").startswith("git@")


LIKE_WINDOWS = """
import os, select, signal, sys, time
import click, numpy, scipy.special, subprocess, tempfile, rich.console
sys.platform = "win32"
for name in ("resource", "fcntl", "termios", "pwd"):
    sys.modules[name] = None
absent = {os: "O_NONBLOCK killpg fork getuid", select: "poll", time: "CLOCK_MONOTONIC", signal: "SIGKILL"}
for module, names in absent.items():
    for name in names.split():
        delattr(module, name)
click.echo = lambda message=None, **_: print(message)
click.decorators.echo = click.echo
from perfgate.cli import main
main()
"""


def test_without_what_windows_lacks_files_can_be_read_and_the_rest_says_so(tmp_path):
    rows = "".join(f"a,{10 + 10 * (day > 14) + day % 3 / 10},ms,2026-01-{day:02}\n" for day in range(1, 30))
    (tmp_path / "a.csv").write_text(f"benchmark,value,unit,time\n{rows}")

    def run(line):
        return subprocess.run(
            [sys.executable, "-c", LIKE_WINDOWS, *line.split()], cwd=tmp_path, capture_output=True, text=True
        )

    for line in ("--help", "compare a.csv a.csv --markdown a.md", "changes a.csv", "dashboard a.csv -o site"):
        done = run(line)
        assert done.returncode == 0, done.stderr
    assert "needs Linux or macOS, so run it in WSL" in run("check --all").stderr
