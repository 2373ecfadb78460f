"""Where a change meets what a benchmark depends on."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import PurePosixPath

from perfgate.common.text import lies_in
from perfgate.diff import kinds
from perfgate.diff.diff import Diff, FileChange
from perfgate.languages.definitions import language_of
from perfgate.languages.table import is_python, may_be_in_an_extension
from perfgate.model.config import Policy
from perfgate.model.plan import Place
from perfgate.model.profile import Reach
from perfgate.selection import definition_impacts
from perfgate.selection.analysis_cache import AnalysisCache
from perfgate.selection.appearances import Appearances
from perfgate.selection.build_impacts import BuildChanges
from perfgate.selection.dependencies import Definitions, Dependencies, Files, Gaps
from perfgate.selection.impact import Impact
from perfgate.selection.indicators import Indicators
from perfgate.selection.python_impacts import PythonChanges

_SCRIPTS = (".sh", ".bash")


class ImpactAnalysis:
    """One diff, parsed once and then compared with the dependencies of many benchmarks."""

    def __init__(self, diff: Diff, analysis_cache: AnalysisCache | None = None) -> None:
        self.diff = diff
        self._analysis_cache = analysis_cache
        self._python = PythonChanges(diff, analysis_cache)
        self._build = BuildChanges(diff)

    @cached_property
    def indicators(self) -> Indicators:
        return Indicators(self.diff, self._analysis_cache)

    def impacts(self, reach: Reach, policy: Policy | None = None) -> list[Impact]:
        """With a policy, as the user's `watch` and `ignore` correct them."""
        if not self.diff.files:
            return []
        found = self._find(Dependencies.of(reach))
        if not policy or not (policy.watch or policy.ignore):
            return found
        watched, ignored = _patterns(policy.watch), _patterns(policy.ignore)
        return [impact for impact in found if not ignored(impact.place.path)] + [
            Impact(Place(file.path), f"{file.verb}, and the config says to watch it")
            for file in self.diff.files
            if any(map(watched, file.paths))
        ]

    def _find(self, used: Dependencies) -> list[Impact]:
        found = [
            *self._python.impacts(used.python),
            *definition_impacts.impacts(self.diff, used.definitions),
            *self._in_data(used),
            *self._in_unbuilt_extensions(used),
            *map(_screenable, self._appearances.impacts(used.files)),
            *self._build.impacts(used),
        ]
        # The remaining rules are vaguer, so each speaks only of files that have no impact yet.
        found += map(_screenable, self._in_build_inputs(used.files, used.definitions, _paths(found)))
        in_gaps = self._in_gaps(used.gaps, used.files, used.definitions, _paths(found))
        found += [
            each for each in in_gaps if not self._build.rules_out(self.diff.by_path[each.place.path], used)
        ]
        if used.gaps.hides_work:
            found = [impact._replace(is_screenable=False) for impact in found]
        # Reasons are shown in this order, so those that call for the full test come first.
        return sorted(dict.fromkeys(found), key=lambda impact: impact.is_screenable)

    def _in_build_inputs(
        self, files: Files, definitions: Definitions, explained: set[str]
    ) -> Iterator[Impact]:
        for file in self.diff.read(self.diff.among(files.build_inputs)):
            if not (file.is_cosmetic or file.path in explained):
                yield Impact(Place(file.path), f"{file.verb}, and the benchmark's build reads it")
        # Only Python is seen to look for files that are not there.
        if not definitions.compiled:
            return
        for path in self._appearances.added:
            file = self._appearances.paths[path]
            is_unrelated = kinds.is_documentation(path) or kinds.is_test(path) or language_of(path)
            if not (is_unrelated or path in explained or _is_config(file)):
                yield Impact(Place(path), f"{file.verb}, and the benchmark or its build may look for it")

    def _in_unbuilt_extensions(self, used: Dependencies) -> Iterator[Impact]:
        """Without the extension, a benchmark runs the project's fallback, which its users do not."""
        if used.gaps.built or used.definitions.compiled or not self._compiled_sources:
            return
        asked_for = {name.rpartition(".")[2] for name in used.files.imports if "." in name}
        missing = asked_for - {PurePosixPath(path).stem for path in used.files.loaded}
        for file in self._compiled_sources:
            path = PurePosixPath(file.path)
            is_asked_for = path.stem in missing and f"{path.parent}/__init__.py" in used.files.loaded
            if is_asked_for or used.build.unbuilt_extension:
                what = f"{file.verb}, and belongs to an extension that was not built"
                yield Impact(Place(file.path), what, is_unbuilt=True)

    @cached_property
    def _compiled_sources(self) -> list[FileChange]:
        found = [file for file in self.diff.files if may_be_in_an_extension(file.path)]
        own = [file for file in found if not (kinds.is_test(file.path) or kinds.is_example(file.path))]
        return [file for file in self.diff.survey(own) if not file.is_cosmetic] if own else []

    def _in_data(self, dependencies: Dependencies) -> Iterator[Impact]:
        files = dependencies.files
        for path in sorted(files.opened & self.diff.by_path.keys()):
            file = self.diff.by_path[path]
            if not self._build.judges_opening(path, dependencies):
                # Code that is opened, such as a script, may run where no trace shows it.
                is_data = not (file.is_source or path.endswith(_SCRIPTS)) or path in files.loaded
                yield Impact(
                    Place(file.path), f"{file.verb}, and the benchmark opens it", is_screenable=is_data
                )
        for file in self.diff.links:
            used = (*files.loaded, *files.opened, *files.listed, *files.probed, *files.build_inputs)
            if any(lies_in(path, link) for link in file.paths for path in used):
                yield Impact(Place(file.path), f"{file.verb}, and the benchmark uses files through it")

    def _in_gaps(
        self, gaps: Gaps, files: Files, definitions: Definitions, explained: set[str]
    ) -> Iterator[Impact]:
        """Changes that cannot be ruled out, because part of the benchmark was not traced."""
        if not (why := gaps.reason):
            return
        for file in self.diff.files:
            if (
                file.path in explained
                or _is_ruled_out(file, gaps, files, definitions)
                or file in self._cosmetic
            ):
                continue
            # The indicators count functions, and know nothing of a macro or a constant.
            is_sized = bool(file.code and not (file.code.added_outside or file.code.removed_outside))
            yield Impact(
                Place(file.path),
                f"{file.verb}, and may matter: {why}",
                is_certain=False,
                is_in_code=is_sized and gaps.evidence == "sampled",
                is_static=is_sized and gaps.evidence == "static",
            )

    @cached_property
    def _cosmetic(self) -> set[FileChange]:
        """Docstrings count as code here, since code that was not traced may read them."""
        cosmetic = (file for file in self.diff.read_all() if file.is_cosmetic)
        return {file for file in cosmetic if not (file.python and file.python.changed_docstrings)}

    @cached_property
    def _appearances(self) -> Appearances:
        return Appearances(self.diff)


def _screenable(impact: Impact) -> Impact:
    """For a change that holds no code for the benchmark to run."""
    return impact._replace(is_screenable=True)


def _paths(impacts: list[Impact]) -> set[str]:
    return {impact.place.path for impact in impacts}


def _is_ruled_out(file: FileChange, gaps: Gaps, files: Files, definitions: Definitions) -> bool:
    """Whether a changed file cannot matter to the part of a benchmark that was not traced."""
    # These are judged as a build file and as config.
    if file.path.endswith("pyproject.toml") or _is_config(file):
        return True
    if not gaps.unwatched and all(map(kinds.is_documentation, file.paths)):
        return True
    if gaps.untraced:
        return False
    if kinds.is_test(file.path) or (file.old_path in files.loaded and is_python(file.path)):
        return True
    return not gaps.built and definitions.describes(file)


@cache
def _patterns(lines: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines).match_file


def _is_config(file: FileChange) -> bool:
    return all(path.rpartition("/")[2] == "perfgate.toml" for path in file.paths)
