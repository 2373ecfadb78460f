"""Times all of rich's benchmarks, nothing skipped, beside `asv continuous`, and a check of its docs.

Usage: python benchmarks/rich_suite.py CLONE PYTHON

PYTHON must have asv, virtualenv and rich's dependencies.
"""

import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

import rich_history
from tools import PERFGATE, Asv, check, git, timed


def commit_edit(root, path, old, new):
    text = (root / path).read_text()
    assert old in text
    (root / path).write_text(text.replace(old, new, 1))
    git(root, "commit", "-qam", f"Edit {path}")
    return git(root, "rev-parse", "HEAD")


def main(clone, python):
    with tempfile.TemporaryDirectory() as folder:
        root, suite, config = rich_history.prepare(clone, folder, python)
        base = git(root, "rev-parse", "HEAD")
        docs = commit_edit(root, "README.md", "Rich is", "Rich is still")
        everywhere = commit_edit(
            root, "rich/console.py", "self._log_render = ", "self._unused = self._log_render = "
        )
        asv, _ = Asv(python, Path(folder, "asv"), root, suite, "rich").continuous(base, docs)
        print(f"asv continuous: {asv:.1f} s")

        def show(label, seconds, verdict):
            rows = dict(Counter(row["outcome"] for row in verdict["benchmarks"]))
            print(f"{label}: {seconds:.2f} s, {seconds / asv:.3f} of asv; {rows}", flush=True)

        show("--all, no cache (target: 0.5)", *check(root, base, docs, "--config", config, "--all"))
        show("--all, profiles cached (target: 0.5)", *check(root, base, docs, "--config", config, "--all"))
        runs = [check(root, base, docs, "--config", config) for _ in range(5)]
        show("docs only, profiles cached", statistics.median(seconds for seconds, _ in runs), runs[0][1])
        show(
            "--all, head profiled again (target: 0.5)",
            *check(root, docs, everywhere, "--config", config, "--all"),
        )
        profiling = timed([PERFGATE, "profile", base, "--config", config], root).seconds
        print(f"profiling the suite: {profiling:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
