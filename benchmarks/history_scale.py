"""How reading the history grows with its length, and how quick the dashboard is with 1,000 benchmarks.

Usage: python benchmarks/history_scale.py. The second part needs Chromium and playwright.
"""

import os
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from pasts import START, ask, grow, levels, record, row, store, table
from projects import Project

BENCHMARKS_IN_A_RUN = 5


def cpu_seconds(action):
    """Git's are included."""
    before = sum(os.times()[:4])
    result = action()
    return sum(os.times()[:4]) - before, result


def reading(folder, length):
    project, generator = Project(folder / str(length)), random.Random(length)
    commits, runs = grow(project, length + 1), []
    for n in range(length):
        step = 0.2 * (-1) ** (n // 200) * (n % 200 == 100)
        rows = [row(step + generator.gauss(0, 0.005), name=f"b{b}") for b in range(BENCHMARKS_IN_A_RUN)]
        runs.append(record(START + n * 3600, commits[n], commits[n + 1], *rows))
    store(project, runs)
    seconds, answer = min(
        (cpu_seconds(lambda: ask(project, "changes")) for _ in range(2)), key=lambda r: r[0]
    )
    assert len(answer["events"]) == length // 200
    print(f"changes on {length:,} recorded commits: {seconds:.2f} s of CPU")
    return seconds


def dashboard(folder):
    from playwright.sync_api import sync_playwright

    project = Project(folder / "wide")
    steps = [((1, 20 + n % 160), (1.2 if n % 4 == 0 else 1, 180 - n % 160)) for n in range(1000)]
    series = {f"suite/time_{n}": levels(*each, seed=n) for n, each in enumerate(steps)}
    path = table(folder / "wide.csv", series)
    seconds, answer = cpu_seconds(lambda: ask(project, "dashboard", path))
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        short, long = (reading(Path(name), length) for length in (1000, 10_000))
        print(f"ten times the commits take {long / short:.1f} times as long")
        dashboard(Path(name))
