"""The safe predictor's question: where does a change meet what a benchmark touches?"""

from collections.abc import Callable, Iterator
from functools import cache, cached_property

from perfgate.common.text import canonical, lies_in, some
from perfgate.diff import kinds
from perfgate.diff.diff import Diff, FileChange
from perfgate.languages import definitions
from perfgate.model.config import Policy
from perfgate.model.plan import Place
from perfgate.model.profile import Reach
from perfgate.selection import cached_impacts, definition_impacts
from perfgate.selection.analysis_cache import AnalysisCache
from perfgate.selection.appearances import Appearances
from perfgate.selection.definition_impacts import is_compiled
from perfgate.selection.impact import Impact
from perfgate.selection.indicators import Indicators
from perfgate.selection.python_impacts import impacts_in


class ImpactAnalysis:
    """One diff, ready to be held against many benchmarks."""

    def __init__(self, diff: Diff, analysis_cache: AnalysisCache | None = None) -> None:
        self.diff = diff
        self._analysis_cache = analysis_cache
        # With the reach itself, which keeps its id taken.
        self._found: dict[int, tuple[Reach, list[Impact]]] = {}

    @cached_property
    def indicators(self) -> Indicators:
        return Indicators(self.diff, self._analysis_cache)

    def impacts(self, reach: Reach, policy: Policy | None = None) -> list[Impact]:
        """With a policy, as the user's `watch` and `ignore` correct them."""
        if not self.diff.files:
            return []
        if id(reach) not in self._found:
            self._found[id(reach)] = reach, self._find(reach)
        found = self._found[id(reach)][1]
        if not policy or not (policy.watch or policy.ignore):
            return found
        watched, ignored = _patterns(policy.watch), _patterns(policy.ignore)
        return [impact for impact in found if not ignored(impact.place.path)] + [
            Impact(Place(file.path), f"{file.verb}, and the config says to watch it")
            for file in self.diff.files
            if any(map(watched, file.paths))
        ]

    def _find(self, reach: Reach) -> list[Impact]:
        found = [
            *self._in_code(reach),
            *self._in_other_languages(reach),
            *self._in_data(reach),
            *self._appearances.impacts(reach),
            *self._in_build(reach),
        ]
        for more in (self._in_inputs, self._unseen):
            found += more(reach, {impact.place.path for impact in found})
        return list(dict.fromkeys(found))

    def _in_build(self, reach: Reach) -> Iterator[Impact]:
        for file, pins in self._build_changes:
            # Untraced code and a build may use any package.
            if pins is None or (pins and (reach.gaps or reach.built)):
                yield Impact(Place(file.path), f"{file.verb}, and it is a build or dependency file")
                continue
            loaded = reach.distributions | {canonical(name) for name in reach.missing}
            # A run-time dependency is cleared only by having seen it loaded and left unused.
            idle = {canonical(name) for name in reach.imports} - loaded if not reach.distributions else set()
            if used := [
                name for name, is_needed in pins.items() if name in loaded or (is_needed and name not in idle)
            ]:
                yield Impact(Place(file.path), f"changed the dependency on {some(used)}")

    @cached_property
    def _build_changes(self) -> list[tuple[FileChange, dict[str, bool] | None]]:
        """Each changed build file, with the pins that differ if nothing else in it does."""
        if not self.diff.build_files:
            return []
        from perfgate.diff import requirements

        changes = ((file, requirements.dependency_change(file)) for file in self.diff.build_files)
        return [
            (file, change.differing if change and requirements.changes_only_pins(file, change) else None)
            for file, change in changes
        ]

    def _in_code(self, reach: Reach) -> Iterator[Impact]:
        loaded = sorted(filter(kinds.is_python, reach.functions.keys() & self.diff.by_path.keys()))
        files = list(dict.fromkeys(self.diff.by_path[path] for path in loaded))
        if self._analysis_cache:
            found = cached_impacts.impacts(self.diff, files, reach, self._analysis_cache)
        else:
            found = {file: impacts_in(self.diff, file, reach) for file in self.diff.read(files)}
        return (impact for file in files for impact in found[file])

    def _in_other_languages(self, reach: Reach) -> Iterator[Impact]:
        compiled = [file for file in self.diff.files if is_compiled(file, reach)] if reach.compiled else []
        for file in self.diff.read(compiled):
            yield from definition_impacts.impacts(file, reach)
        sampled = reach.functions.keys() if reach.evidence else set()
        for file in self.diff.read(
            self.diff.by_path[p] for p in sorted((reach.covered | sampled) & self.diff.by_path.keys())
        ):
            if not kinds.is_python(file.path):
                yield from _by_outline(file, reach)

    def _in_inputs(self, reach: Reach, explained: set[str]) -> Iterator[Impact]:
        for file in self.diff.read(
            self.diff.by_path[p] for p in sorted(reach.inputs & self.diff.by_path.keys())
        ):
            if not (file.is_cosmetic or file.path in explained):
                yield Impact(Place(file.path), f"{file.verb}, and the benchmark's build reads it")
        # Only Python is seen to look for files that are not there.
        for path in self._appearances.added if reach.compiled else ():
            file = self._appearances.paths[path]
            is_apart = kinds.is_documentation(path) or kinds.is_test(path) or definitions.language_of(path)
            if not (is_apart or path in explained or _is_config(file)):
                yield Impact(Place(path), f"{file.verb}, and the benchmark or its build may look for it")

    def _in_data(self, reach: Reach) -> Iterator[Impact]:
        for path in sorted(reach.opened & self.diff.by_path.keys()):
            file = self.diff.by_path[path]
            # pytest opens pyproject.toml, which is judged as a build file.
            if not path.endswith("pyproject.toml") or not kinds.is_build_file(path):
                yield Impact(Place(file.path), f"{file.verb}, and the benchmark opens it")
        for file in self.diff.links:
            used = (*reach.functions, *reach.opened, *reach.listed, *reach.probed, *reach.inputs)
            if any(lies_in(path, link) for link in file.paths for path in used):
                yield Impact(Place(file.path), f"{file.verb}, and the benchmark uses files through it")

    def _unseen(self, reach: Reach, explained: set[str]) -> Iterator[Impact]:
        """Changes that cannot be ruled out, because part of the benchmark was not traced."""
        if reach.gaps:
            why = some(sorted(reach.gaps), 2)
        elif reach.built:
            why = f"it uses {some(sorted(reach.built), 2)} from the build, whose sources are unknown"
        elif not (why := reach.partial):
            return
        for file in self.diff.files:
            is_docs = all(map(kinds.is_documentation, file.paths)) and not reach.unwatched
            is_loaded = file.old_path in reach.functions and kinds.is_python(file.path)
            is_traced = not reach.gaps and (is_loaded or kinds.is_test(file.path))
            is_traced |= not (reach.gaps or reach.built) and (
                file.old_path in reach.covered or is_compiled(file, reach)
            )
            is_traced |= file.path.endswith("pyproject.toml")
            if not (
                file.path in explained or is_docs or is_traced or _is_config(file) or file in self._cosmetic
            ):
                # The indicators count functions, and know nothing of a macro or a constant.
                is_sized = bool(file.code and not (file.code.added_outside or file.code.removed_outside))
                yield Impact(
                    Place(file.path),
                    f"{file.verb}, and may matter: {why}",
                    is_certain=False,
                    is_in_code=is_sized and reach.evidence == "sampled",
                    is_static=is_sized and reach.evidence == "static",
                )

    @cached_property
    def _cosmetic(self) -> set[FileChange]:
        return {file for file in self.diff.read_all() if file.is_cosmetic}

    @cached_property
    def _appearances(self) -> Appearances:
        return Appearances(self.diff)


def _by_outline(file: FileChange, reach: Reach) -> Iterator[Impact]:
    """Where only the functions that ran are known, everything outside a function counts."""
    if not (file.code and file.in_place):
        yield Impact(Place(file.path), f"{file.verb}, and the benchmark uses it")
        return
    for function in file.code.functions:
        if reach.ran(file.old_path, function.name):
            verb = "changed" if function.kind == "changed" else f"was {function.kind}"
            yield Impact(file.place(function), f"{verb}, and the benchmark runs it", is_in_code=True)
        elif function.kind != "changed":
            what = f"was {function.kind}, and can change what the benchmark calls"
            yield Impact(file.place(function), what, is_addition=True, is_in_code=True)
    for statement in (file.code.added_outside + file.code.removed_outside)[:1]:
        yield Impact(
            Place(file.path, statement.line), "changed outside any function, and the benchmark uses the file"
        )


@cache
def _patterns(lines: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines).match_file


def _is_config(file: FileChange) -> bool:
    return all(path.rpartition("/")[2] == "perfgate.toml" for path in file.paths)
