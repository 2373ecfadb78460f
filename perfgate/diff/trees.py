"""Single files of a tree, found without listing the rest."""

from collections.abc import Collection
from functools import cache

from perfgate.common.documents import digest
from perfgate.git import Repository
from perfgate.languages.limits import MOST_USED, tokens_in
from perfgate.languages.python.source import Source, analyse


class Tree:
    def __init__(self, repo: Repository, tree: str) -> None:
        self._repo = repo
        self.id = tree
        self._texts: dict[str, bytes | None] = {}
        self._sources: dict[str, Source | None] = {}
        self._allowance = MOST_USED
        self._digest = cache(lambda path: digest(self._texts[path]))
        self.asked: dict[str, bool] = {}
        """The paths asked about since this was last cleared, and whether their contents were."""

    @property
    def is_exhausted(self) -> bool:
        return self._allowance < 0

    def existing(self, paths: Collection[str]) -> list[str]:
        names = {f"{self.id}:{p}": p for p in paths if p not in self._texts and not p.startswith("../")}
        self.asked |= {path: False for path in paths if path not in self.asked}
        found = self._repo.blobs(names)
        self._texts |= {path: found.get(name) for name, path in names.items()}
        return [path for path in paths if self._texts.get(path) is not None]

    def state(self, asked: dict[str, bool]) -> str:
        """A digest of which of these paths exist, and of the contents of those that were read."""
        found = self.existing(asked)
        return digest([(path, asked[path] and self._digest(path)) for path in found])

    def source(self, path: str) -> Source | None:
        """Of a Python file that `existing` has found. None past a limit, or if it does not parse."""
        self.asked[path] = True
        if path not in self._sources:
            text = self._texts[path] or b""
            self._allowance -= tokens_in(text)
            self._sources[path] = None if self.is_exhausted else analyse(text)
        return self._sources[path]
