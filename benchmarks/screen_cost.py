"""What a screen and a profile cost, on rich beside an earlier perfgate, and on sympy beside its import.

Usage: python benchmarks/screen_cost.py rich CLONE PYTHON EARLIER_PERFGATE
       python benchmarks/screen_cost.py sympy CLONE PYTHON REVISION...

PYTHON must have the project's dependencies.
"""

import json
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import rich_history
from rich_suite import commit_edit
from tools import PERFGATE, check, forget_profiles, git, timed

REPEATS = 3
SYMPY_SUITE = """
import sympy

x, y = sympy.symbols("x y")


def time_expand():
    sympy.core.cache.clear_cache()
    sympy.expand((x + y + 1) ** 9)
"""


def show(seconds, label, beside):
    median, times = statistics.median(seconds[label]), seconds[label]
    ratio = median / statistics.median(seconds[beside])
    print(f"{label}: {median:.2f} s ({min(times):.2f} to {max(times):.2f}), {ratio:.2f} of {beside}")


def rich(clone, python, earlier):
    seconds = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        root, _, config = rich_history.prepare(clone, folder, python)
        base = git(root, "rev-parse", "HEAD")
        head = commit_edit(
            root, "rich/console.py", "class Console:", "class Unused:\n    pass\nclass Console:"
        )
        sides = ["--base", base, "--head", head, "--config", config]
        for _ in range(REPEATS):
            for perfgate, age, stage, options in (
                (earlier, "earlier", "measuring", ["--all"]),
                (PERFGATE, "now", "screening", []),
            ):
                forget_profiles(root)
                profile = timed([perfgate, "profile", base, "--config", config], root)
                seconds[f"profiling, {age}"].append(profile.seconds)
                done = timed([perfgate, "check", *options, *sides, "--json"], root, codes=(0, 1))
                seconds[stage].append(done.seconds)
                rows = json.loads(done.output)["benchmarks"]
                print(stage, dict(Counter((row["outcome"], row.get("screened", False)) for row in rows)))
    show(seconds, "profiling, now", "profiling, earlier")
    show(seconds, "screening", "measuring")


def sympy(clone, python, *revisions):
    for revision in revisions:
        seconds = defaultdict(list)
        with tempfile.TemporaryDirectory() as folder:
            root, suite, config = (Path(folder, name) for name in ("sympy", "suite", "perfgate.toml"))
            git(folder, "clone", "-q", "--shared", "--no-checkout", Path(clone).resolve(), root)
            git(root, "checkout", "-q", revision)
            suite.mkdir()
            (suite / "algebra.py").write_text(SYMPY_SUITE)
            config.write_text(f'python = "{python}"\n[benchmarks.s]\nharness = "asv"\npath = "{suite}"\n')
            base = git(root, "rev-parse", "HEAD")
            head = commit_edit(
                root, "sympy/core/function.py", "hints['multinomial'] =", "_ = hints['multinomial'] ="
            )
            importing = [python, "-W", "ignore", "-c", "import sympy"]
            timed(importing, root)
            for _ in range(REPEATS):
                forget_profiles(root)
                seconds["the import"] += [timed(importing, root).seconds for _ in range(3)]
                took, verdict = check(root, base, head, "--config", config)
                seconds["the first check"].append(took)
                [row] = verdict["benchmarks"]
                print(revision, row["outcome"], f"a call takes {row['metrics']['time']['base']:.3f} s")
        show(seconds, "the first check", "the import")


if __name__ == "__main__":
    {"rich": rich, "sympy": sympy}[sys.argv[1]](*sys.argv[2:])
