"""Where a change to a Python file meets what a benchmark runs or uses of it."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from perfgate.diff.code import FunctionChange
from perfgate.diff.diff import Diff, FileChange
from perfgate.languages.python.edit import Edit, Marked
from perfgate.languages.python.effects import Lookup, effect_of, has_effect, is_standard, lookup_in_file
from perfgate.languages.python.relevance import Use
from perfgate.languages.python.source import Source
from perfgate.languages.python.units import Import, Unit
from perfgate.model.plan import Place
from perfgate.model.profile import ANY, Reach
from perfgate.selection.impact import Impact
from perfgate.selection.loading import Loading


def impacts_in(diff: Diff, file: FileChange, reach: Reach) -> list[Impact]:
    """Of a file that the benchmark loads, and that has been read if it can be."""
    found = [Impact(Place(file.path), f"{file.verb}, and the benchmark loads it")] * (not file.in_place)
    trouble = file.trouble
    try:
        if file.after and file.python:
            change = _Change(diff, file, file.python, reach)
            return found + [impact._replace(is_in_code=True) for impact in change.impacts()]
    except RecursionError:
        trouble = "is nested too deeply to analyse"
    except SyntaxError:
        pass
    return found or [Impact(Place(file.path), f"changed and {trouble}, and the benchmark loads it")]


class _Change:
    """One changed file, held against one benchmark."""

    def __init__(self, diff: Diff, file: FileChange, edit: Edit, reach: Reach) -> None:
        self._diff = diff
        self._file = file
        self._path = file.old_path
        self._edit = edit
        self._old, self._new = edit.old, edit.new
        self._reach = reach
        self._reached = reach.reached.get(self._path, set())

    @cached_property
    def _use(self) -> Use:
        return Use(self._reach, self._path)

    @cached_property
    def _lookups(self) -> dict[Source, Lookup]:
        known = self._reach.effects.get(self._path, {}).get
        return {source: lookup_in_file(source, known) for source in (self._old, self._new)}

    def impacts(self) -> Iterator[Impact]:
        assert self._file.code
        in_functions = [impact for each in self._file.code.functions if (impact := self._in_function(each))]
        yield from in_functions
        explained = {impact.place.function for impact in in_functions}
        yield from (impact for impact in self._in_units() if impact.place.function not in explained)

    def _in_function(self, function: FunctionChange) -> Impact | None:
        name, place = function.name, self._file.place
        if self._reach.ran(self._path, name):
            # Accumulated change starts before the profile, so a function that ran can be an added one.
            if function.kind != "changed":
                return Impact(place(function), f"was {function.kind}, and the benchmark runs it")
            if line := self._edit.first_difference(name, self._reached):
                why = "; its runs vary, so every branch counts" * self._reach.varies
                return Impact(Place(self._file.path, line, name), f"changed, and the benchmark runs it{why}")
        elif name in self._reach.ran_on_import.get(self._path, ()) and function.kind == "changed":
            before, after = (
                effect_of(name, source, self._lookups[source]) for source in (self._old, self._new)
            )
            if after > before:
                return Impact(
                    place(function), "changed, and may now have a side effect when the benchmark imports it"
                )
        return None

    def _in_units(self) -> Iterator[Impact]:
        ran = self._reach.functions.get(self._path, ())
        changes, told = self._edit.unit_changes(self._use, ran, self._reached), set()
        for source, unit, verb in changes.differing:
            if unit.label not in told and (why := self._why_it_matters(unit, source)):
                told.add(unit.label)
                is_addition = verb == "was added" and unit.kind in ("function", "class", "import")
                yield Impact(Place(self._file.path, unit.line, unit.label), f"{verb}, and {why}", is_addition)
        if changes.reordered and not told:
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
        reach, names = self._reach, self._use.names
        if self._use.names_it(unit):
            is_dynamic = ANY in names or "" in reach.attribute_starts | reach.member_starts
            is_named = not unit.binds.isdisjoint(names | reach.attributes) or unit.label in names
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
        if self._path in reach.timed and not unit.is_cheap:
            return "importing this file is part of what the benchmark measures"
        return None

    def _changes_what_is_loaded(self, each: Import, source: Source) -> bool:
        is_removed = source is self._old
        kept = (self._new if is_removed else self._old).imports_of.get(each.module, [])
        is_timed = self._path in self._reach.timed
        if each.module == "__future__" or each in kept or (is_standard(each) and not is_timed):
            return False
        loading = Loading(
            self._diff.old if is_removed else self._diff.new, self._reach, counts_loaded=is_removed
        )
        files = loading.files(self._path, each)
        if any(loading.files(self._path, other) == files for other in kept):
            return False
        if is_timed:
            is_loaded = (
                all(path in self._reach.functions for path in files)
                if files
                else each.module in self._reach.imports
            )
            return is_removed or not is_loaded
        return loading.may_have_effect(self._path, each)
