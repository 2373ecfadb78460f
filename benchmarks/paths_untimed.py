"""Counts the benchmarks that each of a clone's last commits skips, screens and measures, but times none.

Usage: python benchmarks/paths_untimed.py CLONE END COMMITS CONFIG [KEYWORD...]

Both sides are built, traced and tried as in a check. A benchmark counts as screened if its traces show the
same work, so the few that a screen's timing would then pass on to the full test count as screened too.
"""

import contextlib
import io
import json
import os
import sys
from collections import Counter
from itertools import pairwise
from unittest import mock

from tools import git

from perfgate.cli import perfgate
from perfgate.sampling.scheduler import Scheduler


def paths_taken(*arguments):
    screened = set()

    def note_screens(scheduler, experiments):
        screened.update(each.name for each in experiments if each.screening == "open")

    output = io.TextIOWrapper(io.BytesIO())
    with mock.patch.object(Scheduler, "run", note_screens), contextlib.redirect_stdout(output):
        perfgate.main(["check", "--json", *arguments], standalone_mode=False)
    output.flush()
    rows = json.loads(output.buffer.getvalue())["benchmarks"]
    others = {"skipped": "skipped", "inconclusive": "measured"}
    found = Counter(
        "screened" if row["name"] in screened else others.get(row["outcome"], row["outcome"]) for row in rows
    )
    return found, next(
        (row["reasons"][:1] + row["notes"][-1:] for row in rows if row["outcome"] != "skipped"), []
    )


def main(clone, end, count, config, *keywords):
    options = ["--config", os.path.abspath(config), *(f"-k{each}" for each in keywords)]
    os.chdir(clone)
    total = Counter()
    for base, head in pairwise(
        git(".", "rev-list", "--first-parent", "--reverse", f"-{int(count) + 1}", end).split()
    ):
        found, why = paths_taken("--base", base, "--head", head, *options)
        total += found
        print(head[:8], dict(found), *why, flush=True)
    print(
        f"{total.total()} rows:",
        ", ".join(f"{n / total.total():.1%} {path}" for path, n in total.most_common()),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
