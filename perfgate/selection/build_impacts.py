"""Where a change to build files or pins meets a benchmark."""

from collections.abc import Iterator
from functools import cached_property

from perfgate.common.text import canonical, some
from perfgate.diff import kinds
from perfgate.diff.diff import Diff, FileChange
from perfgate.model.plan import Place
from perfgate.selection.dependencies import Dependencies, Packages
from perfgate.selection.impact import Impact


class BuildChanges:
    """The build files that a diff changes, parsed once for all benchmarks."""

    def __init__(self, diff: Diff) -> None:
        self._diff = diff

    def impacts(self, used: Dependencies) -> Iterator[Impact]:
        for file, pins in self._changes:
            if pins is None or (pins and used.gaps.has_unknown_code):
                yield Impact(Place(file.path), f"{file.verb}, and it is a build or dependency file")
            elif names := _used_pins(pins, used.packages):
                yield Impact(Place(file.path), f"changed the dependency on {some(names)}")

    def judges_opening(self, path: str, used: Dependencies) -> bool:
        """Whether `impacts` accounts for the benchmark's opening this file, which is then no data file."""
        return path.endswith("pyproject.toml") and kinds.is_build_file(path)

    @cached_property
    def _changes(self) -> list[tuple[FileChange, dict[str, bool] | None]]:
        """Each changed build file, with the pins that differ if nothing else in it does."""
        if not self._diff.build_files:
            return []
        from perfgate.diff import requirements

        changes = ((file, requirements.dependency_change(file)) for file in self._diff.build_files)
        return [
            (file, change.differing if change and requirements.changes_only_pins(file, change) else None)
            for file, change in changes
        ]


def _used_pins(pins: dict[str, bool], packages: Packages) -> list[str]:
    """Those that the benchmark may use. Each pin says whether its package is needed at run time."""
    loaded = packages.distributions | {canonical(name) for name in packages.missing}
    # A run-time dependency is cleared only by having seen it loaded and left unused.
    unused = set() if packages.distributions else {canonical(name) for name in packages.imports} - loaded
    return [name for name, is_needed in pins.items() if name in loaded or (is_needed and name not in unused)]
