"""How often `check` catches more energy in equal time, on a simulated machine.

Each check has five asv benchmarks that draw more at head, and one that does not. They sleep while the
simulator draws about 20 W, give or take a percent for each process and another for each tenth of a second.
That is about the spread of the published readings of Newtonsoft.Json. As the benchmarks sleep, four checks
run at once, each on a machine of its own. It takes a few minutes, and longer on a busy machine.

Usage: python benchmarks/energy_detection.py [CHECKS FOR EACH CASE]
"""

import json
import statistics
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from testbed.projects import ASV, Project
from testbed.simulated_rapl import LOAD, MEMORY, Machine

CASES = ((0.10, "5%"), (0.03, "1%"))
AT_ONCE = 4
BENCHMARKS = """
import os
import random
import time

import lib
from load import draw

noise = {}


def work(watts):
    # Not the seeded generator, which would give both sides the same noise.
    for key in (os.getpid(), time.monotonic() // 0.1):
        watts *= noise.get(key) or noise.setdefault(key, random.SystemRandom().gauss(1, 0.01))
    draw(watts, 0.005)


def time_changed(copy):
    work(lib.watts())


time_changed.params = range(5)


def time_control():
    work(20)
"""


def check(change, threshold, _):
    with tempfile.TemporaryDirectory(dir=MEMORY) as folder:
        project = Project(Path(folder, "project"))
        project.git("config", "user.name", "benchmark")
        project.git("config", "user.email", "benchmark@example.invalid")
        config = f'python = "{sys.executable}"\nthreshold = {{ energy = "{threshold}" }}\n{ASV}'
        project.commit({"perfgate.toml": config, "load.py": LOAD, "benchmarks/b.py": BENCHMARKS})
        for watts in (20, 20 * (1 + change)):
            project.commit({"lib.py": f"def watts():\n    return {watts}\n"})
        words = ("check", "--base", "HEAD~1", "--all", "--json")
        machine = Machine(Path(folder, "sys"), wraps_at=300)
        with machine.running(), project.start(*words, env=machine.env) as process:
            return json.loads(process.communicate()[0])["benchmarks"]


def describe(rows):
    cells = []
    for metric in ("energy", "time"):
        tally = Counter(row["metrics"].get(metric, {}).get("outcome", "unavailable") for row in rows)
        cells.append(", ".join(f"{number} {outcome}" for outcome, number in tally.most_common()))
    found = [row["metrics"]["energy"] for row in rows if "energy" in row["metrics"]]
    change, processes = (statistics.median(each[key] for each in found) for key in ("change", "processes"))
    return f"{' | '.join(cells)} | {change:+.1%} | {processes:.0f}"


def main(checks=4):
    print("| More energy | Threshold | Energy | Time | Median change | Median processes |")
    print("|--:|--:|:--|:--|--:|--:|")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        started = [pool.map(partial(check, *case), range(checks)) for case in CASES]
        for (change, threshold), answers in zip(CASES, started, strict=True):
            rows = [row for answer in answers for row in answer]
            for name, more in (("time_changed", change), ("time_control", 0)):
                chosen = [row for row in rows if name in row["name"]]
                print(f"| {more:.0%} | {threshold} | {describe(chosen)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
