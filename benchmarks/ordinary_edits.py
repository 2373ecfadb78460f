"""Slows small projects on real libraries by ordinary edits, and counts those that `check` lets through.

Usage: python benchmarks/ordinary_edits.py PYTHON [LIBRARY...]

PYTHON must have pydantic, click, SQLAlchemy, Django, FastAPI and httpx. The projects and their edits are in
library_edits/. An edit slips through if `check --all` finds a benchmark slower, and `check` does not.
"""

import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from tools import PERFGATE, check, git, timed


def commit(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Edit")
    return git(root, "rev-parse", "HEAD")


def edited(files, edit):
    new = edit["new"] * edit.get("repeat", 1)
    if "old" not in edit:
        return new
    assert edit["old"] in files[edit["path"]], edit
    return files[edit["path"]].replace(edit["old"], new, 1)


def outcome(root, base, head):
    """Only benchmarks that `check` does not fail need the full test as well."""
    verdict = check(root, base, head)[1]
    if verdict["verdict"] == "error":
        return "broken"
    passed = {row["name"] for row in verdict["benchmarks"] if row["outcome"] != "regressed"}
    rows = check(root, base, head, "--all")[1]["benchmarks"] if passed else []
    if slipped := [row["name"] for row in rows if row["outcome"] == "regressed" and row["name"] in passed]:
        print(
            slipped, [row for row in rows + verdict["benchmarks"] if row["name"] in slipped], file=sys.stderr
        )
        return "slipped through"
    return "caught" if verdict["verdict"] == "fail" else "not slower"


def main(python, *libraries):
    config = f'python = "{python}"\n[benchmarks.s]\nharness = "asv"\npath = "benchmarks"\n'
    totals = Counter()
    for path in sorted(Path(__file__).with_name("library_edits").glob("*.toml")):
        if libraries and path.stem not in libraries:
            continue
        project = tomllib.loads(path.read_text())
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            git(root, "init", "-q")
            base = commit(root, project["files"] | {"perfgate.toml": config})
            timed([PERFGATE, "profile"], root)
            for edit in project["edits"]:
                git(root, "checkout", "-q", base)
                found = outcome(root, base, commit(root, {edit["path"]: edited(project["files"], edit)}))
                totals[found] += 1
                print(f"{path.stem}: {edit['name']}: {found}", flush=True)
    print(dict(totals))


if __name__ == "__main__":
    main(*sys.argv[1:])
