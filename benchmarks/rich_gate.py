"""Times the gate on each of rich's 400 commits, from an empty cache, beside asv on a sample of them.

Usage: python benchmarks/rich_gate.py CLONE PYTHON SLOWDOWNS [COMMITS]

PYTHON must have asv, virtualenv and rich's dependencies. SLOWDOWNS is the output of rich_slowdowns.py. Some
commits are also checked as a fresh job. With COMMITS, only so many of the last are taken.
"""

import json
import os
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import rich_history
from fresh_jobs import perfgate_jobs, seconds_to_set_up_asv
from tools import IDENTITY, Asv, check

ASV_EVERY, FRESH_EVERY = 100, 20
"""Commits. asv takes the same time on each, and a fresh job about the same time more."""


def paths_of(verdict):
    """Each benchmark's outcome, with `screened` for those that a screen cleared."""
    return {
        row["name"].split(".", 1)[1]: "screened" if row["screened"] else row["outcome"]
        for row in verdict["benchmarks"]
    }


def show_by_extent(seconds, outcomes):
    groups = defaultdict(list)
    for took, rows in zip(seconds, outcomes, strict=True):
        skipped = sum(outcome == "skipped" for outcome in rows.values())
        groups[{len(rows): "nothing", 0: "all"}.get(skipped, "some")].append(took)
    for extent, times in groups.items():
        median = statistics.median(times)
        print(f"  {extent} ran: {len(times)} commits, {sum(times):.0f} s, median {median:.2f} s")


def show_times(seconds, outcomes, peer, fresh, peer_set_ups):
    commits, total = len(seconds), sum(seconds)
    estimate = statistics.fmean(peer) * commits
    print(f"perfgate: {total:.0f} s for {commits} commits, median {statistics.median(seconds):.2f} s")
    show_by_extent(seconds, outcomes.values())
    print(f"asv continuous: {', '.join(f'{each:.1f}' for each in peer)} s, so an estimated {estimate:.0f} s")
    print(f"ratio: 1/{estimate / total:.1f}")
    own, theirs = statistics.fmean(fresh), statistics.fmean(peer_set_ups)
    print(f"A fresh job takes {own:.1f} s more ({len(fresh)} jobs), and for asv {theirs:.1f} s more")
    print(f"ratio as fresh jobs, estimated: 1/{(estimate + theirs * commits) / (total + own * commits):.1f}")
    print("rows:", dict(Counter(outcome for each in outcomes.values() for outcome in each.values())))


def show_slowdowns(slowdowns, outcomes):
    known = {
        (each["commit"], each["benchmark"]): each["change"]
        for each in json.loads(Path(slowdowns).read_text())
        if each["commit"] in outcomes
    }
    real = Counter(outcomes[commit][name] for (commit, name), change in known.items() if change >= 0.1)
    print(f"slowdowns of 10% or more: {dict(real)}")
    for commit, rows in outcomes.items():
        for name, outcome in rows.items():
            if outcome == "regressed" or known.get((commit, name), 0) >= 0.1:
                print(f"  {commit[:8]} {name}: {outcome}; timed apart: {known.get((commit, name), 'not')}")


def main(clone, python, slowdowns, commits=rich_history.COMMITS):
    seconds, peer, fresh, peer_set_ups, outcomes = [], [], [], [], {}
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= IDENTITY | {"XDG_CACHE_HOME": f"{folder}/cache"}
        root, suite, config = rich_history.prepare(clone, folder, python)
        asv = Asv(python, Path(folder, "asv"), root, suite, "rich")
        with perfgate_jobs(Path(folder, "hosted"), root, config) as jobs:
            for index, (base, head) in enumerate(rich_history.steps(root)[-int(commits) :]):
                job = jobs.seconds(base, head) if index % FRESH_EVERY == FRESH_EVERY // 2 else None
                took, verdict = check(root, base, head, "--config", config)
                seconds.append(took)
                outcomes[head] = paths_of(verdict)
                print(index, head[:8], f"{took:.2f} s", Counter(outcomes[head].values()), file=sys.stderr)
                if job:
                    fresh.append(job[0] - took)
                    print(f"fresh: {job[0]:.2f} s", Counter(paths_of(job[1]).values()), file=sys.stderr)
                if index % ASV_EVERY == min(ASV_EVERY, int(commits)) // 2:
                    peer.append(asv.continuous(base, head)[0])
                    peer_set_ups.append(seconds_to_set_up_asv(python, root, suite, "rich"))
                    print(f"asv: {peer[-1]:.1f} s, and {peer_set_ups[-1]:.1f} s to set up", file=sys.stderr)
    show_times(seconds, outcomes, peer, fresh, peer_set_ups)
    show_slowdowns(slowdowns, outcomes)


if __name__ == "__main__":
    main(*sys.argv[1:])
