"""Paths that the probe saw, in the repository's own names."""

import os
import re
import sys
from functools import cache, cached_property
from pathlib import Path

from perfgate.common.text import canonical, lies_in, portable
from perfgate.git.repository import SUBMODULE
from perfgate.languages.python.source import Source, analyse
from perfgate.languages.table import is_python
from perfgate.workspace.interpreter import distribution_name
from perfgate.workspace.side import Side
from perfgate.workspace.untracked_inputs import input_paths

_MOST_LINKS = 40
_LITTER = re.compile(r"(.*/)?(__pycache__|\.pytest_cache|\.hypothesis|\.git|[^/]*\.(egg|dist)-info)(/.*)?")


class Places:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._root = f"{side.root}/"
        self._tracked = side.repo.files(side.revision.tree)
        brought = [path for pattern in side.config.inputs for path in input_paths(side.repo.root, pattern)]
        self._brought = brought + [path for path, entry in self._tracked.items() if entry.mode == SUBMODULE]
        self.names = cache(self._names)
        self.source = cache(self._source)

    def is_built(self, name: str, path: str) -> bool:
        return not self._is_given(name) and self._is_product(name) and os.path.isfile(path)

    def is_left_over(self, name: str) -> bool:
        """Whether only a run of the project's code can have made a file."""
        return not (self._is_given(name) or self._is_product(name))

    def _is_given(self, name: str) -> bool:
        return name in self._tracked or any(lies_in(name, folder) for folder in self._brought)

    def _is_product(self, name: str) -> bool:
        # What the benchmark wrote itself is no product, unless it lies where an install puts things.
        return name in self._side.products or name.startswith("site-packages/")

    def distributions(self, modules: set[str]) -> set[str]:
        """The installed packages that provide these top-level modules. Without a record, their own names."""
        foreign = modules - sys.stdlib_module_names - self._side.own_modules
        return {name for module in foreign for name in self._providers.get(module, [canonical(module)])}

    @cached_property
    def _providers(self) -> dict[str, set[str]]:
        return providers(tuple(self._side.interpreter.site_folders))

    def _names(self, path: str) -> list[str]:
        """The path in the checkout as it was asked for, and behind each of its symlinks."""
        inside = [each + "/" for each in _spellings(path) if f"{each}/".startswith(self._root)]
        names = dict.fromkeys(portable(each[len(self._root) : -1]) for each in inside)
        return [
            name for name in names if not _LITTER.fullmatch(name) and "site-packages/" not in name
        ] or self._original(path)

    def _original(self, path: str) -> list[str]:
        """For a file that the build installed, the file that it is a copy of."""
        tail = path.partition("/site-packages/")[2]
        if (
            not path.startswith(f"{self._side.home}/")
            or re.split("[/.]", tail)[0] not in self._side.own_modules
        ):
            return []
        for name in self._tracked:
            if f"/{name}".endswith(f"/{tail}") and _read(path) == _read(self._root + name):
                return [name]
        return [] if _LITTER.fullmatch(tail) else [f"site-packages/{tail}"]

    def _source(self, path: str) -> Source | None:
        text = _read(path) if is_python(path) else None
        return None if text is None else analyse(text, self._side.interpreter.if_newer)


def _spellings(path: str) -> list[str]:
    """A path, and what it becomes as its symlinks are followed one by one. The real one comes last."""
    real, found = os.path.realpath(path), [path]
    while found[-1] != real and len(found) <= _MOST_LINKS:
        start = Path(found[-1])
        link = next((each for each in (*reversed(start.parents), start) if each.is_symlink()), None)
        if not link:
            break
        found.append(str(link.parent / os.readlink(link) / start.relative_to(link)))
    return [path, *map(os.path.normpath, found[1:]), real]


@cache
def providers(folders: tuple[str, ...]) -> dict[str, set[str]]:
    """By top-level module, the packages in these folders that hold it."""
    found: dict[str, set[str]] = {}
    for about in (each for folder in folders for each in Path(folder).glob("*.*-info")):
        listing = (_read(f"{about}/RECORD") or b"") + b"\n" + (_read(f"{about}/top_level.txt") or b"")
        for module in set(re.findall(rb"^\w+", listing, re.MULTILINE)):
            found.setdefault(module.decode(), set()).add(distribution_name(about.name))
    return found


def _read(path: str) -> bytes | None:
    try:
        return Path(path).read_bytes()
    except OSError:
        return None
