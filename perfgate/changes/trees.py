"""Single files of a tree, found without listing the rest."""

from collections.abc import Collection

from perfgate.changes.python.source import Source, analyse
from perfgate.git import Repository


class Tree:
    def __init__(self, repo: Repository, tree: str) -> None:
        self._repo = repo
        self._tree = tree
        self._texts: dict[str, bytes | None] = {}

    def existing(self, paths: Collection[str]) -> list[str]:
        names = {f"{self._tree}:{p}": p for p in paths if p not in self._texts and not p.startswith("../")}
        found = self._repo.blobs(names)
        self._texts |= {path: found.get(name) for name, path in names.items()}
        return [path for path in paths if self._texts.get(path) is not None]

    def source(self, path: str) -> Source | None:
        """Of a Python file that `existing` has found. None if it is too large or does not parse."""
        return analyse(self._texts[path] or b"")
