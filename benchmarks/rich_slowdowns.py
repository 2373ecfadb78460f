"""Finds the slowdowns in rich's history without perfgate, and prints them as JSON for rich_gate.py.

Usage: python benchmarks/rich_slowdowns.py CLONE PYTHON

cProfile counts each benchmark's calls at each commit. Where they rose by over 2%, the two commits are timed
in turns. A slowdown that makes no more calls is not found.
"""

import json
import statistics
import sys
import tempfile
from functools import cache
from pathlib import Path

import rich_history
from tools import git, timed

MORE_CALLS, TURNS = 1.02, 15
RUNNER = """
import cProfile, json, sys, time, timeit
from benchmarks import benchmarks as suite

def calls(function):
    profile = cProfile.Profile()
    profile.runcall(function)
    return sum(entry.callcount for entry in profile.getstats())

def seconds(function):
    timer = timeit.Timer(function, timer=time.process_time)
    number = max(1, int(0.005 / timer.timeit(1)))
    return min(timer.repeat(3, number)) / number

found = {}
for owner, member in vars(suite).items():
    for method in [each for each in dir(member) if each.startswith("time_")]:
        name = f"{owner}.{method}"
        if name in sys.argv or not sys.argv[1:]:
            try:
                instance = member()
                getattr(instance, "setup", int)()
                getattr(instance, method)()
                found[name] = (seconds if sys.argv[1:] else calls)(getattr(instance, method))
            except Exception:
                pass
print(json.dumps(found))
"""


def main(clone, python):
    with tempfile.TemporaryDirectory() as folder:
        root, suite, _ = rich_history.prepare(clone, folder, python)
        other = Path(folder, "other")
        git(root, "worktree", "add", "-q", "--detach", other)

        def run(checkout, names=()):
            env = {"PYTHONPATH": f"{suite.parent}:{checkout}", "PYTHONHASHSEED": "0"}
            return json.loads(timed([python, "-c", RUNNER, *names], folder, env=env).output)

        @cache
        def calls(package):
            git(root, "restore", f"--source={package}", "--staged", "--worktree", "rich")
            return run(root)

        @cache
        def last_change(commit):
            return git(root, "rev-list", "--first-parent", "-1", commit, "--", "rich")

        found = []
        for base, head in rich_history.steps(root):
            before, after = calls(last_change(base)), calls(last_change(head))
            if names := [name for name in after if after[name] > MORE_CALLS * before.get(name, after[name])]:
                git(other, "checkout", "-q", base)
                turns = [(run(other, names), run(root, names)) for _ in range(TURNS)]
                for name in names:
                    ratio = statistics.median(new[name] / old[name] for old, new in turns)
                    found.append({"commit": head, "benchmark": name, "change": round(ratio - 1, 3)})
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
