"""Checks that finish at the same time, in one clone and as jobs that push to one remote.

Usage: python benchmarks/racing_writers.py [ROUNDS]

Each check must keep its verdict. The history must hold its record, unless the check warned that it could not
be stored.
"""

import contextlib
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from testbed.fake_github import FakeGitHub
from testbed.hosting import SOURCE, Hosted
from testbed.projects import COUNTED, Project, costing
from tools import IDENTITY

from perfgate.store.history import HistoryStore

WRITERS = 6
COSTS = [20 * 2**number for number in range(WRITERS)]


def in_one_clone(folder):
    project = Project(folder)
    project.commit(COUNTED)
    heads = [project.commit(costing(cost)) for cost in COSTS]
    with ThreadPoolExecutor(WRITERS) as pool:
        reports = list(
            pool.map(lambda head: project.json("check", "--base", f"{head}~", "--head", head), heads)
        )
    project.git("fsck", "--strict")
    return reports, HistoryStore(project.repo, "refs/perfgate").records()


def as_jobs(folder):
    with contextlib.closing(FakeGitHub()) as github:
        hosted, action = Hosted(folder, github), [sys.executable, SOURCE / "entrypoint.py"]
        pushes = [hosted.push(costing(cost)) for cost in COSTS]
        with ThreadPoolExecutor(WRITERS) as pool:
            reports = list(pool.map(lambda push: hosted.run(push, python=action).report, pushes))
        return reports, hosted.stored()[1]


def fate(report, recorded):
    if report["verdict"] != "fail":
        return "WRONG VERDICT"
    if count := recorded[report["head"]["commit"]]:
        return "recorded" if count == 1 else "RECORDED TWICE"
    return "not recorded, with a warning" if report["warnings"] else "LOST"


def main(rounds="10"):
    os.environ |= IDENTITY | {"VIRTUAL_ENV": sys.prefix}
    fates = Counter()
    for race in (in_one_clone, as_jobs):
        for _ in range(int(rounds)):
            with tempfile.TemporaryDirectory() as folder:
                reports, records = race(Path(folder))
            recorded = Counter(record.report.head.commit for record in records)
            fates.update((race.__name__, fate(report, recorded)) for report in reports)
    for (race, what), count in sorted(fates.items()):
        print(f"{count:4} {race}: {what}")
    return any(what.isupper() for _, what in fates)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
