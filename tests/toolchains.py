"""What the tests of other languages share."""

import shutil

import pytest

from perfgate.changes.diff import Diff
from perfgate.model.profile import Snapshot
from perfgate.predict.touches import Contact
from perfgate.store.cache import Cache


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"{', '.join(missing)} is not installed")


class Profiled:
    """A project as it is at HEAD, profiled once, and held against many changes."""

    def __init__(self, project, files, env=None):
        self.project, self.files = project, files
        self.base = project.commit(files)
        self.answer = project.json("profile", env=env)
        assert self.answer.code == 0, self.answer
        cache, suites = (
            Cache(project.repo, "refs/perfgate"),
            {name.split("/")[0] for name in self.answer.rows},
        )
        snapshots: list[Snapshot] = [cache.snapshots(suite)[0] for suite in suites]
        self.profiles = {name: each.whole(name) for each in snapshots for name in each.profiles}

    def edit(self, path, old, new):
        """Commit one change on top of base. Without `old`, `new` is the file's end, or a new file."""
        self.project.git("reset", "-q", "--hard", self.base)
        file = self.project.root / path
        text = file.read_text() if file.exists() else ""
        assert old in text
        self.project.commit({path: (text.replace(old, new) if old else text + new).encode()})

    def selected_by(self, *change):
        self.edit(*change)
        contact = Contact(Diff(self.project.repo, self.base, self.project.git("rev-parse", "HEAD")))
        return {name for name, profile in self.profiles.items() if contact.touches(profile.reach)}

    def mistakes(self, cases):
        """The changes that select other benchmarks than they should, by the ends of their names."""
        found = {change: self.selected_by(*change) for change in cases}
        return {
            change: names
            for change, names in found.items()
            if names != {name for name in self.profiles if name.endswith(tuple(cases[change].split()))}
        }
