"""Where a change to build files, pins or pytest's settings meets a benchmark.

A file's name only says which rules apply. Whether it matters follows from what the build and the benchmark
were seen to read, and from what perfgate itself reads to set up a side.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from perfgate.common.text import canonical, lies_in, some
from perfgate.diff import kinds, package_json
from perfgate.diff.diff import Diff, FileChange
from perfgate.languages.table import is_python
from perfgate.model.plan import Place
from perfgate.model.profile import ANY
from perfgate.selection.dependencies import Dependencies
from perfgate.selection.impact import Impact

if TYPE_CHECKING:
    from perfgate.selection.build_file import BuildFile

_MAY_LOOK_FOR_IT = "the benchmark's build may look for it"


class BuildChanges:
    """The build files that a diff changes, parsed once for all benchmarks."""

    def __init__(self, diff: Diff) -> None:
        self._diff = diff
        self._changes_pytest: dict[FileChange, bool] = {}

    def impacts(self, used: Dependencies) -> Iterator[Impact]:
        is_screenable = not (used.gaps.reason or used.definitions.compiled or used.definitions.covered)
        for changed in self._build_files:
            file = changed.file
            if changed.changes_only_scripts and used.definitions.compiled:
                if not _is_build_known(used) or file.path in used.build.read | used.files.opened:
                    what = "changed in its scripts, which the benchmark or its build may run"
                    yield Impact(Place(file.path), what, is_screenable=not used.gaps.reason)
            elif why := _why_environment_differs(changed, used):
                # A screen could clear it, though neither side has the environment that it asks for.
                yield Impact(Place(file.path), f"{file.verb}, and {why}")
            elif why := _why_build_differs(changed, used):
                # If the build does use a file that came or went, head's trace shows other work.
                may_screen = is_screenable or (why == _MAY_LOOK_FOR_IT and not used.gaps.reason)
                yield Impact(Place(file.path), f"{file.verb}, and {why}", is_screenable=may_screen)
            elif names := _used_pins(changed, used):
                what = f"changed the dependency on {some(names)}"
                yield Impact(Place(file.path), what, is_screenable=is_screenable)
        for file in self._diff.among(used.build.pytest_settings):
            if self._differs_for_pytest(file):
                what = (
                    f"{file.verb} in what pytest reads"
                    if file.in_place
                    else f"{file.verb}, and pytest reads it"
                )
                yield Impact(Place(file.path), what, is_screenable=is_screenable)

    def judges_opening(self, path: str, used: Dependencies) -> bool:
        """Whether `impacts` accounts for the benchmark's opening this file, which is then no data file."""
        if package_json.is_known(path) and "javascript" in used.definitions.compiled:
            # Node opens it to find modules. One that only describes its package anew is no build file.
            return self._diff.by_path[path] not in self._diff.build_files
        # An older profile does not say whether it was pytest that opened it.
        return not used.build.state and path.endswith("pyproject.toml") and kinds.is_build_file(path)

    def rules_out(self, file: FileChange, used: Dependencies) -> bool:
        """Whether the products of the build are known not to depend on a file, beyond what `impacts` says."""
        if not _is_build_known(used) or used.gaps.unwatched:
            return False
        if all(map(kinds.is_build_file, file.paths)):
            return True
        # A compiler's cache may know a source by git's hash of it, and never open it.
        is_compiled = file.is_source and not is_python(file.path)
        return file.in_place and not (file.is_link or is_compiled or file.path in used.build.read)

    @cached_property
    def _build_files(self) -> list["BuildFile"]:
        if not self._diff.build_files:
            return []
        from perfgate.selection.build_file import BuildFile

        return list(map(BuildFile, self._diff.build_files))

    def _differs_for_pytest(self, file: FileChange) -> bool:
        from perfgate.diff import settings

        if file not in self._changes_pytest:
            self._diff.read_plain([file])
            self._changes_pytest[file] = settings.differs(file, settings.for_pytest)
        return self._changes_pytest[file]


def _is_build_known(used: Dependencies) -> bool:
    """Untraced code may be a build of its own, as `make run` is."""
    return bool(used.build.state) and not (used.gaps.untraced or used.gaps.partial)


def _why_environment_differs(changed: "BuildFile", used: Dependencies) -> str:
    """For files that say what is installed, in a way that perfgate cannot reproduce for each side."""
    path = changed.file.path
    if not _is_build_known(used):
        return "it is a build or dependency file" if changed.dependencies is None else ""
    if _is_foreign(path, used):
        return ""
    language = kinds.toolchain_of(path)
    if language == ANY or (language in used.definitions.compiled and _is_own(path, used)):
        return "it describes the environment that the benchmark runs in"
    if changed.dependencies is None and _runs_python(used):
        return "perfgate cannot tell what it installs"
    return ""


def _why_build_differs(changed: "BuildFile", used: Dependencies) -> str:
    file = changed.file
    if not _is_build_known(used):
        is_harmless = changed.changes_only_pins and not changed.changes_pytest
        if is_harmless and not (changed.pins and used.gaps.has_unknown_code):
            return ""
        return "it is a build or dependency file"
    if not file.paths.isdisjoint(used.build.read):
        # A build reads a manifest for its own sake, and a mere list of pins only to use them.
        uses_pins = _uses_products(used) and not kinds.is_manifest(file.path)
        if not changed.changes_only_pins or (changed.pins and uses_pins):
            return "the benchmark's build reads it"
    if used.build.state == "watched" and not file.in_place:
        return _MAY_LOOK_FOR_IT
    if changed.changes_checkout and _is_own(file.path, used):
        return "it can change what the files hold when they are checked out"
    if changed.changes_layout and _is_own(file.path, used):
        return "it changes how the project is built, or where it is imported from"
    is_redirected = changed.dependencies and changed.dependencies.is_redirected
    if (
        is_redirected
        and (used.packages.distributions or used.packages.missing)
        and not _is_foreign(file.path, used)
    ):
        return "packages may now come from elsewhere"
    return ""


def _used_pins(changed: "BuildFile", used: Dependencies) -> list[str]:
    """The changed pins that the benchmark or its build may use."""
    packages, path = used.packages, changed.file.path
    if not changed.pins or _is_foreign(path, used):
        return []
    if ANY in used.build.distributions and _uses_products(used):
        return list(changed.pins)
    imported = {canonical(name) for name in packages.imports}
    loaded = packages.distributions | {canonical(name) for name in packages.missing}
    if _uses_products(used):
        loaded |= used.build.distributions | imported
    # A run-time dependency is cleared only by having seen it loaded and left unused.
    unused = set() if packages.distributions else imported - loaded
    needs_all = _is_own(path, used) and (_runs_python(used) or not _is_build_known(used))
    return [
        name
        for name, is_needed in changed.pins.items()
        if name in loaded or (is_needed and needs_all and name not in unused)
    ]


def _uses_products(used: Dependencies) -> bool:
    return bool(used.gaps.built or used.definitions.compiled)


def _runs_python(used: Dependencies) -> bool:
    return bool(used.packages.imports) or any(map(is_python, used.files.loaded))


def _is_own(path: str, used: Dependencies) -> bool:
    """Whether a build file belongs to a project of which the benchmark uses a file."""
    folder = kinds.project_of(path)
    return not folder or any(lies_in(each, folder) for each in (*used.files.loaded, *used.files.opened))


def _is_foreign(path: str, used: Dependencies) -> bool:
    return kinds.is_example(path) and not _is_own(path, used)
