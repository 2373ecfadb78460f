"""Fetching from and pushing to the remote, in clones of any depth."""

import contextlib
import re

from perfgate.git.repository import GitError, Repository

_TIMEOUT = 300
_TRIES = 12
_DEPTHS = ("--depth=50", "--depth=500", "--unshallow")


class Remote:
    def __init__(self, repo: Repository, name: str = "origin") -> None:
        self.repo = repo
        self._name = name
        self._deepened: dict[str, int] = {}

    def refs(self, *patterns: str) -> dict[str, str]:
        lines = self.repo.run("ls-remote", self._name, *patterns, timeout=_TIMEOUT).decode().splitlines()
        return {ref: commit for commit, ref in map(str.split, lines)}

    def default_branch(self) -> str | None:
        found = re.match(
            r"ref: refs/heads/(\S+)", self.repo.ask("ls-remote", "--symref", self._name, "HEAD") or ""
        )
        return found[1] if found else None

    def tip(self, ref: str) -> str | None:
        """Fetch the commit that a ref points to, if there is such a ref."""
        # A cache's commit is gone from the remote once another writer has replaced it.
        for _ in range(_TRIES):
            commit = self.refs(ref).get(ref)
            if commit is None or self.bring([commit]):
                return commit
        raise GitError(f"{ref} could not be fetched from {self._name}")

    def bring(self, commits: list[str]) -> bool:
        """Fetch those commits that are missing. Returns whether all are there now."""
        if missing := [commit for commit in commits if not self._has(commit)]:
            with contextlib.suppress(GitError):
                self._fetch("--depth=1", missing)
        return all(map(self._has, missing))

    def merge_base(self, first: str, second: str) -> str | None:
        """Deepens a shallow clone only as far as it must."""
        if not self.bring([first, second]):
            return None
        for depth in _DEPTHS:
            if (found := self.repo.ask("merge-base", first, second)) or not self.repo.is_shallow:
                return found
            with contextlib.suppress(GitError):
                self._fetch(depth, [first, second])
        return self.repo.ask("merge-base", first, second)

    def deepen(self, commit: str, depth: int = 50) -> None:
        """Bring a commit's recent history into a shallow clone, once."""
        if self.repo.is_shallow and self._deepened.get(commit, 0) < depth:
            self._deepened[commit] = depth
            with contextlib.suppress(GitError):
                self._fetch(f"--depth={depth}", [commit])

    def push(self, commit: str, ref: str, expected: str | None) -> None:
        """Move a ref, provided that it is still where it was seen."""
        lease = f"--force-with-lease={ref}:{expected or ''}"
        self.repo.run(
            "push", "--quiet", "--no-verify", lease, self._name, f"{commit}:{ref}", timeout=_TIMEOUT
        )

    def _has(self, commit: str) -> bool:
        return bool(self.repo.lookup(f"{commit}^{{tree}}"))

    def _fetch(self, depth: str, commits: list[str]) -> None:
        # A depth would turn a full clone into a shallow one.
        options = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--no-write-fetch-head"]
        options += [depth] * self.repo.is_shallow
        self.repo.run("fetch", *options, self._name, "--end-of-options", *commits, timeout=_TIMEOUT)


def parents(repo: Repository, commit: str) -> list[str]:
    """Read from the commit itself, as a shallow clone hides them from other commands."""
    header = repo.run("cat-file", "commit", commit).partition(b"\n\n")[0]
    return [parent.decode() for parent in re.findall(rb"^parent (\w+)$", header, re.MULTILINE)]
