"""How a write to the history grows with the history's length, and how often a small check starts git.

Usage: python benchmarks/store_writes.py
"""

import os
import resource
import statistics
import tempfile
from pathlib import Path

from testbed.histories import START, record, row, store
from testbed.projects import COUNTED, Project, costing

from perfgate.git.remote import Remote
from perfgate.store import sharing
from perfgate.store.history import HistoryStore

WRITES = 9


def cpu_seconds(action, *args):
    """Git's are included."""

    def used():
        return sum(
            sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )

    before = used()
    action(*args)
    return used() - before


def run(number):
    return record(START + number * 3600, f"{number:040}", f"{number + 1:040}", row())


def write(project, number):
    HistoryStore(project.repo, "refs/perfgate").add(run(number), "Record")


def push(project, number):
    repo = project.repo
    history = HistoryStore(repo, "refs/perfgate")
    sharing.push(Remote(repo), history.ref, history.adding(run(number)), "Record")


def writing(folder, length):
    project = Project(folder / str(length))
    store(project, map(run, range(length)))
    local = statistics.median(cpu_seconds(write, project, length + n) for n in range(WRITES))
    pushes = []
    for n in range(WRITES, WRITES + 3):
        job = Project(folder / f"{length}-{n}")
        job.git("remote", "add", "origin", project.root.as_uri())
        pushes.append(cpu_seconds(push, job, length + n))
    pushed = statistics.median(pushes)
    print(
        f"{length:,} runs: write {1000 * local:.0f} ms of CPU, push from a new clone {1000 * pushed:.0f} ms"
    )
    return local, pushed


def git_calls(folder):
    project, trace = Project(folder / "small"), folder / "trace"
    project.commit(COUNTED)
    project.commit(costing(20))
    assert project.check(env={"GIT_TRACE": str(trace)}).code == 1
    print(f"a first check of a small project starts git {trace.read_text().count('built-in: git')} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        Path(name, "gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
        os.environ["GIT_CONFIG_GLOBAL"] = f"{name}/gitconfig"
        short, long = (writing(Path(name), length) for length in (1000, 10_000))
        for what, first, second in zip(("write", "push"), short, long, strict=True):
            print(f"ten times the history: {what} {second / first:.1f} times as long (target: at most 12)")
        git_calls(Path(name))
