"""Files that matter to a benchmark by being there or not."""

import posixpath
from collections.abc import Iterator
from functools import cache

from perfgate.common.text import lies_in
from perfgate.diff.diff import Diff
from perfgate.languages.table import is_javascript
from perfgate.model.plan import Place
from perfgate.model.profile import INSTALLED_METADATA
from perfgate.selection.dependencies import Files
from perfgate.selection.impact import Impact

_LOADED_BY_LOCATION = (
    *("__init__.py", "conftest.py", "sitecustomize.py"),
    *("pytest.ini", ".pytest.ini", "pytest.toml"),
)


class Appearances:
    """The paths that a diff adds or removes, indexed by what a benchmark may ask for."""

    def __init__(self, diff: Diff) -> None:
        self.paths = {path: file for file in diff.files if not file.in_place for path in sorted(file.paths)}
        self.added = [path for path, file in self.paths.items() if file.after and path == file.path]
        self._order = {path: index for index, path in enumerate(self.paths)}
        self._under: dict[str, list[str]] = {}
        for path in self.paths:
            for folder in _parents(path):
                self._under.setdefault(folder, []).append(path)
                if folder.endswith((".dist-info", ".egg-info")):
                    searched = posixpath.join(posixpath.dirname(folder), INSTALLED_METADATA)
                    self._under.setdefault(searched, []).append(path)
        self._modules: dict[str, list[tuple[str, str]]] = {}
        """By module name: a folder that may be on the import path, and the file that it would then supply."""
        self._located: dict[str, list[str]] = {}
        self._scripts: dict[str, list[str]] = {}
        """JavaScript and TypeScript files, by the path without a suffix under which they can be imported."""
        for path in self.added:
            self._index(path)

    def impacts(self, files: Files) -> Iterator[Impact]:
        if not self.paths:
            return
        used = (*files.loaded, *files.opened)
        # A folder that holds a file in use neither comes nor goes.
        sought = [
            folder
            for folder in files.probed & self._under.keys()
            if folder and not any(lies_in(each, folder) for each in used)
        ]
        why = dict.fromkeys(self._importable(files), ", and can change what the benchmark imports")
        for folder in files.listed & self._under.keys():
            why |= dict.fromkeys(self._under[folder], " in a folder that the benchmark lists")
        for paths in (files.probed & self.paths.keys(), *(self._under[folder] for folder in sought)):
            why |= dict.fromkeys(paths, ", and the benchmark looks for it")
        for path in sorted(why, key=self._order.__getitem__):
            yield Impact(Place(self.paths[path].path), self.paths[path].verb + why[path])

    def _index(self, path: str) -> None:
        folder, name = posixpath.split(path)
        if name in _LOADED_BY_LOCATION:
            self._located.setdefault(folder, []).append(path)
        if is_javascript(name):
            self._scripts.setdefault(posixpath.splitext(path)[0], []).append(path)
        if name.endswith((".py", ".so", ".pyc")):
            parts = [*path.split("/")[:-1], name.partition(".")[0]]
            parts = parts[:-1] if parts[-1] == "__init__" else parts
            for split in range(len(parts)):
                self._modules.setdefault(".".join(parts[split:]), []).append(("/".join(parts[:split]), path))

    def _importable(self, files: Files) -> Iterator[str]:
        above = {folder for loaded in files.loaded for folder in _parents(loaded)}
        for folder in above & self._located.keys():
            yield from self._located[folder]
        for loaded in filter(is_javascript, files.loaded if self._scripts else ()):
            stem = posixpath.splitext(loaded)[0]
            for each in (stem, stem.removesuffix("/index")):
                yield from self._scripts.get(each, ())
        # Any folder above a loaded file may be on the import path.
        packages = {posixpath.dirname(each) for each in files.loaded if each.endswith("/__init__.py")}
        roots = {"", "src", *above} - packages
        for module in files.imports & self._modules.keys():
            yield from (path for root, path in self._modules[module] if root in roots)


@cache
def _parents(path: str) -> list[str]:
    """The folders above a path, the root's empty name among them."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts))]
