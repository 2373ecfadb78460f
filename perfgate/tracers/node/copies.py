"""The repository's own packages, where a package manager has copied them into node_modules."""

import contextlib
import filecmp
import json
import posixpath
import re
from functools import cached_property

from perfgate.tracers.coverage import Sources

_IN_A_PACKAGE = re.compile(r"((?:.*/)?node_modules/(?:@[^/]+/)?[^/]+)/(.+)")


class Copies:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._names: dict[str, str] = {}

    def original(self, path: str) -> str | None:
        """The file of the checkout that a path stands for. None for an installed package's."""
        inside = _IN_A_PACKAGE.fullmatch(path)
        if not inside or path in self._sources.tracked:
            return path
        root = self._sources.side.root
        for folder in self._folders.get(self._package_name(inside[1]), ()):
            candidate = posixpath.join(folder, inside[2])
            # A project may also install one of its own releases, to compare with.
            if (root / candidate).is_file() and filecmp.cmp(root / candidate, root / path, shallow=False):
                return candidate
        return None

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder, name in map(posixpath.split, self._sources.tracked):
            if name == "package.json":
                found.setdefault(self._package_name(folder), []).append(folder)
        return found

    def _package_name(self, folder: str) -> str:
        if folder not in self._names:
            self._names[folder] = ""
            with contextlib.suppress(ValueError, LookupError, TypeError):
                manifest = self._sources.read(posixpath.join(folder, "package.json"))
                self._names[folder] = str(json.loads(manifest or b"")["name"])
        return self._names[folder]
