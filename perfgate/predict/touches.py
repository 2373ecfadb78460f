"""The safe predictor's question: where does a change meet what a benchmark touches?"""

import posixpath
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from perfgate.changes import kinds
from perfgate.changes.diff import Diff, FileChange
from perfgate.model.plan import Place
from perfgate.model.profile import Reach
from perfgate.model.text import lies_in, some

_LOADED_BY_LOCATION = (
    "__init__.py",
    "conftest.py",
    "sitecustomize.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
)


class Touch(NamedTuple):
    place: Place
    what: str
    """A predicate of the place, such as "changed, and it runs it"."""
    is_addition: bool = False
    """Only a new definition or import, which leaves what was there as it was."""
    is_certain: bool = True

    @property
    def reason(self) -> str:
        return f"{self.place} {self.what}"


class Contact:
    """One diff, ready to be held against many benchmarks."""

    def __init__(self, diff: Diff) -> None:
        self.diff = diff

    def touches(self, reach: Reach) -> list[Touch]:
        found = [
            *self._in_code(reach),
            *self._in_data(reach),
            *self._by_appearing(reach),
            *self._in_build,
        ]
        return list(dict.fromkeys(found + list(self._unseen(reach, {touch.place.path for touch in found}))))

    @cached_property
    def _in_build(self) -> list[Touch]:
        what = "and it is a build or dependency file"
        return [Touch(Place(file.path), f"{file.verb}, {what}") for file in self.diff.build_files]

    def _in_code(self, reach: Reach) -> Iterator[Touch]:
        loaded = sorted(reach.functions.keys() & self.diff.by_path.keys())
        for file in self.diff.read(self.diff.by_path[path] for path in loaded):
            if not file.in_place:
                yield Touch(Place(file.path), f"{file.verb}, and the benchmark loads it")
            elif file.code is None:
                yield Touch(Place(file.path), "changed and cannot be parsed, and the benchmark loads it")
            if file.code is None or not file.after:
                continue
            for function in file.code.functions:
                if reach.ran(file.old_path, function.name):
                    verb = "changed" if function.after else "was deleted"
                    yield Touch(file.place(function), f"{verb}, and the benchmark runs it")
            yield from _outside_functions(file, reach)

    def _in_data(self, reach: Reach) -> Iterator[Touch]:
        for path in sorted(reach.opened & self.diff.by_path.keys()):
            file = self.diff.by_path[path]
            # pytest opens pyproject.toml, where a comment is still no change.
            if not (kinds.is_build_file(path) and self.diff.read([file])[0].is_cosmetic):
                yield Touch(Place(file.path), f"{file.verb}, and the benchmark opens it")
        for file in self._links:
            used = (*reach.functions, *reach.opened, *reach.listed, *reach.probed)
            if any(lies_in(path, link) for link in file.paths for path in used):
                yield Touch(Place(file.path), f"{file.verb}, and the benchmark uses files through it")

    def _by_appearing(self, reach: Reach) -> Iterator[Touch]:
        """Files that matter by being there or not."""
        for file, path in self._appearances:
            parents = _parents(path)
            if path in reach.probed or (
                reach.probed & set(parents[:-1]) and self._is_new_folder(path, reach)
            ):
                yield Touch(Place(file.path), f"{file.verb}, and the benchmark looks for it")
            elif not reach.listed.isdisjoint(parents):
                yield Touch(Place(file.path), f"{file.verb} in a folder that the benchmark lists")
            elif file.after and path == file.path and _can_be_imported(path, reach):
                yield Touch(Place(file.path), f"{file.verb}, and can change what the benchmark imports")

    def _is_new_folder(self, path: str, reach: Reach) -> bool:
        """Whether the path may bring or take away a folder that was looked for."""
        used = (*reach.functions, *reach.opened)
        probed = reach.probed & set(_parents(path)[:-1])
        return any(not any(lies_in(each, folder) for each in used) for folder in probed)

    def _unseen(self, reach: Reach, explained: set[str]) -> Iterator[Touch]:
        """Changes that cannot be ruled out, because part of the benchmark was not traced."""
        if reach.gaps:
            why = some(sorted(reach.gaps), 2)
        elif reach.built:
            why = f"it uses {some(sorted(reach.built), 2)} from the build, whose sources are unknown"
        else:
            return
        for file in self.diff.files:
            is_docs = all(map(kinds.is_documentation, file.paths)) and reach.files_watched
            is_traced = not reach.gaps and (file.old_path in reach.functions or kinds.is_test(file.path))
            if not (
                file.path in explained or is_docs or is_traced or _is_config(file) or self._is_cosmetic(file)
            ):
                yield Touch(Place(file.path), f"{file.verb}, and may matter: {why}", is_certain=False)

    def _is_cosmetic(self, file: FileChange) -> bool:
        return self._all_read and file.is_cosmetic

    @cached_property
    def _all_read(self) -> bool:
        return bool(self.diff.read(self.diff.files))

    @cached_property
    def _links(self) -> list[FileChange]:
        return [file for file in self.diff.files if file.is_link]

    @cached_property
    def _appearances(self) -> list[tuple[FileChange, str]]:
        return [(file, path) for file in self.diff.files if not file.in_place for path in sorted(file.paths)]


def _is_config(file: FileChange) -> bool:
    return file.paths == {"perfgate.toml"}


def _outside_functions(file: FileChange, reach: Reach) -> Iterator[Touch]:
    assert file.code
    where = "outside any function body, in a file that the benchmark loads"
    added = {each.name for each in file.code.added_outside}
    removed = {each.name for each in file.code.removed_outside}
    explained = {each.name for each in file.code.functions if reach.ran(file.old_path, each.name)}
    new_classes = tuple(
        f"{each.name}." for each in file.code.added_outside if each.is_definition and each.name not in removed
    )
    for each in file.code.added_outside:
        if each.name not in explained and not each.name.startswith(new_classes):
            is_new = each.name not in removed
            what = f"{'was added' if is_new else 'changed'} {where}"
            yield Touch(Place(file.path, each.line, each.name), what, is_new and each.is_definition)
    for each in file.code.removed_outside:
        if each.name not in added | explained:
            yield Touch(Place(file.path, each.line, each.name), f"was removed {where}")


def _parents(path: str) -> list[str]:
    """The folders above a path, nearest first, down to the root's empty name."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts) - 1, -1, -1)]


def _can_be_imported(path: str, reach: Reach) -> bool:
    folder, name = posixpath.split(path)
    if name in _LOADED_BY_LOCATION and any(lies_in(loaded, folder) for loaded in reach.functions):
        return True
    if not name.endswith((".py", ".so", ".pyc")):
        return False
    parts = [*folder.split("/"), name.partition(".")[0]] if folder else [name.partition(".")[0]]
    parts = parts[:-1] if parts[-1] == "__init__" else parts
    # Any folder above a loaded file may be on the import path.
    roots = {"", "src", *(parent for loaded in reach.functions for parent in _parents(loaded))}
    packages = {posixpath.dirname(loaded) for loaded in reach.functions if loaded.endswith("/__init__.py")}
    return any(
        "/".join(parts[:split]) in roots - packages and ".".join(parts[split:]) in reach.imports
        for split in range(len(parts))
    )
