"""Times all of rich's benchmarks beside `asv continuous`, and a check that skips them all beside an import.

Usage: python benchmarks/rich_suite.py CLONE PYTHON

PYTHON must have asv, virtualenv and rich's dependencies.
"""

import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import rich_history
from tools import PERFGATE, Asv, check, forget_profiles, git, timed

PEER = "asv continuous"
REPEATS, SKIPPED_CHECKS = 3, 21


def commit_edit(root, path, old, new):
    text = (root / path).read_text()
    assert old in text
    (root / path).write_text(text.replace(old, new, 1))
    git(root, "commit", "-qam", f"Edit {path}")
    return git(root, "rev-parse", "HEAD")


def ratio_to_lizard(root, base, head, config):
    """The median of checks that skip everything, each against an import that is timed just before it."""
    ratios = []
    for _ in range(SKIPPED_CHECKS):
        beside = timed([sys.executable, "-c", "import lizard"], root).seconds
        took, verdict = check(root, base, head, "--config", config)
        assert {row["outcome"] for row in verdict["benchmarks"]} == {"skipped"}
        ratios.append(took / beside)
    return statistics.median(ratios)


def main(clone, python):
    with tempfile.TemporaryDirectory() as folder:
        root, suite, config = rich_history.prepare(clone, folder, python)
        base = git(root, "rev-parse", "HEAD")
        docs = commit_edit(root, "README.md", "Rich is", "Rich is still")
        everywhere = commit_edit(
            root, "rich/console.py", "self._log_render = ", "self._unused = self._log_render = "
        )
        comment = commit_edit(root, "rich/console.py", "class Console:", "class Console:  # Prints.")
        asv = Asv(python, Path(folder, "asv"), root, suite, "rich")
        checks = {
            "--all, no cache": (base, docs, "--all"),
            "--all, profiles cached": (base, docs, "--all"),
            "a change to Console(), which all load": (docs, everywhere),
        }
        seconds = defaultdict(list)
        for _ in range(REPEATS):
            seconds[PEER].append(asv.continuous(base, docs)[0])
            forget_profiles(root)
            for label, arguments in checks.items():
                took, verdict = check(root, *arguments, "--config", config)
                seconds[label].append(took)
                print(label, dict(Counter(row["outcome"] for row in verdict["benchmarks"])), file=sys.stderr)
        seconds["profiling the suite"].append(
            timed([PERFGATE, "profile", base, "--config", config], root).seconds
        )

        skipped = {"the README": (base, docs), "a comment in a loaded file": (everywhere, comment)}
        ratios = {label: ratio_to_lizard(root, *pair, config) for label, pair in skipped.items()}

    for label, ratio in ratios.items():
        print(f"All skipped for {label}: {ratio:.2f} times an import of lizard")
    print("Medians and ranges:")
    for label, times in seconds.items():
        median = statistics.median(times)
        share = median / statistics.median(seconds[PEER])
        print(f"{label}: {median:.2f} s ({min(times):.2f} to {max(times):.2f}), {share:.3f} of asv")


if __name__ == "__main__":
    main(*sys.argv[1:])
