"""Faults at chosen points of a run, and what must hold after any of them."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from perfgate.store.cache import Cache
from perfgate.store.history import HistoryStore
from testbed.projects import COUNTED, costing
from testbed.warm import FILE_SIZE, Quick

STORE = "refs/perfgate"

_SHIM = """#!/bin/sh
read count <"$FAULTS/git"
echo $((count + 1)) >"$FAULTS/git"
echo $PPID >"$FAULTS/pid"
case "$FAULT_AT" in "git $count" | "git $1") ;; *) exec "$REAL_GIT" "$@" ;; esac
mkdir "$FAULTS/struck" 2>/dev/null || exec "$REAL_GIT" "$@"
case "$FAULT $1" in
  "KILL "* | "TERM "*) kill -s "$FAULT" $PPID && exec "$REAL_GIT" "$@" ;;
  "git update-ref") mkdir -p ".git/${2%/*}" && touch -t 200001010000 ".git/$2.lock" ;;
  "git unpack-objects")
    find .git/objects -type f >"$FAULTS/before"
    "$REAL_GIT" "$@"
    find .git/objects -type f | grep -vxFf "$FAULTS/before" | while read -r new; do
      rm -f "$new" && : >"$new"
    done ;;
esac
kill -s KILL $$
"""
"""Strikes perfgate while git goes on, or git itself, which leaves the worst that it could."""

_TICK = """
import os, signal
def tick():
    if folder := os.environ.get("FAULTS"):
        with open(f"{folder}/benchmark", "a") as calls:
            is_due = os.environ["FAULT_AT"] == f"benchmark {calls.tell()}"
            calls.write(".")
        if is_due:
            os.mkdir(f"{folder}/struck")
            number = getattr(signal, "SIG" + os.environ["FAULT"], None)
            os.kill(int(open(f"{folder}/pid").read()) if number else os.getpid(), number or 9)
"""
FILES = COUNTED | {
    "fault.py": _TICK,
    "benchmarks/b.py": "import fault, lib\ndef track_cost():\n    fault.tick()\n    return lib.cost()\n",
}


class Fault(NamedTuple):
    what: str
    """KILL or TERM for perfgate, `git` or `benchmark` to kill that, or `size` for a file-size limit."""
    at: str
    """`git N` or `git COMMAND` for a call of git, `benchmark N` for one of the benchmark, or a size."""

    def environment(self, folder):
        folder.mkdir()
        (folder / "bin").mkdir()
        (folder / "bin/git").write_text(_SHIM)
        (folder / "bin/git").chmod(0o755)
        (folder / "git").write_text("0\n")
        if self.what == "size":
            return {FILE_SIZE: self.at}
        path = f"{folder / 'bin'}:{os.environ['PATH']}"
        real = shutil.which("git")
        return {
            "PATH": path,
            "REAL_GIT": real,
            "FAULTS": str(folder),
            "FAULT": self.what,
            "FAULT_AT": self.at,
        }


class Scene:
    """A project whose last check passed and left all its files, and whose head is twice as slow."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.project = Quick(self.folder / "project")
        self.plan, self.results, self.markdown = (
            self.folder / name for name in ("plan", "results", "verdict")
        )

    def build(self):
        self.project.commit(FILES)
        self.project.commit(costing("5 + 5"))
        for stage in ("plan", "run", "check"):
            assert self.project.run(*self.command(stage)).returncode == 0
        self.project.commit(costing(20))
        return self

    def copy(self, folder):
        shutil.copytree(self.folder, folder)
        return Scene(folder)

    def command(self, stage):
        revisions = ("--base", "HEAD~1")
        return {
            "profile": ("profile", "HEAD~1"),
            "plan": ("plan", *revisions, "-o", self.plan),
            "run": ("run", *revisions, "-o", self.results),
            "report": ("report", self.results, "--json", "--markdown", self.markdown),
            "check": ("check", *revisions, "--json", "--markdown", self.markdown),
        }[stage]

    def strike(self, stage, fault):
        """Run a stage into a fault, and see that all holds. Returns its exit code if it was hit."""
        if stage == "report":
            self.project.run(*self.command("run"))
        done = self.project.run(*self.command(stage), env=fault.environment(self.folder / "faults"))
        self.inspect(stage, done)
        return done.returncode if fault.what == "size" or (self.folder / "faults/struck").exists() else None

    def inspect(self, stage, done):
        assert done.returncode in (0, 1, 2, -9), done
        assert "bug" not in done.stderr, done.stderr
        assert '"verdict":"pass"' not in done.stdout
        if stage in ("check", "report"):
            assert not self.markdown.exists() or "perfgate pass" not in self.markdown.read_text()
            assert done.returncode or json.loads(done.stdout)["verdict"] == "inconclusive"
        elif stage != "profile":
            files = ("--plan", self.plan) if stage == "plan" else (self.results,)
            assert self.project.json("report", *files)["verdict"] != "pass"
        assert_whole(self.project.root)
        assert HistoryStore(self.project.repo, STORE).records()
        assert Cache(self.project.repo, STORE).ledger().levels
        again = self.project.check()
        assert (again.code, again["warnings"]) == (1, []), again
        assert HistoryStore(self.project.repo, STORE).records()[-1].report.verdict == "fail"


def assert_whole(folder):
    done = subprocess.run(["git", "fsck", "--no-dangling"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def strike_action(hosted, event, fault):
    """The same for the action's run on a push that regresses. The next one finds the same clone."""
    clone = hosted.clone(event.sha)
    clone.write({"perfgate-out/verdict.json": '{"report": {"verdict": "pass"}}'})
    folder = clone.root.parent / "faults"
    job = hosted.run(event, clone=clone, env=fault.environment(folder))
    assert "Traceback" not in job.log, job.log
    assert job.outputs.get("verdict") != "pass" and "perfgate pass" not in job.summary
    assert job.code in (1, 2, -9) or job.result == (0, "inconclusive"), job.log
    assert not (job.out / "verdict.json").exists() or job.report["verdict"] != "pass"
    assert_whole(hosted.remote)
    again = hosted.run(event, clone=clone)
    assert (again.result, again.report["warnings"]) == ((1, "fail"), []), again.log
    assert hosted.stored()[1][-1].report.verdict == "fail"
    return job.code if fault.what == "size" or (folder / "struck").exists() else None


_GIT_CALLS = {"profile": 8, "plan": 7, "run": 16, "check": 23, "action": 45}


def random_fault(generator, stage):
    kinds = ["size"] if stage == "report" else ["KILL", "TERM", "git", "size"]
    if stage not in ("plan", "report"):
        kinds.append("benchmark")
    what = generator.choice(kinds)
    if what == "size":
        return Fault(what, str(int(2 ** generator.uniform(7, 13))))
    if what == "benchmark" or (what != "git" and stage != "plan" and generator.random() < 0.3):
        return Fault(what, f"benchmark {generator.randrange(2 if stage == 'profile' else 20)}")
    return Fault(what, f"git {generator.randrange(_GIT_CALLS[stage])}")
