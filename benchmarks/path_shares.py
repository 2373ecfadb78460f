"""Checks each of a clone's last commits, and counts the benchmarks that were skipped, screened and measured.

Usage: python benchmarks/path_shares.py CLONE END COMMITS CONFIG PATH...

CONFIG names a suite outside the clone. The time is compared with measuring everything on each commit that
a paths filter lets through: one that touches a PATH. That is estimated from a sample of those commits.
"""

import statistics
import sys
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

from tools import check, git

SAMPLES = 2


def path_of(row):
    if row["outcome"] == "skipped":
        return "skipped"
    return "screened" if row.get("screened") else "measured"


def main(clone, end, count, config, *paths):
    rows, outcomes, seconds, measuring = Counter(), Counter(), 0.0, []
    with tempfile.TemporaryDirectory() as folder:
        root, sampled = Path(folder, "gated"), Path(folder, "sampled")
        for each in (root, sampled):
            git(folder, "clone", "-q", "--shared", "--no-checkout", Path(clone).resolve(), each)
        commits = git(root, "rev-list", "--first-parent", "--reverse", f"-{int(count) + 1}", end).split()
        let_through = [
            step for step in pairwise(commits) if git(root, "diff", "--name-only", *step, "--", *paths)
        ]
        sample = [let_through[(2 * n + 1) * len(let_through) // (2 * SAMPLES)] for n in range(SAMPLES)]
        for base, head in pairwise(commits):
            took, verdict = check(root, base, head, "--config", config)
            wanted = [row for row in verdict["benchmarks"] if row["reasons"] != ["the config excludes it"]]
            found = Counter(map(path_of, wanted))
            rows, seconds = rows + found, seconds + took
            outcomes.update(row["outcome"] for row in wanted)
            reasons = [row["reasons"][:1] for row in verdict["benchmarks"] if row["outcome"] != "skipped"]
            print(head[:8], f"{took:.1f} s", dict(found), *reasons[:1], file=sys.stderr, flush=True)
            if (base, head) in sample:
                # A paths filter needs no profiles, so they are cached and both sides are one tree's.
                git(sampled, "fetch", "-q", root, "+refs/perfgate/profiles:refs/perfgate/profiles")
                same = git(sampled, "commit-tree", f"{head}^{{tree}}", "-p", head, "-m", "The same")
                measuring.append(check(sampled, head, same, "--all", "--config", config)[0])

    total, estimate = rows.total(), statistics.fmean(measuring) * len(let_through)
    print(", ".join(f"{rows[path] / total:.1%} {path}" for path in ("skipped", "screened", "measured")))
    print(f"{total} rows: {dict(outcomes)}")
    times = ", ".join(f"{each:.1f}" for each in measuring)
    print(f"measuring all takes {times} s, and a paths filter lets {len(let_through)} commits through")
    print(f"{seconds:.0f} s against an estimated {estimate:.0f} s: {seconds / estimate:.2f} (target: 0.25)")


if __name__ == "__main__":
    main(*sys.argv[1:])
