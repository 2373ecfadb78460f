"""What the tests of other languages share."""

import os
import shutil
from pathlib import Path

import pytest

from perfgate.diff.diff import Diff
from perfgate.selection.impact_analysis import ImpactAnalysis
from perfgate.store.cache import Cache

GO_BUILD_CACHE = os.environ.get("GOCACHE") or os.path.expanduser("~/.cache/go-build")

TOOLS = Path(os.environ.get("PERFGATE_TEST_TOOLS") or Path.home() / ".cache/perfgate-ci")
"""Where .ci/run installs what the tests need."""
NODE_PACKAGES = TOOLS / "node_packages"
needs_node_packages = pytest.mark.skipif(
    not (shutil.which("node") and (NODE_PACKAGES / "scripts/node_modules").exists()),
    reason="Node, or the packages in tests/support/node_packages, are not installed; .ci/run installs them",
)


def linking(group, **packages):
    """A build that stands for an install. Each keyword is a package's name, with its name in the group."""
    links = (
        f"ln -s {NODE_PACKAGES / group}/node_modules/{own} node_modules/{name}"
        for name, own in packages.items()
    )
    return " && ".join(["mkdir node_modules", *links])


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"{', '.join(missing)} is not installed")


class Profiled:
    """A project as it is at HEAD, profiled once, and held against many changes."""

    def __init__(self, project, files, env=None, checking=None):
        """With a change for `checking`, its check takes the profiles, which saves a build."""
        self.project = project
        self.base = project.commit(files)
        if checking:
            self.edit(*checking)
        self.answer = project.check(env=env) if checking else project.json("profile", env=env)
        assert self.answer.code in (0, 1), self.answer
        cache = Cache(project.repo, "refs/perfgate")
        self.profiles = {
            name: snapshot.whole(name)
            for suite in {name.split("/")[0] for name in self.answer.rows}
            for snapshot in cache.snapshots(suite)
            for name in (snapshot.profiles if snapshot.commit == self.base else ())
        }
        assert self.profiles.keys() == self.answer.rows.keys()

    def edit(self, path, old, new):
        """Commit one change on top of base. Without `old`, `new` is the file's end, or a new file."""
        self.project.git("reset", "-q", "--hard", self.base)
        file = self.project.root / path
        text = file.read_text() if file.exists() else ""
        assert old in text
        self.project.commit({path: (text.replace(old, new) if old else text + new).encode()})

    def selected_by(self, *change):
        self.edit(*change)
        analysis = ImpactAnalysis(Diff(self.project.repo, self.base, self.project.git("rev-parse", "HEAD")))
        return {name for name, profile in self.profiles.items() if analysis.impacts(profile.reach)}

    def paths_after(self, *change):
        """For each benchmark, by the last part of its name: skip, screen or measure."""
        self.edit(*change)
        analysis = ImpactAnalysis(Diff(self.project.repo, self.base, self.project.git("rev-parse", "HEAD")))
        found = {name.split(" > ")[-1]: analysis.impacts(each.reach) for name, each in self.profiles.items()}
        return {
            name: "screen" if all(each.is_screenable for each in impacts) else "measure"
            for name, impacts in found.items()
            if impacts
        }

    def mistakes(self, cases):
        """The changes that select other benchmarks than they should, by the ends of their names."""
        found = {change: self.selected_by(*change) for change in cases}
        return {
            change: names
            for change, names in found.items()
            if names != {name for name in self.profiles if name.endswith(tuple(cases[change].split()))}
        }
