"""How often `check` catches more energy in equal time, on a simulated machine.

Each trial is a whole check of one asv benchmark. It sleeps while the simulator draws 20 W, more at head, and
each process and each tenth of a second draw up to a percent or so more or less. That noise is about what the
published readings of Newtonsoft.Json show. As the benchmarks sleep, several checks can run at once, each on
a machine of its own.

Usage: python benchmarks/energy_detection.py [TRIALS [CHECKS AT ONCE]]
"""

import contextlib
import json
import os
import statistics
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from click.testing import CliRunner
from projects import ASV, Project
from simulated_rapl import LOAD, MEMORY, Machine

from perfgate.cli import perfgate

CASES = ((0.10, "5%"), (0.03, "1%"), (0, "1%"))
AT_ONCE = 3 * (os.cpu_count() or 1)
BENCHMARK = """
import os
import random
import time

import lib
from load import draw

noise = {}


def time_work():
    # Not the seeded generator, which would give both sides the same noise.
    keys = os.getpid(), int(time.monotonic() * 10)
    factors = [noise.setdefault(key, random.SystemRandom().gauss(1, 0.01)) for key in keys]
    draw(lib.watts() * factors[0] * factors[1], 0.005)
"""


def trial(change, threshold, _):
    with tempfile.TemporaryDirectory(dir=MEMORY) as folder:
        project = Project(Path(folder, "project"))
        project.git("config", "user.name", "benchmark")
        project.git("config", "user.email", "benchmark@example.invalid")
        config = f'python = "{sys.executable}"\nthreshold = {{ energy = "{threshold}" }}\n{ASV}'
        project.commit({"perfgate.toml": config, "load.py": LOAD, "benchmarks/b.py": BENCHMARK})
        for watts in (20, 20.0 * (1 + change)):
            project.commit({"lib.py": f"def watts():\n    return {watts}\n"})
        with Machine(Path(folder, "sys"), wraps_at=100).running() as machine, contextlib.chdir(project.root):
            # In this process, so that perfgate's imports are paid for once.
            words = ["check", "--base", "HEAD~1", "--head", "HEAD", "--all", "--json"]
            done = CliRunner().invoke(perfgate, words, env=machine.env, catch_exceptions=False)
        return json.loads(done.stdout)["benchmarks"][0]["metrics"]


def main(trials=20, at_once=AT_ONCE):
    print("| More energy | Threshold | Energy | Time | Median change | Median processes |")
    print("|--:|--:|:--|:--|--:|--:|")
    with ProcessPoolExecutor(at_once) as pool:
        started = [pool.map(partial(trial, *case), range(trials)) for case in CASES]
        results = [list(each) for each in started]
    for (change, threshold), found in zip(CASES, results, strict=True):
        cells = [f"{change:.0%}", threshold]
        for metric in ("energy", "time"):
            tally = Counter(each[metric]["outcome"] if metric in each else "unavailable" for each in found)
            cells.append(", ".join(f"{number} {outcome}" for outcome, number in tally.most_common()))
        energies = [each["energy"] for each in found if "energy" in each]
        cells.append(f"{statistics.median(each['change'] for each in energies):+.1%}")
        cells.append(f"{statistics.median(each['processes'] for each in energies):.0f}")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
