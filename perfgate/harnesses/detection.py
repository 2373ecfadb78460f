"""What harnesses look through when `init` asks them for their suites."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from perfgate.common.text import lies_in
from perfgate.diff.kinds import is_documentation
from perfgate.git import Repository
from perfgate.model.config import Suite

BENCHMARK_PATH = re.compile(r"(^|[/_-])((m[ai]cro)?bench|perf(ormance)?([/_.-]|$)|asv)", re.IGNORECASE)
_NOT_THE_PROJECT = re.compile(
    r"(.*/)?(vendor|third.?party|extern(al)?|node_modules|testdata|examples?|docs?)/"
)


class Detected(NamedTuple):
    name: str
    suite: Suite
    build: str = ""
    """A step that the config's `build` must have."""
    is_fallback: bool = False
    """It is proposed only where no other kind of suite is found."""


class ProjectFiles:
    """The files of the project in one folder of a tree. Paths begin at the root of the repository."""

    def __init__(self, repo: Repository, tree: str, folder: str) -> None:
        self._repo = repo
        self._tree = tree
        self.folder = folder
        self._prefix = "" if folder == "." else f"{folder}/"
        self._entries = repo.files(tree)
        self.repository_paths = self._entries.keys()
        self.paths = [path for path in self._entries if lies_in(path, folder)]

    def has(self, name: str) -> bool:
        """Whether the project's own folder holds this file."""
        return self.own_path(name) in self._entries

    def text(self, name: str) -> bytes:
        """Of a file in the project's own folder. Empty if there is none."""
        return self.read([self.own_path(name)])[self.own_path(name)] if self.has(name) else b""

    def module_of(self, path: str) -> str:
        """Its dotted name from the nearest folder that is no package. A package's ends in `__init__`."""
        folder, name = posixpath.split(posixpath.splitext(path)[0])
        while folder and f"{folder}/__init__.py" in self._entries:
            folder, package = posixpath.split(folder)
            name = f"{package}.{name}"
        return name

    @cached_property
    def modules(self) -> dict[str, str]:
        """The files by the names under which they can be imported, from the project's folder too."""
        paths = [path for path in self.paths if path.endswith((".py", ".pyx"))]
        from_the_top = {
            posixpath.splitext(path.removeprefix(self._prefix))[0].replace("/", "."): path for path in paths
        }
        found = from_the_top | {self.module_of(path): path for path in paths if not is_documentation(path)}
        return {name.removesuffix(".__init__"): path for name, path in found.items()}

    def own_path(self, name: str) -> str:
        return self._prefix + name

    def suite_sources(self, suite: Suite) -> list[str]:
        """The Python files in its paths or its command, and each conftest.py above them."""
        places = [posixpath.normpath(each) for each in (*suite.paths, *(suite.command or "").split())]
        return [
            path
            for path in self._entries
            if path.endswith(".py")
            and any(lies_in(path, place) or _is_conftest_above(path, place) for place in places)
        ]

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        ids = {path: self._entries[path].id for path in paths}
        blobs = self._repo.blobs(ids.values())
        return {path: blobs.get(blob, b"") for path, blob in ids.items()}

    def python_sources(self, also: Callable[[str], bool] = lambda path: False) -> dict[str, bytes]:
        """Those whose paths suggest benchmarks or tests."""
        modules = (path for path in self.paths if path.endswith(".py") and not is_documentation(path))
        return self.read(
            path for path in modules if BENCHMARK_PATH.search(path) or "test" in path or also(path)
        )

    def grep(self, pattern: str, *globs: str) -> list[str]:
        """The files that hold a pattern, without vendored code and examples."""
        found = self._repo.grep(self._tree, pattern, *(self._prefix + each for each in globs))
        return [path for path in found if not _NOT_THE_PROJECT.match(path.removeprefix(self._prefix))]

    def folders_with(self, manifest: str, above: Iterable[str]) -> list[str]:
        """For each of some paths, the nearest folder above it that has a manifest."""
        found = set()
        for path in above:
            folder = posixpath.dirname(path)
            while folder and posixpath.join(folder, manifest) not in self._entries:
                folder = posixpath.dirname(folder)
            found.add(folder or ".")
        return sorted(found)


def _is_conftest_above(path: str, place: str) -> bool:
    folder, name = posixpath.split(path)
    return name == "conftest.py" and lies_in(place, folder or ".")


def outermost(paths: set[str]) -> list[str]:
    """Without those that lie in another."""
    return sorted(path for path in paths if not any(lies_in(path, other) for other in paths - {path}))


def one_or_many(paths: list[str]) -> str | list[str]:
    """As a person would write `path`."""
    return paths[0] if len(paths) == 1 else paths
