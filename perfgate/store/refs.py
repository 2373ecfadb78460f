"""A folder of files under one git ref, changed by compare-and-swap."""

import random
import time
from collections.abc import Callable, Mapping

from perfgate.git import Entry, GitError, Repository

Edits = Mapping[str, bytes | Entry | None]
"""New contents by path, or blobs that git has; None removes a file."""
_ATTEMPTS = 30


class Folder:
    """The files at one commit of a ref."""

    def __init__(self, repo: Repository, commit: str | None) -> None:
        self._repo = repo
        self.commit = commit

    def entries(self) -> dict[str, Entry]:
        return self._repo.files(self.commit) if self.commit else {}

    def paths(self) -> list[str]:
        return list(self.entries())

    def read(self, paths: list[str]) -> dict[str, bytes]:
        blobs = self._repo.blobs(f"{self.commit}:{path}" for path in paths) if self.commit else {}
        return {name.partition(":")[2]: data for name, data in blobs.items()}


Change = Callable[[Folder], Edits]
"""Works out edits from a folder as it is. It is called again whenever another writer got in first."""


def copying(entries: Mapping[str, Entry]) -> Change:
    """Add those of the files that a folder lacks."""

    def change(folder: Folder) -> Edits:
        return {path: entries[path] for path in entries.keys() - folder.entries().keys()}

    return change


class StoreRef:
    def __init__(self, repo: Repository, prefix: str, name: str, *, is_cache: bool) -> None:
        self.repo = repo
        self.ref = f"{prefix if prefix.startswith('refs/') else 'refs/heads/' + prefix}/{name}"
        self.is_cache = is_cache
        """A cache keeps no past commits, and starts afresh if it is damaged."""

    def folder(self) -> Folder:
        return Folder(self.repo, self.repo.lookup(self.ref))

    def update(self, change: Change, message: str) -> None:
        self._move(lambda old: self.commit_on(old, change, message))

    def adopt(self, commit: str) -> None:
        """Go on from another clone's commit. Unless this is a cache, the files that only it has are kept."""
        if self.is_cache:
            self.repo.run("update-ref", self.ref, commit)
            return

        def joined(old: str | None) -> str:
            change = copying(Folder(self.repo, old).entries())
            return self.commit_on(commit, change, "Keep this clone's files") or commit

        self._move(joined)

    def _move(self, target: Callable[[str | None], str | None]) -> None:
        for attempt in range(_ATTEMPTS):
            old = self.repo.lookup(self.ref)
            new = target(old)
            if new is None:
                return
            try:
                self.repo.run("update-ref", self.ref, new, old or "")
                return
            except GitError as error:
                if attempt == _ATTEMPTS - 1:
                    raise
                if self.is_cache and "reference broken" in str(error):
                    (self.repo.common_dir / self.ref).unlink(missing_ok=True)
                time.sleep(random.uniform(0, 0.1))

    def commit_on(self, old: str | None, change: Change, message: str) -> str | None:
        """A commit with the change applied to `old`, or None if there is nothing to change."""
        try:
            edits = change(Folder(self.repo, old))
            entries = {
                path: Entry("100644", self.repo.write_blob(data)) if isinstance(data, bytes) else data
                for path, data in edits.items()
            }
            tree = self.repo.edit_tree(old, entries) if entries else None
        except GitError:
            if not (old and self.is_cache):
                raise
            return self.commit_on(None, change, message)
        return self.repo.commit(tree, message, None if self.is_cache else old) if tree else None
