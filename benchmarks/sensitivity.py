"""How small a slowdown of a 1 ms benchmark is caught with one second of sampling.

Usage: python benchmarks/sensitivity.py [CHECKS FOR EACH SLOWDOWN [BUDGET [SLOWDOWN IN PERCENT...]]]

The benchmark is a loop in Python, and head makes more turns of it. The threshold is half the slowdown, and
the budget of one second also pays for starting the processes.
"""

import sys
import tempfile
import timeit
from collections import Counter
from pathlib import Path

from tools import git

from perfgate.common.progress import Progress
from perfgate.config.sources import load_setup
from perfgate.gate.pairing import measure_benchmarks
from perfgate.gate.verdict import row_of
from perfgate.git import Repository
from perfgate.git.revisions import resolve
from perfgate.selection.revision_pair import RevisionPair
from perfgate.workspace.workspace import open_workspace

SLOWDOWNS = (1, 3, 5, 10, 15, 20, 30)
NAME = "s/b.time_loop"
LOOP = "def loop():\n    for number in range({}):\n        number * number % 7\n"
CONFIG = """\
python = "{python}"
budget = "{budget}"
threshold = "{threshold:.1%}"
metrics = ["time"]
[benchmarks.s]
harness = "asv"
path = "benchmarks"
"""


def turns_in_a_millisecond():
    namespace = {}
    exec(LOOP.format(10_000), namespace)
    return round(10 / min(timeit.repeat(namespace["loop"], number=1, repeat=200)))


def make_pair(root, turns, budget, slowdown, threshold):
    def commit(turns):
        (root / "lib.py").write_text(LOOP.format(turns))
        git(root, "add", "-A")
        git(root, "commit", "-q", "--allow-empty", "-m", f"Make {turns} turns")
        return resolve(repo, "HEAD")

    (root / "benchmarks").mkdir(parents=True)
    (root / "benchmarks/b.py").write_text("import lib\ndef time_loop():\n    lib.loop()\n")
    (root / "perfgate.toml").write_text(
        CONFIG.format(python=sys.executable, budget=budget, threshold=threshold)
    )
    git(root, "init", "-q")
    repo = Repository(root)
    # One turn more, so that unchanged code has a checkout of its own too.
    base, head = commit(turns), commit(max(round(turns * (1 + slowdown)), turns + 1))
    return RevisionPair(repo, load_setup(repo, base, head), base, head)


def outcome(pair):
    with open_workspace() as workspace:
        measured = measure_benchmarks(pair, {NAME: "s"}, workspace, Progress())[NAME]
    return row_of(measured, pair.setup.policy).outcome


def main(checks="20", budget="1s", *percents):
    slowdowns = [float(each) / 100 for each in percents or SLOWDOWNS]
    cases = [(0, min(slowdowns) / 2), *((each, each / 2) for each in slowdowns)]
    turns, found = turns_in_a_millisecond(), {case: Counter() for case in cases}
    with tempfile.TemporaryDirectory() as folder:
        pairs = {case: make_pair(Path(folder, str(case[0])), turns, budget, *case) for case in cases}
        for _ in range(int(checks)):
            for case, pair in pairs.items():
                found[case][outcome(pair)] += 1
    print("| Slowdown | Threshold | Regressed | Inconclusive | Unchanged |\n|--:|--:|--:|--:|--:|")
    for (slowdown, threshold), counts in found.items():
        cells = (str(counts[each]) for each in ("regressed", "inconclusive", "unchanged"))
        print(f"| {slowdown:.0%} | {threshold:.1%} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
