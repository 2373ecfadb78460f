"""Times profiling a whole suite beside measuring it, in a project that has a config.

Usage: python benchmarks/profile_cost.py CLONE [OPTION FOR PERFGATE...]
"""

import json
import subprocess
import sys
import time
from pathlib import Path

PERFGATE = Path(sys.executable).with_name("perfgate")


def perfgate(clone, *args):
    return json.loads(subprocess.run([PERFGATE, *args, "--json"], cwd=clone, stdout=subprocess.PIPE).stdout)


def main(clone, *options):
    start = time.perf_counter()
    perfgate(clone, "profile", "HEAD", *options)
    profiling = time.perf_counter() - start
    start = time.perf_counter()
    results = perfgate(clone, "run", "--base", "HEAD", "--head", "HEAD", "--all", *options)
    # A run also profiles head, which is not measuring.
    measuring = time.perf_counter() - start - profiling
    print(
        f"{len(results['benchmarks'])} benchmarks: profiling {profiling:.1f} s, measuring {measuring:.1f} s"
    )
    print(f"ratio {profiling / measuring:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
