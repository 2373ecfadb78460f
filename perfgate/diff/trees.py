"""Single files of a tree, searched without reading the rest."""

import re
from collections.abc import Set

from perfgate.git import Repository

_LARGEST_SEARCHED = 16 << 20


def count_word(word: str, text: bytes) -> int:
    """How often a name stands alone in a text."""
    name = re.escape(word.encode())
    # A pattern that starts with plain text is many times faster to search for.
    return len(re.findall(rb"%s\b(?<!\w%s)" % (name, name), text))


class Tree:
    def __init__(self, repo: Repository, tree: str) -> None:
        self._repo = repo
        self.id = tree
        self._texts: dict[str, bytes | None] = {}
        """Empty for a path that is not in the tree, and None for a file too large to search."""
        self._searched: dict[str, tuple[set[str], set[str]]] = {}
        """By word, the paths that were searched and those that hold it."""

    def holding(self, word: str, sources: Set[str], data: Set[str]) -> set[str]:
        """Those of these files that hold a word, or are too large to tell."""
        searched, found = self._searched.setdefault(word, (set(), set()))
        if unsearched := (sources | data) - searched:
            self._read(unsearched - self._texts.keys(), data)
            searched |= unsearched
            found |= {
                path for path in unsearched if (text := self._texts[path]) is None or count_word(word, text)
            }
        return {path for path in found if path in sources or path in data}

    def _read(self, paths: Set[str], data: Set[str]) -> None:
        # Data can have any size, while a source file is no larger than what the benchmark's Python compiled.
        if unsized := paths & data:
            tracked = self._repo.files(self.id)
            ids = {path: tracked[path].id for path in unsized & tracked.keys()}
            sizes = self._repo.sizes(ids.values())
            self._texts |= {path: None for path in ids if sizes.get(ids[path], 0) > _LARGEST_SEARCHED}
        names = {f"{self.id}:{path}": path for path in paths - self._texts.keys()}
        blobs = self._repo.blobs(names)
        self._texts |= {path: blobs.get(name, b"") for name, path in names.items()}
