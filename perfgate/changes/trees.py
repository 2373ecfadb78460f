"""Single files of a tree, found without listing the rest."""

from collections.abc import Collection

from perfgate.changes.limits import MOST_USED, tokens_in
from perfgate.changes.python.source import Source, analyse
from perfgate.git import Repository


class Tree:
    def __init__(self, repo: Repository, tree: str) -> None:
        self._repo = repo
        self._tree = tree
        self._texts: dict[str, bytes | None] = {}
        self._sources: dict[str, Source | None] = {}
        self._room = MOST_USED

    def existing(self, paths: Collection[str]) -> list[str]:
        names = {f"{self._tree}:{p}": p for p in paths if p not in self._texts and not p.startswith("../")}
        found = self._repo.blobs(names)
        self._texts |= {path: found.get(name) for name, path in names.items()}
        return [path for path in paths if self._texts.get(path) is not None]

    def source(self, path: str) -> Source | None:
        """Of a Python file that `existing` has found. None past a limit, or if it does not parse."""
        if path not in self._sources:
            text = self._texts[path] or b""
            self._room -= tokens_in(text)
            self._sources[path] = analyse(text) if self._room >= 0 else None
        return self._sources[path]
