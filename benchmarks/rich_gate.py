"""Times the gate on each of rich's 400 commits, from an empty cache, beside asv on a sample of them.

Usage: python benchmarks/rich_gate.py CLONE PYTHON SLOWDOWNS

PYTHON must have asv, virtualenv and rich's dependencies. SLOWDOWNS is the output of rich_slowdowns.py.
"""

import json
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

import rich_history
from tools import PERFGATE, Asv, check, timed

SAMPLED = (66, 200, 333)


def cost_of_a_fresh_clone(root, base, head, config):
    """The seconds that `plan` takes longer without the notes that earlier plans left in this clone."""
    notes = root / ".git/perfgate/notes.json"
    kept = notes.read_bytes() if notes.exists() else b"{}"
    plan = [PERFGATE, "plan", "--base", base, "--head", head, "--config", config, "--json"]
    warm = timed(plan, root).seconds
    notes.unlink(missing_ok=True)
    cold = timed(plan, root).seconds
    notes.parent.mkdir(exist_ok=True)
    notes.write_bytes(kept)
    return cold - warm


def show_by_extent(seconds, outcomes):
    groups = {"nothing": [], "some": [], "all": []}
    for took, rows in zip(seconds, outcomes, strict=True):
        skipped = sum(outcome == "skipped" for outcome in rows.values())
        groups[{len(rows): "nothing", 0: "all"}.get(skipped, "some")].append(took)
    for extent, times in groups.items():
        median = statistics.median(times)
        print(f"  {extent} measured: {len(times)} commits, {sum(times):.0f} s, median {median:.2f} s")


def main(clone, python, slowdowns):
    seconds, peer, fresh, outcomes = [], [], [], {}
    with tempfile.TemporaryDirectory() as folder:
        root, suite, config = rich_history.prepare(clone, folder, python)
        asv = Asv(python, Path(folder, "asv"), root, suite, "rich")
        for index, (base, head) in enumerate(rich_history.steps(root)):
            if index % 20 == 10:
                fresh.append(cost_of_a_fresh_clone(root, base, head, config))
            took, verdict = check(root, base, head, "--config", config)
            seconds.append(took)
            outcomes[head] = {row["name"].split(".", 1)[1]: row["outcome"] for row in verdict["benchmarks"]}
            print(index, head[:8], f"{took:.2f} s", dict(Counter(outcomes[head].values())), file=sys.stderr)
            if index in SAMPLED:
                peer.append(asv.continuous(base, head)[0])
                print(f"asv continuous: {peer[-1]:.1f} s", file=sys.stderr)

    total, estimate = sum(seconds), statistics.fmean(peer) * len(seconds)
    print(f"perfgate: {total:.0f} s for {len(seconds)} commits, median {statistics.median(seconds):.2f} s")
    show_by_extent(seconds, outcomes.values())
    print(f"asv continuous: {', '.join(f'{each:.1f}' for each in peer)} s, so an estimated {estimate:.0f} s")
    print(f"ratio 1/{estimate / total:.1f} (target: at most 1/25)")
    extra = statistics.fmean(fresh) * len(seconds)
    print(f"in fresh clones, an estimated {extra:.0f} s more: 1/{estimate / (total + extra):.1f}")
    print("rows:", dict(Counter(outcome for each in outcomes.values() for outcome in each.values())))
    known = {
        (each["commit"], each["benchmark"]): each["change"]
        for each in json.loads(Path(slowdowns).read_text())
    }
    real = Counter(outcomes[commit][name] for (commit, name), change in known.items() if change >= 0.1)
    print(f"slowdowns of 10% or more: {dict(real)} (target: all regressed)")
    for commit, rows in outcomes.items():
        for name, outcome in rows.items():
            if outcome == "regressed" or known.get((commit, name), 0) >= 0.1:
                print(f"  {commit[:8]} {name}: {outcome}; timed apart: {known.get((commit, name), 'not')}")


if __name__ == "__main__":
    main(*sys.argv[1:])
