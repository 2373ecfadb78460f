"""A folder of files under one git ref, changed by compare-and-swap."""

import random
import time
from collections.abc import Callable, Mapping

from perfgate.git import Entry, GitError, Repository
from perfgate.git.objects import Draft

Edits = Mapping[str, bytes | Entry | None]
"""New contents by path, or blobs that git has; None removes a file."""
_RACES = 100
_REFUSALS = 3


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


class StoreRef:
    def __init__(self, repo: Repository, prefix: str, name: str, *, is_cache: bool) -> None:
        self.repo = repo
        self.ref = f"{prefix if prefix.startswith('refs/') else 'refs/heads/' + prefix}/{name}"
        self.is_cache = is_cache
        """A cache keeps no earlier commits, and starts afresh if it is damaged."""

    def folder(self) -> Folder:
        return Folder(self.repo, self.repo.lookup(self.ref))

    @property
    def is_broken(self) -> bool:
        """The ref is there, and names nothing that can be read."""
        is_there = (self.repo.common_dir / self.ref).is_file() or self.repo.ask(
            "rev-parse", "--verify", self.ref
        )
        return bool(is_there) and not self.repo.lookup(self.ref)

    def update(self, change: Change, message: str) -> None:
        self._move(lambda old: self.commit_on(old, change, message))

    def adopt(self, commit: str) -> None:
        """Go on from another clone's commit. Unless this is a cache, the files that only it has are kept."""

        def joined(old: str | None) -> str:
            own = self._only_in(old, commit) if old and old != commit and not self.is_cache else {}
            return self.commit_on(commit, lambda _: own, "Keep this clone's files") or commit

        self._move(joined)

    def _only_in(self, commit: str, other: str) -> dict[str, Entry]:
        fields = self.repo.text("diff-tree", "-r", "-z", "--diff-filter=A", other, commit).split("\0")
        return {
            path: Entry(*about.split()[1:4:2]) for about, path in zip(fields[::2], fields[1::2], strict=False)
        }

    def _move(self, target: Callable[[str | None], str | None]) -> None:
        refusals, failure = 0, GitError(f"{self.ref} kept changing")
        for _ in range(_RACES):
            old = self.repo.lookup(self.ref)
            new = target(old)
            try:
                if new and new != old:
                    self.repo.run("update-ref", self.ref, new, old or "")
                return
            except GitError as error:
                failure = error
            self.repo.remove_stale_lock(self.ref)
            if self.repo.lookup(self.ref) != old:
                time.sleep(random.uniform(0, 0.05))
            elif (refusals := refusals + 1) == _REFUSALS:
                break
            elif self.is_cache and self.is_broken:
                (self.repo.common_dir / self.ref).unlink(missing_ok=True)
                self.repo.ask("update-ref", "-d", self.ref)
        raise failure

    def commit_on(self, old: str | None, change: Change, message: str) -> str | None:
        """A commit with the change applied to `old`, or None if there is nothing to change."""
        with self.repo.writing(durably=not self.is_cache) as draft:
            # Only a failure to read shows damage. One to write, as on a full disk, must not cost the cache.
            try:
                tree = self._edited(draft, old, change)
            except GitError:
                if not (old and self.is_cache):
                    raise
                tree = self._edited(draft, None, change)
            parent = None if self.is_cache else old
            return draft.commit(tree, message, parent, int(time.time())) if tree else None

    def _edited(self, draft: Draft, old: str | None, change: Change) -> str | None:
        entries = {
            path: Entry("100644", draft.add("blob", data)) if isinstance(data, bytes) else data
            for path, data in change(Folder(self.repo, old)).items()
        }
        return self.repo.draft_tree(draft, old, entries) if entries else None
