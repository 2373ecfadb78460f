"""Where a change to a Python file meets what a benchmark runs or uses of it."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from perfgate.common.documents import digest
from perfgate.diff.diff import Diff, FileChange
from perfgate.languages.changes import FunctionChange
from perfgate.languages.python.edit import Edit, Marked
from perfgate.languages.python.effects import Lookup, effect_of, has_effect, is_standard, lookup_in_file
from perfgate.languages.python.relevance import Use
from perfgate.languages.python.source import Source
from perfgate.languages.python.units import Import, Unit
from perfgate.languages.table import is_python
from perfgate.model.plan import Place
from perfgate.model.profile import ANY
from perfgate.selection.analysis_cache import AnalysisCache
from perfgate.selection.dependencies import PythonNames
from perfgate.selection.impact import Impact
from perfgate.selection.loading import Loading


class _CachedImpacts(NamedTuple):
    impacts: list[Impact]
    imported: dict[str, bool]
    """The paths in the new tree that changed imports led to, and whether they were read."""
    state: str
    """A digest of what was at those paths."""


def impacts(diff: Diff, used: PythonNames, cache: AnalysisCache | None = None) -> list[Impact]:
    files = diff.among({path for path in used.functions.keys() & diff.by_path.keys() if is_python(path)})
    if cache and files:
        found = _through_cache(diff, files, used, cache)
    else:
        found = {file: _in_file(diff, file, used) for file in diff.read(files)}
    return [impact for file in files for impact in found[file]]


def _through_cache(
    diff: Diff, files: list[FileChange], used: PythonNames, cache: AnalysisCache
) -> dict[FileChange, list[Impact]]:
    prefix, found = digest([diff.old.id, used]), {}
    for file in files:
        entry = cache.read(prefix + file.key, _CachedImpacts)
        if entry and entry.state == diff.new.state(entry.imported):
            found[file] = entry.impacts
    for file in diff.read(file for file in files if file not in found):
        diff.new.asked.clear()
        found[file] = _in_file(diff, file, used)
        if file.contents and not (diff.old.is_exhausted or diff.new.is_exhausted):
            entry = _CachedImpacts(found[file], diff.new.asked, diff.new.state(diff.new.asked))
            cache.write(prefix + file.key, entry)
    return found


def _in_file(diff: Diff, file: FileChange, used: PythonNames) -> list[Impact]:
    """Of a file that the benchmark loads, and that has been read if it can be."""
    found = [] if file.in_place else [Impact(Place(file.path), f"{file.verb}, and the benchmark loads it")]
    problem = file.why_unparsed
    try:
        if file.after and file.python:
            change = _FileImpacts(diff, file, file.python, used)
            return found + [impact._replace(is_in_code=True) for impact in change.impacts()]
    except RecursionError:
        problem = "is nested too deeply to analyse"
    except SyntaxError:
        pass
    return found or [Impact(Place(file.path), f"changed and {problem}, and the benchmark loads it")]


class _FileImpacts:
    """The impacts of one changed file on one benchmark."""

    def __init__(self, diff: Diff, file: FileChange, edit: Edit, used: PythonNames) -> None:
        self._diff = diff
        self._file = file
        self._path = file.old_path
        self._edit = edit
        self._old, self._new = edit.old, edit.new
        self._used = used
        self._reached = used.reached.get(self._path, set())

    @cached_property
    def _use(self) -> Use:
        return Use(self._used, self._path)

    @cached_property
    def _lookups(self) -> dict[Source, Lookup]:
        known = self._used.effects.get(self._path, {}).get
        return {source: lookup_in_file(source, known) for source in (self._old, self._new)}

    def impacts(self) -> Iterator[Impact]:
        assert self._file.code
        in_functions = [impact for each in self._file.code.functions if (impact := self._in_function(each))]
        yield from in_functions
        explained = {impact.place.function for impact in in_functions}
        yield from (impact for impact in self._in_units() if impact.place.function not in explained)

    def _in_function(self, function: FunctionChange) -> Impact | None:
        name, place = function.name, self._file.place
        if name in self._used.functions.get(self._path, ()):
            # Accumulated change starts before the profile, so a function that ran can be an added one.
            if function.kind != "changed":
                return Impact(place(function), f"was {function.kind}, and the benchmark runs it")
            if line := self._edit.first_difference(name, self._reached):
                why = "; its runs vary, so every branch counts" if self._used.varies else ""
                return Impact(Place(self._file.path, line, name), f"changed, and the benchmark runs it{why}")
        elif name in self._used.ran_on_import.get(self._path, ()) and function.kind == "changed":
            before, after = (
                effect_of(name, source, self._lookups[source]) for source in (self._old, self._new)
            )
            if after > before:
                return Impact(
                    place(function), "changed, and may now have a side effect when the benchmark imports it"
                )
        return None

    def _in_units(self) -> Iterator[Impact]:
        ran = self._used.functions.get(self._path, ())
        changes, reported = self._edit.unit_changes(self._use, ran, self._reached), set()
        for source, unit, verb in changes.differing:
            if unit.label not in reported and (why := self._why_it_matters(unit, source)):
                reported.add(unit.label)
                is_addition = verb == "was added" and unit.kind in ("function", "class", "import")
                yield Impact(Place(self._file.path, unit.line, unit.label), f"{verb}, and {why}", is_addition)
        if changes.reordered and not reported:
            yield from self._out_of_order(*changes.reordered)

    def _out_of_order(self, old: Marked, new: Marked) -> Iterator[Impact]:
        """Order matters between values and actions. Functions may be defined in any."""

        def ordered(side: Marked, source: Source) -> Marked:
            used = [(mark, unit) for mark, unit in side if self._why_it_matters(unit, source)]
            contested = {name for _, unit in used for name in unit.mentions.names}
            labels = Counter(unit.label for _, unit in used)
            return [
                (mark, unit)
                for mark, unit in used
                if unit.kind not in ("function", "import")
                or unit.mentions.names
                or unit.binds & contested
                or labels[unit.label] > 1
            ]

        for (mark, _), (other, unit) in zip(ordered(old, self._old), ordered(new, self._new), strict=False):
            if mark != other:
                yield Impact(Place(self._file.path, unit.line, unit.label), "moved, and the order may matter")
                return

    def _why_it_matters(self, unit: Unit, source: Source) -> str | None:
        used, names = self._used, self._use.names
        if self._use.names_it(unit):
            is_dynamic = ANY in names or "" in used.attribute_starts | used.member_starts
            is_named = not unit.binds.isdisjoint(names | used.attributes) or unit.label in names
            if is_named:
                return "the benchmark uses that name"
            return (
                "the benchmark looks names up dynamically"
                if is_dynamic
                else "it can change what the benchmark's code resolves to"
            )
        if has_effect(unit, source, self._lookups[source]):
            return "it may have a side effect when the benchmark imports the file"
        if any(self._changes_what_is_loaded(each, source) for each in unit.imports):
            return "it changes what the benchmark loads"
        if self._path in used.timed and not unit.is_cheap:
            return "importing this file is part of what the benchmark measures"
        return None

    def _changes_what_is_loaded(self, each: Import, source: Source) -> bool:
        is_removed = source is self._old
        kept = (self._new if is_removed else self._old).imports_of.get(each.module, [])
        is_timed = self._path in self._used.timed
        if each.module == "__future__" or each in kept or (is_standard(each) and not is_timed):
            return False
        loading = Loading(
            self._diff.old if is_removed else self._diff.new, self._used, counts_loaded=is_removed
        )
        files = loading.files(self._path, each)
        if any(loading.files(self._path, other) == files for other in kept):
            return False
        if is_timed:
            is_loaded = (
                all(path in self._used.functions for path in files)
                if files
                else each.module in self._used.imports
            )
            return is_removed or not is_loaded
        return loading.may_have_effect(self._path, each)
