"""Where a change to a Python file meets what a benchmark runs or uses of it."""

import posixpath
from collections import Counter
from collections.abc import Iterator

from perfgate.changes.diff import Diff, FileChange, FunctionChange
from perfgate.changes.python.effects import effect_of, has_effect, is_standard, lookup_in_file
from perfgate.changes.python.relevance import Use
from perfgate.changes.python.source import Source
from perfgate.changes.python.units import Import, Unit
from perfgate.model.plan import Place
from perfgate.model.profile import ANY, MODULE, Reach
from perfgate.predict.touch import Touch


class PythonChange:
    """One changed file, held against one benchmark."""

    def __init__(self, diff: Diff, file: FileChange, old: Source, new: Source, reach: Reach) -> None:
        self._diff = diff
        self._file = file
        self._path = file.old_path
        self._old, self._new = old, new
        self._reach = reach
        self._use = Use(reach, self._path)
        self._reached = reach.reached.get(self._path, set())
        known = reach.effects.get(self._path, {}).get
        self._lookups = {source: lookup_in_file(source, known) for source in (old, new)}

    def touches(self) -> Iterator[Touch]:
        assert self._file.code
        in_functions = [touch for each in self._file.code.functions if (touch := self._in_function(each))]
        yield from in_functions
        explained = {touch.place.function for touch in in_functions}
        yield from (touch for touch in self._in_units() if touch.place.function not in explained)

    def _in_function(self, function: FunctionChange) -> Touch | None:
        name, place = function.name, self._file.place(function)
        if self._reach.ran(self._path, name):
            if not function.after:
                return Touch(place, "was deleted, and the benchmark runs it")
            if line := self._first_difference(name):
                why = "; its runs vary, so every branch counts" * self._reach.varies
                return Touch(Place(place.path, line, name), f"changed, and the benchmark runs it{why}")
        elif name in self._reach.ran_on_import.get(self._path, ()) and function.after:
            before, after = (
                effect_of(name, source, self._lookups[source]) for source in (self._old, self._new)
            )
            if after > before:
                return Touch(place, "changed, and may now have a side effect when the benchmark imports it")
        return None

    def _first_difference(self, function: str) -> int | None:
        """The first line at which the path that the benchmark takes through a function differs."""
        cuts = self._old.cuts(function, self._reached)
        old, new = (list(source.steps(function, cuts)) for source in (self._old, self._new))
        known = {(step.position, step.mark) for step in old}
        start = self._new.functions[function].lineno
        if [(step.position, step.mark) for step in old] != [(step.position, step.mark) for step in new]:
            return next((step.line for step in new if (step.position, step.mark) not in known), start)
        # An assignment makes a name local even in a branch that is never taken.
        used = {name for step in old for name in step.mentions.names | step.mentions.bound}
        before, after = self._old.scope(function), self._new.scope(function)
        rebound = before.local ^ after.local | before.shared ^ after.shared | before.imported ^ after.imported
        return start if used & rebound else None

    def _in_units(self) -> Iterator[Touch]:
        cuts = self._old.cuts(MODULE, self._reached)
        old, new = (
            [(mark, unit) for unit in source.run_units(cuts) if (mark := self._mark(unit, source))]
            for source in (self._old, self._new)
        )
        old_marks, new_marks = Counter(mark for mark, _ in old), Counter(mark for mark, _ in new)
        labels_before, labels_after = ({unit.label for _, unit in side} for side in (old, new))
        told = set()
        for source, side, surplus in (
            (self._new, new, new_marks - old_marks),
            (self._old, old, old_marks - new_marks),
        ):
            for mark, unit in side:
                if mark in surplus and unit.label not in told and (why := self._why_it_matters(unit, source)):
                    told.add(unit.label)
                    is_new, is_gone = unit.label not in labels_before, unit.label not in labels_after
                    verb = "was added" if is_new else "was removed" if is_gone else "changed"
                    is_addition = is_new and unit.kind in ("function", "class", "import")
                    yield Touch(
                        Place(self._file.path, unit.line, unit.label), f"{verb}, and {why}", is_addition
                    )
        kept = old_marks.keys() & new_marks.keys()
        if not told and [mark for mark, _ in old if mark in kept] != [
            mark for mark, _ in new if mark in kept
        ]:
            yield from self._out_of_order(old, new)

    def _mark(self, unit: Unit, source: Source) -> bytes | None:
        is_plain = unit.is_plain_function and not (self._use.reads_hints(unit) or self._use.reads_docstrings)
        # A generator that is made and never started is called without running.
        if (
            is_plain
            and not self._reach.ran(self._path, function := source.function_of[unit.node])
            and not source.is_resumable(function)
        ):
            return unit.uncalled_mark
        return self._use.mark(unit)

    def _out_of_order(self, old: list[tuple[bytes, Unit]], new: list[tuple[bytes, Unit]]) -> Iterator[Touch]:
        """Order matters between values and actions. Functions may be defined in any."""

        def ordered(side: list[tuple[bytes, Unit]], source: Source) -> list[tuple[bytes, Unit]]:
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
                yield Touch(Place(self._file.path, unit.line, unit.label), "moved, and the order may matter")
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
            return "it changes which modules the benchmark loads"
        if self._path in reach.timed and not unit.is_cheap:
            return "importing this file is part of what the benchmark measures"
        return None

    def _changes_what_is_loaded(self, each: Import, source: Source) -> bool:
        if is_standard(each):
            is_loaded = each.module in self._reach.imports or each.module == "__future__"
            return self._path in self._reach.timed and not (is_loaded and self._both_import(each.module))
        if each.name and any(self._submodule_files(each)):
            is_loaded = any(path in self._reach.functions for path in self._submodule_files(each))
        elif self._both_import(each.module):
            return False
        elif each.module.startswith("."):
            is_loaded = any(
                path in self._reach.functions for path in self._submodule_files(each._replace(name=""))
            )
        else:
            is_loaded = each.module in self._reach.imports
        # A removed import may have been the only one.
        return source is self._old or not is_loaded

    def _both_import(self, module: str) -> bool:
        return module == "__future__" or all(
            any(each.module == module for unit in source.units for each in unit.imports)
            for source in (self._old, self._new)
        )

    def _submodule_files(self, each: Import) -> list[str]:
        """The files at head that `from module import name` may load."""
        dots = len(each.module) - len(each.module.lstrip("."))
        tail = "/".join(filter(None, [*each.module[dots:].split("."), each.name or ""]))
        if dots:
            folders = [posixpath.normpath(posixpath.join(self._path, *[".."] * dots))]
        else:
            top = each.module.partition(".")[0]
            folders = [
                f"/{path}".partition(f"/{top}/")[0][1:]
                for path in self._reach.functions
                if f"/{top}/" in f"/{path}"
            ]
        files = self._diff.repo.files(self._diff.trees[1])
        stems = {posixpath.normpath(posixpath.join(folder, tail)) for folder in folders}
        return [path for stem in stems for path in (f"{stem}.py", f"{stem}/__init__.py") if path in files]
