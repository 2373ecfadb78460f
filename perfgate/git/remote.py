"""Fetching from and pushing to the remote, in clones of any depth."""

import re

from perfgate.git.process import GitError
from perfgate.git.repository import FETCH, NETWORK_TIMEOUT, Repository

_TRIES = 12
_DEPTHS = ("--depth=50", "--depth=500", "--unshallow")


class Remote:
    def __init__(self, repo: Repository, name: str = "origin") -> None:
        self.repo = repo
        self._name = name
        self._deepened: dict[str, int] = {}
        self.last_error = ""
        """Why the last fetch failed."""

    def refs(self, *patterns: str) -> dict[str, str]:
        lines = (
            self.repo.run("ls-remote", self._name, *patterns, timeout=NETWORK_TIMEOUT).decode().splitlines()
        )
        return {ref: commit for commit, ref in map(str.split, lines)}

    def default_branch(self) -> str | None:
        found = re.match(
            r"ref: refs/heads/(\S+)", self.repo.ask("ls-remote", "--symref", self._name, "HEAD") or ""
        )
        return found[1] if found else None

    def tip(self, ref: str) -> str | None:
        """Fetch the commit that a ref points to, if there is such a ref."""
        # A cache's commit is gone from the remote once another writer has replaced it.
        tried: list[str] = []
        while len(tried) < _TRIES:
            commit = self.refs(ref).get(ref)
            if commit is None or self.bring([commit]):
                return commit
            if commit in tried:
                break
            tried.append(commit)
        raise GitError(f"{ref} could not be fetched from {self._name}. {self.last_error}")

    def bring(self, commits: list[str]) -> bool:
        """Fetch those commits that are missing. Returns whether all are there now."""
        if missing := [commit for commit in commits if not self._has(commit)]:
            self._fetch("--depth=1", missing)
        return all(map(self._has, missing))

    def merge_base(self, first: str, second: str) -> str | None:
        """Deepens a shallow clone only as far as it must."""
        if not self.bring([first, second]):
            return None
        for depth in _DEPTHS:
            if (found := self.repo.ask("merge-base", first, second)) or not self.repo.is_shallow:
                return found
            self._fetch(depth, [first, second])
        return self.repo.ask("merge-base", first, second)

    def deepen(self, commit: str, depth: int = 50) -> None:
        """Bring a commit's recent history into a shallow clone, once."""
        if self.repo.is_shallow and self._deepened.get(commit, 0) < depth:
            self._deepened[commit] = depth
            self._fetch(f"--depth={depth}", [commit])

    def push(self, commit: str, ref: str, expected: str | None) -> None:
        """Move a ref, provided that it is still where it was seen."""
        lease = f"--force-with-lease={ref}:{expected or ''}"
        self.repo.run("push", "--quiet", lease, self._name, f"{commit}:{ref}", timeout=NETWORK_TIMEOUT)

    def _has(self, commit: str) -> bool:
        return bool(self.repo.lookup(f"{commit}^{{tree}}"))

    def _fetch(self, depth: str, commits: list[str]) -> None:
        # A depth would turn a full clone into a shallow one.
        options = [depth] if self.repo.is_shallow else []
        try:
            self.repo.run(*FETCH, *options, self._name, "--end-of-options", *commits, timeout=NETWORK_TIMEOUT)
        except GitError as error:
            self.last_error = str(error)


def parents(repo: Repository, commit: str) -> list[str]:
    found = repo.commit_at(commit)
    if not found:
        raise GitError(f"This clone lacks the commit {commit}. Fetch it.")
    return found.parents
