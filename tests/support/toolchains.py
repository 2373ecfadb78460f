"""What the tests of other languages share."""

import os
import shutil

import pytest

from perfgate.diff.diff import Diff
from perfgate.selection.impact_analysis import ImpactAnalysis
from perfgate.store.cache import Cache

GO_BUILD_CACHE = os.environ.get("GOCACHE") or os.path.expanduser("~/.cache/go-build")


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

    def mistakes(self, cases):
        """The changes that select other benchmarks than they should, by the ends of their names."""
        found = {change: self.selected_by(*change) for change in cases}
        return {
            change: names
            for change, names in found.items()
            if names != {name for name in self.profiles if name.endswith(tuple(cases[change].split()))}
        }
