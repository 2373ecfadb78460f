"""Checks real regressions in public libraries, each beside a control that must not regress.

Usage: python benchmarks/cases.py CASES CLONES PYTHON

CASES holds a folder for each, with an asv suite of workload.py and control.py, and a case.json that gives
repo, fast_commit, slow_commit, pythonpath and ratio. CLONES holds a clone of each repo, by its name.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

PERFGATE = Path(sys.executable).with_name("perfgate")


def _named(place):
    where = f"`{place['path']}:{place['line']}`" if place["line"] else f"`{place['path']}`"
    return f"`{place['function']}` in {where}" if place["function"] else where


def main(cases, clones, python):
    print("| Case | Expected | Workload | Control | First suspect |\n|:--|--:|:--|:--|:--|")
    for path in sorted(Path(cases).resolve().glob("*/case.json")):
        case = json.loads(path.read_text())
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
            config.write(
                f"python = {json.dumps(python)}\nenv = {{ PYTHONPATH = {json.dumps(case['pythonpath'])} }}\n"
                f"[benchmarks.case]\nharness = 'asv'\npath = {json.dumps(str(path.parent))}\n"
            )
            config.flush()
            sides = ["--base", case["fast_commit"], "--head", case["slow_commit"]]
            command = [PERFGATE, "check", *sides, "--config", config.name, "--json"]
            done = subprocess.run(
                command, cwd=Path(clones, case["repo"].split("/")[1]), stdout=subprocess.PIPE
            )
        rows = {row["name"]: row for row in json.loads(done.stdout)["benchmarks"]}
        workload, control = (rows[f"case/{name}.time_run"] for name in ("workload", "control"))
        change = f", {workload['metrics']['time']['change']:+,.0%}" if workload["metrics"] else ""
        cells = [
            path.parent.name,
            f"{case['ratio'] - 1:+,.0%}",
            workload["outcome"] + change,
            control["outcome"],
            next((_named(each["place"]) for each in workload["suspects"]), ""),
        ]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
