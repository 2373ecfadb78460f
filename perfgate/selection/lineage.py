"""The commit from which a benchmark's change accumulates."""

from collections.abc import Iterable
from functools import cache, cached_property

from perfgate.common.text import is_hash
from perfgate.git import Repository
from perfgate.git.remote import Remote
from perfgate.model.plan import Revision, Since

_SEARCHED_FOR_TREE = 500


class Lineage:
    def __init__(self, repo: Repository, base: Revision, head: Revision, remote: Remote | None) -> None:
        self._repo = repo
        self._base = base
        self._head = head
        self._remote = remote
        self._locate = cache(self._find)
        self._to_base = {base.commit: 0}
        """The commits found so far in base's history, each with its distance."""

    def nearest(self, candidates: Iterable[tuple[str, str]]) -> Since | None:
        """Of some commits with their trees, newest first, the one nearest to base in base's own history.

        One that is not in it belongs to another branch, or was rebased away.
        """
        found = [since for commit, tree in candidates if (since := self._locate(commit, tree))]
        return min(
            found, key=lambda since: float("inf") if since.commits is None else since.commits, default=None
        )

    def _find(self, commit: str, tree: str) -> Since | None:
        repo, base = self._repo, self._base.commit
        if not is_hash(commit):
            return None
        if self._remote:
            self._remote.deepen(self._head.commit)
        found = commit if self._distance(commit) is not None else self._commits_by_tree.get(tree)
        if found and self._has_tree(found, tree):
            distance = self._distance(found)
            if distance is None or self._ahead is None:
                distance = repo.distance(found, self._head.commit)
            else:
                distance += self._ahead
            if distance and self._head.uncommitted:
                distance -= 1
            return Since(found, distance, tree)
        # It may lie beyond a shallow clone's horizon: only the default branch writes to the shared store.
        if self._remote and repo.is_shallow and self._remote.bring([commit]):
            is_beyond = self._has_tree(commit, tree) and not repo.ask("merge-base", commit, base)
            return Since(commit, None, tree) if is_beyond else None
        return None

    def _has_tree(self, commit: str, tree: str) -> bool:
        """A damaged cache could name another tree, and so hide what has accumulated."""
        found = self._repo.commit_at(commit)
        return found is not None and found.tree == tree

    def _distance(self, commit: str) -> int | None:
        """To base. Measured commits lie close together, so the long way is walked only once."""
        if commit not in self._to_base:
            for known in dict.fromkeys([next(reversed(self._to_base)), self._base.commit]):
                if (step := self._repo.distance(commit, known)) is not None:
                    self._to_base[commit] = step + self._to_base[known]
                    break
        return self._to_base.get(commit)

    @cached_property
    def _ahead(self) -> int | None:
        return self._repo.distance(self._base.commit, self._head.commit)

    @cached_property
    def _commits_by_tree(self) -> dict[str, str]:
        """A squash or a rebase makes a new commit, which often has the tree that was measured."""
        log = self._repo.text(
            "log", f"-{_SEARCHED_FOR_TREE}", "--no-show-signature", "--format=%T %H", self._base.commit, "--"
        )
        return dict(line.split() for line in reversed(log.splitlines()))
