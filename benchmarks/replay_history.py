"""Replays a clone's last commits with its suite as of the last of them, and prints the result.

Usage: python benchmarks/replay_history.py CLONE PYTHON HARNESS SUITE END COMMITS [PATTERN TO EXCLUDE...]

PYTHON must have the project's dependencies.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

PERFGATE = Path(sys.executable).with_name("perfgate")


def main(clone, python, harness, suite, end, commits, *excluded):
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", end, suite], cwd=clone, check=True, capture_output=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        config = Path(folder, "perfgate.toml")
        config.write_text(
            f"python = {json.dumps(python)}\nexclude = {json.dumps(excluded)}\n"
            f"[benchmarks.suite]\nharness = {json.dumps(harness)}\npath = {json.dumps(f'{folder}/{suite}')}\n"
        )
        command = [PERFGATE, "replay", f"{end}~{commits}..{end}", "--config", config]
        return subprocess.run(command, cwd=clone).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
