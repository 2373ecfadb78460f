"""Textualize/rich's 400 first-parent commits that end at 42899d8a, with its asv suite as of the last."""

import shutil
from itertools import pairwise
from pathlib import Path

from tools import git

END, COMMITS = "42899d8a", 400


def prepare(clone, folder, python):
    """A fresh clone, the suite outside it, and a config for that suite."""
    root, suite, config = (Path(folder, name) for name in ("rich", "suite/benchmarks", "perfgate.toml"))
    git(folder, "clone", "-q", "--no-checkout", Path(clone).resolve(), root)
    git(root, "checkout", "-q", END)
    shutil.copytree(root / "benchmarks", suite, ignore=shutil.ignore_patterns("results"))
    config.write_text(f'python = "{python}"\n[benchmarks.asv]\nharness = "asv"\npath = "{suite}"\n')
    return root, suite, config


def steps(root):
    """Each commit with its parent, oldest first."""
    commits = git(root, "rev-list", "--first-parent", "--reverse", f"-{COMMITS + 1}", END).split()
    return list(pairwise(commits))
