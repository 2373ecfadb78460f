"""Imports rich's own asv history, and bisects the event that ranks first.

Usage: python benchmarks/bisect_rich.py CLONE PYTHON

CLONE is Textualize/rich, and is left as it is.
PYTHON needs attrs, commonmark, pygments and typing_extensions.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PERFGATE = Path(sys.executable).with_name("perfgate")


def main(clone, python):
    with tempfile.TemporaryDirectory() as folder:
        copy, suite = Path(folder, "rich"), Path(folder, "benchmarks")
        subprocess.run(["git", "clone", "--quiet", "--shared", clone, copy], check=True)
        # The suite is newer than most of the commits that it was run on.
        shutil.copytree(copy / "benchmarks", suite, ignore=shutil.ignore_patterns("results"))
        (copy / "perfgate.toml").write_text(
            f'python = {json.dumps(python)}\n[benchmarks.rich]\nharness = "asv"\npath = "{suite}"\n'
        )

        def perfgate(*args, **options):
            return subprocess.run([PERFGATE, *args], cwd=copy, check=True, **options)

        perfgate("history", "import", "benchmarks/results")
        perfgate("triage", "--top", "5")
        ranked = json.loads(perfgate("triage", "--json", capture_output=True).stdout)
        perfgate("bisect", ranked["events"][0]["id"])


if __name__ == "__main__":
    main(*sys.argv[1:])
