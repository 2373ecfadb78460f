"""False alarms and catches beside a bursty neighbour: perfgate, asv and pytest-benchmark.

Usage: python benchmarks/noisy.py PYTHON [CHECKS] [TOOL...]

PYTHON must have asv, virtualenv and pytest-benchmark. Each check compares 20 unchanged benchmarks, and a
copy of one of them, each in turn, that does its work 11 times at head and 10 times at base. asv runs at the
same time as the others, which take turns.

The tool `screened` is perfgate without `--all`, on a change that it screens: a constant makes the input
of one function in C a tenth longer. A trace sees the same work on both sides, so only the clock can tell.
"""

import itertools
import multiprocessing
import os
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import Asv, check, git, timed
from workloads import IN_C, WORKLOADS

SLOWED = "slowed"
NAMES = [*WORKLOADS, SLOWED]
# Less than the peers' defaults, so that 100 checks fit in about an hour.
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


def library(victim, times):
    calls = {name: (name, 10) for name in WORKLOADS} | {SLOWED: (victim, times)}
    functions = (f"def run_{name}():\n    repeat{call!r}\n" for name, call in calls.items())
    return "from .workloads import repeat\n" + "".join(functions)


def library_with_input(victim, times):
    unchanged = library(next(iter(WORKLOADS)), 10).partition(f"def run_{SLOWED}")[0]
    slowed = f"def run_{SLOWED}():\n    FUNCTION(INPUT)\n"
    given = f"from .workloads import IN_C\nFUNCTION, PART = IN_C[{victim!r}]\nINPUT = PART * {times}\n"
    return unchanged + slowed + given


def make_project(root, python, victims=WORKLOADS, library=library):
    """Returns a pair of commits for each workload."""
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

    def commit(victim, times):
        (root / "library/__init__.py").write_text(library(victim, times))
        git(root, "add", "-A")
        git(root, "commit", "-qm", f"Run {victim} {times} times")
        return git(root, "rev-parse", "HEAD")

    return [(commit(victim, 10), commit(victim, 11)) for victim in victims]


def perfgate(project, folder, python, options=("--all",)):
    def compare(base, head):
        # A clone of its own, so that no check learns from the last.
        git(project, "clone", "-q", project, folder)
        seconds, verdict = check(folder, base, head, *options)
        shutil.rmtree(folder)
        outcomes = {row["name"].partition("time_")[2]: row["outcome"] for row in verdict["benchmarks"]}
        assert len(outcomes) == len(NAMES)
        failed = {name for name, outcome in outcomes.items() if outcome in ("regressed", "error")}
        return seconds, failed, "inconclusive" in outcomes.values()

    return compare


def screened(project, folder, python):
    own = folder.with_name("with-inputs")
    pairs = itertools.cycle(make_project(own, python, IN_C, library_with_input))
    compare = perfgate(own, folder, python, options=())
    return lambda base, head: compare(*next(pairs))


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


TOOLS = {"perfgate": perfgate, "screened": screened, "asv": asv, "pytest-benchmark": pytest_benchmark}


def main(python, checks="100", *chosen):
    results = {name: [] for name in chosen or TOOLS}
    multiprocessing.Process(target=neighbour, args=(os.getpid(),), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        pairs = make_project(project, python)
        tools = {name: TOOLS[name](project, Path(folder, name), python) for name in results}

        def take_turns(names):
            for index in range(int(checks)):
                for name in names:
                    results[name].append(tools[name](*pairs[index % len(pairs)]))
                    print(name, index, *results[name][-1], file=sys.stderr, flush=True)

        with ThreadPoolExecutor() as pool:
            tools_by_worker = (
                [name for name in tools if name == "asv"],
                [name for name in tools if name != "asv"],
            )
            list(pool.map(take_turns, tools_by_worker))

    print("| Tool | Failed on unchanged code | 10% slowdown caught | Any row inconclusive | A check |")
    print("|:--|--:|--:|--:|--:|")
    for name, found in results.items():
        seconds, failed, undecided = zip(*found, strict=True)
        alarms, caught = sum(bool(each - {SLOWED}) for each in failed), sum(SLOWED in each for each in failed)
        cells = (f"{count} of {len(found)}" for count in (alarms, caught, sum(undecided)))
        print(f"| {name} | {' | '.join(cells)} | {statistics.median(seconds):.0f} s |")


if __name__ == "__main__":
    main(*sys.argv[1:])
