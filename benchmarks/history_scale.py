"""How the store and the dashboard grow from 1,000 commits to 10,000, and the dashboard with 1,000 series.

Each commit has a recorded check of five benchmarks, and imported values of five more. Each action runs in
a fresh process, and its time is the least of three. The last part needs Chromium and playwright.
"""

import importlib
import json
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from testbed.histories import START, ask, grow, levels, record, row, store, table
from testbed.projects import Project

from perfgate import startup
from perfgate.model.history import Observation, Observations
from perfgate.store.history import HistoryStore

LENGTHS, MOST_RATIO, REPEATS = (1000, 10_000), 12, 3
BENCHMARKS, COMMITS_IN_A_LEVEL = 5, 200


def cpu_seconds():
    """Git's are included."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


def history(folder, length):
    """In the middle of each 200 commits, every benchmark steps up or down."""
    project, generator = Project(folder / str(length)), random.Random(length)
    commits, runs, imported, level = grow(project, length + 1), [], [], 1
    for n in range(length):
        is_step = n % COMMITS_IN_A_LEVEL == COMMITS_IN_A_LEVEL // 2
        step = (0.25 if level == 1 else -0.2) * is_step
        level = round(level * (1 + step), 6)
        rows = [row(step + generator.gauss(0, 0.005), name=f"b{b}") for b in range(BENCHMARKS)]
        runs.append(record(START + n * 3600, commits[n], commits[n + 1], *rows))
        imported += [
            Observation(
                benchmark=f"i{b}",
                metric="time",
                commit=commits[n + 1],
                value=level * generator.gauss(1, 0.01),
            )
            for b in range(BENCHMARKS)
        ]
    store(project, [*runs, Observations(observations=imported)])
    return project


def one_more_run(project):
    base, head = project.git("rev-parse", "HEAD~1", "HEAD").split()
    HistoryStore(project.repo, "refs/perfgate").add(record(time.time(), base, head, row(name="b0")), "Record")
    return 1


ACTIONS = {
    "recording one more run": one_more_run,
    "opening the store": lambda project: len(HistoryStore(project.repo, "refs/perfgate").open().entries),
    "changes": lambda project: len(ask(project, "changes")["events"]),
    "dashboard": lambda project: ask(project, "dashboard")["events"],
}


def act(name, root):
    """In a process of its own. What is imported first would be the same for any length."""
    startup.spare_the_collector()
    if name in ("changes", "dashboard"):
        importlib.import_module("perfgate.history.dashboard.publishing")
    before = cpu_seconds()
    found = ACTIONS[name](Project(root))
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000
    print(json.dumps([cpu_seconds(), cpu_seconds() - before, peak, found]))


def growth(folder):
    """Returns whether every ratio meets the target."""
    projects, holds = [history(folder, length) for length in LENGTHS], True
    print(f"CPU seconds with {LENGTHS[0]:,} and {LENGTHS[1]:,} commits (target: at most {MOST_RATIO} times)")
    for name in ACTIONS:
        commands = [[sys.executable, __file__, name, project.root] for project in projects]
        tries = [[json.loads(subprocess.check_output(each)) for each in commands] for _ in range(REPEATS)]
        short, long = (
            [min(column) for column in zip(*side, strict=True)] for side in zip(*tries, strict=True)
        )
        # Only a run that has seen the whole history counts.
        assert name == "recording one more run" or long[3] >= LENGTHS[1] // COMMITS_IN_A_LEVEL
        whole, work = (f"{short[n]:.3f}, {long[n]:.3f} ({long[n] / short[n]:.1f} times)" for n in (0, 1))
        print(f"  {name}: {whole}; without start-up {work}; peak {short[2]:.0f} MB, {long[2]:.0f} MB")
        holds &= long[0] <= MOST_RATIO * short[0] and long[1] <= MOST_RATIO * short[1]
    return holds


def dashboard(folder):
    from playwright.sync_api import sync_playwright

    project = Project(folder / "wide")
    steps = [((1, 20 + n % 160), (1.2 if n % 4 == 0 else 1, 180 - n % 160)) for n in range(1000)]
    series = {f"suite/time_{n}": levels(*each, seed=n) for n, each in enumerate(steps)}
    path = table(folder / "wide.csv", series)
    before = cpu_seconds()
    answer = ask(project, "dashboard", path)
    seconds = cpu_seconds() - before
    print(
        f"dashboard of 1,000 series of 200 points, {answer['events']} events: built in {seconds:.1f} s of CPU"
    )
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_context(offline=True).new_page()
        actions = (
            ("opening it", lambda: page.goto((project.root / answer["written"]).as_uri()), ".event"),
            ("listing the series", lambda: page.click("nav a[href='#series']"), ".series"),
            ("a search", lambda: page.fill("#search", "time_996"), ".series:only-child"),
            ("the first chart", lambda: page.click(".series a"), ".chart .point"),
        )
        for name, action, shown in actions:
            started = time.perf_counter()
            action()
            page.wait_for_selector(shown)
            print(f"  {name}: {time.perf_counter() - started:.2f} s")


def main():
    with tempfile.TemporaryDirectory() as name:
        holds = growth(Path(name))
        if shutil.which("chromium"):
            dashboard(Path(name))
        else:
            print("The dashboard was not timed in a browser: Chromium is missing.")
    return not holds


if __name__ == "__main__":
    sys.exit(act(*sys.argv[1:]) if sys.argv[1:] else main())
