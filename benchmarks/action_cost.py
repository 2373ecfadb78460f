"""Times the host action on a docs-only pull request, from empty caches, beside `python -m venv`.

Usage: python benchmarks/action_cost.py [ROUNDS]
"""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from testbed.fake_github import FakeGitHub
from testbed.hosting import Hosted, fresh_runner
from tools import IDENTITY, timed


def seconds_of_check(hosted, trigger, folder):
    clone, runner = hosted.clone(trigger.sha), fresh_runner(folder)
    started = time.perf_counter()
    for mode in ("plan", "report"):
        job = hosted.run(trigger, mode, clone=clone, **runner)
        assert (job.result, job.outputs["run"]) == ((0, "pass"), "false"), job.log
    seconds = time.perf_counter() - started
    installed = (
        path for path in folder.glob("perfgate-*/lib/**/*") if path.is_file() and path.suffix != ".pyc"
    )
    return seconds, sum(path.stat().st_size for path in installed)


def main(rounds="5"):
    os.environ |= IDENTITY
    with tempfile.TemporaryDirectory() as top, contextlib.closing(FakeGitHub()) as github:
        hosted = Hosted(Path(top), github)
        hosted.run(hosted.schedule())
        trigger, checks, venvs = hosted.pull_request({"docs.md": "words"}), [], []
        for number in range(int(rounds)):
            seconds, size = seconds_of_check(hosted, trigger, Path(top, f"runner{number}"))
            checks.append(seconds)
            venvs.append(timed([sys.executable, "-m", "venv", f"venv{number}"], top).seconds)
    check, venv = statistics.median(checks), statistics.median(venvs)
    print(f"{check:.1f} s against {venv:.1f} s: {check / venv:.2f} (target: 1.5)")
    print(f"It installs {size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
