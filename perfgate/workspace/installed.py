"""The packages in an interpreter's environment: what each requires, and where its modules are."""

import os
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from perfgate.common.text import canonical
from perfgate.diff.direct_references import likely_name
from perfgate.workspace.interpreter import Interpreter, distribution_name, origin_of

_MODULE_SUFFIXES = (".py", ".so")


class Installed:
    def __init__(self, interpreter: Interpreter) -> None:
        version = ".".join(map(str, interpreter.version))
        self._python = {"python_full_version": version, "python_version": version.rpartition(".")[0]}
        self.metadata: dict[str, list[Path]] = {}
        """By name. A package may be installed in several of the interpreter's folders."""
        for folder in interpreter.metadata_folders():
            self.metadata.setdefault(distribution_name(folder.name), []).append(folder)
        self._requires: dict[str, list[Requirement]] = {}

    def needed_by(self, lines: Iterable[str], replaced: Collection[str] = ()) -> set[str]:
        """The installed packages that these requirements name or lead to.

        Those that are `replaced` by another version bring their own dependencies along.
        """
        waiting = [each for line in lines for each in self._wanted(line)]
        seen = set()
        while waiting:
            name, extra = wanted = waiting.pop()
            if wanted in seen or name not in self.metadata:
                continue
            seen.add(wanted)
            if extra or name not in replaced:
                waiting += [
                    part
                    for each in self._required(name)
                    if self._applies(each, extra)
                    for part in _parts(each)
                ]
        return {name for name, _ in seen}

    def named(self, lines: Iterable[str]) -> set[str]:
        return {name for line in lines for name, _ in self._wanted(line)}

    def with_entry_points(self, group: str) -> set[str]:
        return {
            name
            for name, folders in self.metadata.items()
            if f"[{group}]" in (PathDistribution(folders[0]).read_text("entry_points.txt") or "")
        }

    def top_level(self, name: str) -> set[str]:
        files = (path for folder in self.metadata[name] for path in _files(folder))
        return {path.split("/")[0].partition(".")[0] for path in files if path.endswith(_MODULE_SUFFIXES)}

    def places(self, name: str) -> list[str]:
        """Its modules and its metadata, as the probe hides them. Empty if that would not remove it."""
        found = []
        for folder in self.metadata[name]:
            files = _files(folder)
            modules = {str(folder.parent / path) for path in files if path.endswith(_MODULE_SUFFIXES)}
            # A .pth file acts before the probe does, and an editable install lies elsewhere.
            if not modules or any(path.endswith(".pth") for path in files):
                return []
            tops = {folder.parent / path.split("/")[0] for path in files}
            found += [str(folder), *(place for top in sorted(tops) for place in _own_places(top, modules))]
        return found

    def _wanted(self, line: str) -> list[tuple[str, str]]:
        try:
            return _parts(Requirement(line))
        except InvalidRequirement:
            name = likely_name(line)
            return [(self._names_by_origin.get(name, name), "")]

    @cached_property
    def _names_by_origin(self) -> dict[str, str]:
        origins = ((name, origin_of(folders[0]).url) for name, folders in self.metadata.items())
        return {likely_name(url): name for name, url in origins if url}

    def _required(self, name: str) -> list[Requirement]:
        if name not in self._requires:
            self._requires[name] = list(_parsed(PathDistribution(self.metadata[name][0]).requires or ()))
        return self._requires[name]

    def _applies(self, requirement: Requirement, extra: str) -> bool:
        """What a package always requires is not also counted for each of its extras."""
        if extra and "extra" not in str(requirement.marker):
            return False
        try:
            return not requirement.marker or requirement.marker.evaluate(self._python | {"extra": extra})
        except (ValueError, KeyError):
            return True


def _parsed(lines: Iterable[str]) -> Iterator[Requirement]:
    for line in lines:
        try:
            yield Requirement(line)
        except InvalidRequirement:
            continue


def _parts(requirement: Requirement) -> list[tuple[str, str]]:
    """The package itself, and each extra that is asked for."""
    return [(canonical(requirement.name), extra) for extra in ("", *requirement.extras)]


def _files(metadata: Path) -> list[str]:
    """Relative to the folder that it is installed in. Debian's packages have no RECORD."""
    distribution = PathDistribution(metadata)
    if record := distribution.read_text("RECORD"):
        paths = (line.rsplit(",", 2)[0] for line in record.splitlines())
        return [path for path in paths if not path.startswith(("..", "/"))]
    tops = (distribution.read_text("top_level.txt") or metadata.name.partition("-")[0]).split()
    found = (
        path
        for top in tops
        for pattern in (f"{top}.*", f"{top}/**/*")
        for path in metadata.parent.glob(pattern)
    )
    return [os.path.relpath(path, metadata.parent) for path in found]


def _own_places(path: Path, modules: set[str]) -> Iterator[str]:
    """The outermost modules and packages at or under a path that hold no other package's code."""
    if str(path) in modules:
        yield str(path.with_name(path.name.partition(".")[0]))
    elif path.is_dir():
        inside = {str(each) for each in path.rglob("*") if each.name.endswith(_MODULE_SUFFIXES)}
        if inside and inside <= modules:
            yield str(path)
        elif not inside.isdisjoint(modules):
            for each in sorted(path.iterdir()):
                if each.name != "__init__.py":
                    yield from _own_places(each, modules)
