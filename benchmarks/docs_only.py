"""Times a docs-only check beside `asv run` on both sides, in a clone that has an asv suite.

Usage: python benchmarks/docs_only.py CLONE PYTHON

PYTHON must have asv and the project's dependencies. CLONE is copied, and left as it is.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PERFGATE = Path(sys.executable).with_name("perfgate")


def timed(command, root, env):
    """Seconds, the peak bytes of the largest process, and the output."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} failed:\n{output.decode()}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024, output


def main(clone, python):
    with tempfile.TemporaryDirectory() as folder:
        root, venv = Path(folder, "clone"), Path(python).parent.parent
        subprocess.run(["git", "clone", "-q", clone, root], check=True)
        env = os.environ | {"VIRTUAL_ENV": str(venv), "HOME": folder}
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        timed([PERFGATE, "init"], root, env)
        timed([*git, "add", "perfgate.toml"], root, env)
        timed([*git, "commit", "-qm", "Add perfgate"], root, env)
        with open(root / "README.md", "a") as readme:
            readme.write("\nOne more line.\n")
        timed([*git, "commit", "-qam", "Edit the README"], root, env)

        check = [PERFGATE, "check", "--base", "HEAD~1", "--json"]
        cold, *warm = (timed(check, root, env) for _ in range(6))
        outcomes = [row["outcome"] for row in json.loads(warm[-1][2])["benchmarks"]]
        print(f"{outcomes.count('skipped')} of {len(outcomes)} benchmarks skipped")

        asv, asv_seconds = [python, "-m", "asv"], 0
        timed([*asv, "machine", "--yes"], root, env)
        for revision in ("HEAD", "HEAD~1"):
            timed([*git, "checkout", "-q", revision], root, env)
            asv_seconds += timed([*asv, "run", "--python=same"], root, env | {"ASV_PYTHONPATH": str(root)})[0]

    print(f"asv run on both sides: {asv_seconds:.1f} s")
    for name, runs in (("no cache", [cold]), ("cached profiles", warm)):
        seconds, peak = statistics.median(run[0] for run in runs), max(run[1] for run in runs)
        print(f"perfgate check, {name}: {seconds:.2f} s (1/{asv_seconds / seconds:.0f}), {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
