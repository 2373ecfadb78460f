"""False alarms and catches beside a bursty neighbour: perfgate, asv and pytest-benchmark.

Usage: python benchmarks/noisy.py PYTHON [CHECKS]

PYTHON must have asv, virtualenv and pytest-benchmark. The peers make one check for every 15 of perfgate's, on
the same commits. Each check has 20 benchmarks whose speed does not change, and one that gets 10% slower.

perfgate takes its default paths, with base's profiles stored. The change rewords a line in ten of the 20, so
they are measured, and adds a class, so the other ten are screened. In every other check the slowdown is in a
line that runs. In the rest a constant lengthens the input of a function in C, which only the clock can tell.
"""

import multiprocessing
import os
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tools import PERFGATE, Asv, check, git, timed
from workloads import IN_C, WORKLOADS

SLOWED = "slowed"
NAMES = [*WORKLOADS, SLOWED]
PEERS_EVERY = 15
# Less than the peers' defaults, to shorten the run.
PYTEST_SECONDS = 0.2
ASV_WARM_UP = 0.02


def neighbour(parent):
    """Bursts of computing and of copying memory, with rests between them."""
    generator, block = random.Random(1), bytearray(32 << 20)
    while os.getppid() == parent:
        time.sleep(generator.uniform(0.1, 1.5))
        end, copies = time.monotonic() + generator.uniform(0.05, 0.75), generator.random() < 0.5
        while time.monotonic() < end:
            if copies:
                bytes(block)
            else:
                sum(range(10_000))


def library(victim, *, is_head):
    times = 11 if is_head else 10
    lines = ["from .workloads import IN_C, repeat", *(["class Added: pass"] if is_head else [])]
    for index, name in enumerate(WORKLOADS):
        argument = "times=10" if is_head and index % 2 else "10"
        lines.append(f"def run_{name}():\n    repeat({name!r}, {argument})")
    name, is_in_c = victim
    if is_in_c:
        lines += [f"FUNCTION, PART = IN_C[{name!r}]", f"INPUT = PART * {times}"]
    call = "FUNCTION(INPUT)" if is_in_c else f"repeat({name!r}, {times})"
    return "\n".join([*lines, f"def run_{SLOWED}():\n    {call}\n"])


def make_project(root, python):
    """Returns pairs of commits, with each kind of slowdown in turn."""
    files = {
        "library/workloads.py": Path(__file__).with_name("workloads.py").read_text(),
        "benchmarks/__init__.py": "",
        "benchmarks/suite.py": "import library\n"
        + "".join(f"def time_{name}():\n    library.run_{name}()\n" for name in NAMES),
        "test_suite.py": "import library\n"
        + "".join(f"def test_{name}(benchmark):\n    benchmark(library.run_{name})\n" for name in NAMES),
        "perfgate.toml": f'python = "{python}"\n[benchmarks.asv]\nharness = "asv"\npath = "benchmarks"\n',
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git(root, "init", "-q")

    def commit(victim, *, is_head):
        (root / "library/__init__.py").write_text(library(victim, is_head=is_head))
        git(root, "add", "-A")
        git(root, "commit", "-qm", f"Change {victim[0]}")
        return git(root, "rev-parse", "HEAD")

    in_python, in_c = (
        [(commit((name, is_in_c), is_head=False), commit((name, is_in_c), is_head=True)) for name in names]
        for names, is_in_c in ((WORKLOADS, False), (IN_C, True))
    )
    return [pair for index, each in enumerate(in_python) for pair in (each, in_c[index % len(in_c)])]


def perfgate(project, folder, python):
    def compare(base, head):
        profiled = folder.with_name(base)
        if not profiled.exists():
            git(project, "clone", "-q", project, profiled)
            timed([PERFGATE, "profile", base], profiled)
        # A copy, so that no check learns from the last.
        seconds, verdict = check(shutil.copytree(profiled, folder), base, head)
        shutil.rmtree(folder)
        rows = {row["name"].partition("time_")[2]: row for row in verdict["benchmarks"]}
        outcomes = Counter("screened" if row["screened"] else row["outcome"] for row in rows.values())
        assert len(rows) == len(NAMES)
        assert "skipped" not in outcomes
        print(dict(outcomes), end=" ", file=sys.stderr)
        failed = {name for name, row in rows.items() if row["outcome"] in ("regressed", "error")}
        return seconds, failed, "inconclusive" in outcomes

    return compare


def asv(project, folder, python):
    tool = Asv(python, folder, project, project / "benchmarks", "library")

    def compare(base, head):
        seconds, slower = tool.continuous(base, head, f"--attribute=warmup_time={ASV_WARM_UP}")
        return seconds, {name.partition("time_")[2] for name in slower}, False

    return compare


def pytest_benchmark(project, folder, python):
    git(project, "clone", "-q", project, folder)
    pytest = [python, "-m", "pytest", "-q", f"--benchmark-max-time={PYTEST_SECONDS}", "test_suite.py"]

    def run(commit, *options):
        git(folder, "checkout", "-q", commit)
        shutil.rmtree(folder / "library/__pycache__", ignore_errors=True)
        return timed(["sh", "-c", '"$@" 2>&1', "sh", *pytest, *options], folder, codes=(0, 1))

    def compare(base, head):
        shutil.rmtree(folder / ".benchmarks", ignore_errors=True)
        before = run(base, "--benchmark-save=base")
        # Of its statistics, the minimum suffers least from a neighbour.
        after = run(head, "--benchmark-compare", "--benchmark-compare-fail=min:5%")
        slower = set(re.findall(r"test_(\w+) \(\S+\) - Field 'min' has failed", after.output))
        assert not before.code and after.code == bool(slower), after.output
        return before.seconds + after.seconds, slower, False

    return compare


TOOLS = {"perfgate": perfgate, "asv": asv, "pytest-benchmark": pytest_benchmark}


def main(python, checks="300"):
    results = {name: [] for name in TOOLS}
    multiprocessing.Process(target=neighbour, args=(os.getpid(),), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        pairs = make_project(project, python)
        tools = {name: make(project, Path(folder, name), python) for name, make in TOOLS.items()}
        for index in range(int(checks)):
            for name in ["perfgate"] if index % PEERS_EVERY else tools:
                results[name].append(tools[name](*pairs[index % len(pairs)]))
                print(name, index, *results[name][-1], file=sys.stderr, flush=True)

    print("| Tool | Failed on unchanged code | 10% slowdown caught | Any row inconclusive | A check |")
    print("|:--|--:|--:|--:|--:|")
    for name, found in results.items():
        seconds, failed, undecided = zip(*found, strict=True)
        alarms, caught = sum(bool(each - {SLOWED}) for each in failed), sum(SLOWED in each for each in failed)
        cells = (f"{count} of {len(found)}" for count in (alarms, caught, sum(undecided)))
        print(f"| {name} | {' | '.join(cells)} | {statistics.median(seconds):.0f} s |")


if __name__ == "__main__":
    main(*sys.argv[1:])
