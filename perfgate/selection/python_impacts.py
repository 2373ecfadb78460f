"""The allow-list for Python: a change to a loaded file is an impact, unless it is one of these.

- Only comments or formatting changed, or a docstring while no code that ran reads any.
- The edit lies in a function body or a branch that never ran.
- An undecorated top-level function or a literal constant changed, and nothing names it or looks it up.

Each holds whatever a library does with the code. Nothing here reasons about what code does.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from perfgate.common.documents import digest
from perfgate.diff.diff import Diff, FileChange
from perfgate.diff.trees import count_word
from perfgate.languages.python import syntax
from perfgate.languages.python.edit import Edit, UnitChange
from perfgate.languages.table import is_python
from perfgate.model.plan import Place
from perfgate.model.profile import ANY, MODULE
from perfgate.selection.analysis_cache import AnalysisCache
from perfgate.selection.dependencies import FileUse, PythonCode
from perfgate.selection.impact import Impact

_RUNS = "the benchmark runs it"
_LOADS = "the benchmark loads this file"
_TIMES_IMPORT = "importing this file is part of what the benchmark measures"
_OLDER_PROFILE = "its profile is from an older perfgate, which saw too little to rule that out"
_NOTICEABLE_BYTES = 4096
"""Code that never runs still has to be loaded, which shows where the import is measured."""


class _Finding(NamedTuple):
    """What one file and its use show. The benchmark's other files may have the last word."""

    impact: Impact
    if_named: str = ""
    """It is an impact only if another file that the benchmark uses holds this name."""
    if_called: str = ""
    """The same among the files in which it runs a function."""


class PythonChanges:
    """The Python files of one diff. Benchmarks that use a file alike share its analysis."""

    def __init__(self, diff: Diff, cache: AnalysisCache | None) -> None:
        self._diff = diff
        self._cache = cache
        self._paths = set(filter(is_python, diff.by_path))
        self._findings: dict[tuple[FileChange, FileUse], list[_Finding]] = {}

    def impacts(self, used: PythonCode) -> list[Impact]:
        files = self._diff.among(used.functions.keys() & self._paths)
        uses = [(file, used.of_file(file.old_path)) for file in files]
        if unknown := {file: use for file, use in uses if (file, use) not in self._findings}:
            self._analyse(unknown)
        return [
            impact
            for file, use in uses
            for finding in self._findings[file, use]
            if (impact := self._confirmed(finding, file, used))
        ]

    def _analyse(self, uses: dict[FileChange, FileUse]) -> None:
        keys = {file: file.key + digest(use) for file, use in uses.items()} if self._cache else {}
        for file, key in keys.items():
            if self._cache and (found := self._cache.read(key, list[_Finding])) is not None:
                self._findings[file, uses[file]] = found
        for file in self._diff.read(file for file, use in uses.items() if (file, use) not in self._findings):
            self._findings[file, uses[file]] = found = _in_file(file, uses[file])
            if self._cache and file.python:
                self._cache.write(keys[file], found)

    def _confirmed(self, finding: _Finding, file: FileChange, used: PythonCode) -> Impact | None:
        if finding.if_named:
            places = self._holding(
                finding.if_named, set(used.functions) - file.paths, used.opened - file.paths
            )
            return _with_reason(finding.impact, f"{min(places)} may use that name") if places else None
        if finding.if_called:
            running = {
                path for path, functions in used.functions.items() if functions - {MODULE}
            } - file.paths
            return finding.impact if self._holding(finding.if_called, running, set()) else None
        return finding.impact

    def _holding(self, name: str, sources: set[str], data: set[str]) -> set[str]:
        """The files that hold a name on either side."""
        changed = self._diff.by_path.keys()
        return self._diff.old.holding(name, sources, data) or self._diff.new.holding(
            name, sources & changed, data & changed
        )


def _with_reason(impact: Impact, why: str) -> Impact:
    return impact._replace(what=f"{impact.what}, and {why}")


def _in_file(file: FileChange, use: FileUse) -> list[_Finding]:
    """Of a file that the benchmark loads, and that has been read if it can be."""
    place, problem = Place(file.path), file.why_unparsed
    moved = Impact(place, f"{file.verb}, and the benchmark loads it", is_screenable=not use.in_timed_call)
    found = [] if file.in_place else [_Finding(moved)]
    try:
        if file.after and file.python:
            return found + list(_FileFindings(file, file.python, use).all())
    except RecursionError:
        problem = "is nested too deeply to analyse"
    except SyntaxError:
        pass
    unparsed = [_Finding(Impact(place, f"changed and {problem}, and the benchmark loads it"))]
    return found + unparsed if file.after else found


class _FileFindings:
    """One edited file, against one use of it."""

    def __init__(self, file: FileChange, edit: Edit, use: FileUse) -> None:
        assert file.contents
        self._path, self._texts = file.path, file.contents
        self._is_cosmetic = file.is_cosmetic
        self._edit = edit
        self._use = use

    def all(self) -> Iterator[_Finding]:
        """One finding for each place, the first of its kind."""
        explained: set[str | int] = set()
        for finding in (*self._in_bodies(), *self._in_units(), *self._in_docstrings(), *self._in_size()):
            place = finding.impact.place
            if (place.function or place.line) not in explained:
                yield finding
                if not (finding.if_named or finding.if_called):
                    explained.add(place.function or place.line)

    def _impact(self, name: str, line: int, what: str, *, is_screenable: bool) -> Impact:
        return Impact(Place(self._path, line, name), what, is_in_code=True, is_screenable=is_screenable)

    def _in_bodies(self) -> Iterator[_Finding]:
        old, new = self._edit.old.functions, self._edit.new.functions
        for name in self._edit.edited_functions:
            if name in old and name in new:
                yield from self._in_body(name)
            else:
                yield from self._on_one_side(name)

    def _in_body(self, name: str) -> Iterator[_Finding]:
        use, difference = self._use, self._edit.first_difference
        every_branch = "; its runs vary, so every branch counts" if use.varies else ""
        if name in use.in_timed_call and (line := difference(name, use.forks_in_timed_call)):
            yield _Finding(
                self._impact(name, line, f"changed, and {_RUNS}{every_branch}", is_screenable=False)
            )
        elif name in use.in_first_call and (line := difference(name, use.forks_in_first_call)):
            what = f"changed, and the benchmark's first call runs it, but no later one{every_branch}"
            yield _Finding(self._impact(name, line, what, is_screenable=True)._replace(is_in_first_call=True))
        elif name in use.ran and (line := difference(name, use.forks)):
            what = f"changed, and runs in the benchmark's set-up or tear-down{every_branch}"
            yield _Finding(self._impact(name, line, what, is_screenable=True))
        elif name in use.ran_on_import and (line := difference(name, None)):
            yield _Finding(self._impact(name, line, "changed, and runs on import", is_screenable=True))
        else:
            yield from self._off_the_path(name)

    def _off_the_path(self, name: str) -> Iterator[_Finding]:
        """Where it proves nothing that the edited lines were not seen to run."""
        use, node = self._use, self._edit.new.functions[name]
        is_compiled = syntax.is_compiled(node)
        is_in_doubt = is_compiled or use.reads_bytecode or use.varies or not use.is_observed
        if not (is_in_doubt and (line := self._edit.first_difference(name, None))):
            return
        changed = self._impact(name, line, "changed", is_screenable=not is_compiled)
        if is_compiled:
            yield _Finding(_with_reason(changed, "its decorator may compile it, which no trace shows"))
        elif not use.is_observed:
            yield _Finding(_with_reason(changed, _OLDER_PROFILE))
        elif use.reads_bytecode:
            yield _Finding(_with_reason(changed, "code that the benchmark runs may read its bytecode"))
        else:
            impact = _with_reason(changed, "the benchmark's runs vary, so another run may call it")
            is_named_here = bool(use.ran - {MODULE}) and count_word(node.name, self._texts[0]) > 1
            yield _Finding(impact, if_called="" if is_named_here else node.name)

    def _on_one_side(self, name: str) -> Iterator[_Finding]:
        """A function that was added or deleted. Its definition is judged with the code around it."""
        use, added = self._use, self._edit.new.functions.get(name)
        line, verb = (added.lineno, "added") if added else (self._edit.old.functions[name].lineno, "deleted")
        # Accumulated change starts before the profile, so a function that ran can be an added one.
        if name in use.in_timed_call:
            yield _Finding(self._impact(name, line, f"was {verb}, and {_RUNS}", is_screenable=False))
        elif "#" in name and _unnumbered(name) in map(_unnumbered, use.ran | use.ran_on_import):
            # Namesakes are numbered in order, so the profile no longer tells which of them ran.
            what = f"was {verb}, and the benchmark uses a function of that name"
            yield _Finding(self._impact(name, line, what, is_screenable=True))

    def _in_units(self) -> Iterator[_Finding]:
        changes = self._edit.unit_changes(self._use.forks)
        whole = {each.unit.label for each in changes if each.verb in ("was added", "was removed")}
        # A new or removed class stands for its members, and a unit's new version for its old one.
        named = {each.unit.label for each in changes if each.source is self._edit.new}
        for change in changes:
            is_replaced = not change.unit.label and change.source is self._edit.old and "" in named
            if change.unit.context.scope not in whole and not is_replaced:
                yield self._in_unit(change)

    def _in_unit(self, change: UnitChange) -> _Finding:
        use, unit, name = self._use, change.unit, change.unit.label
        may_be_called = MODULE in use.in_timed_call and unit.defers_code and change.verb == "changed"
        impact = self._impact(name, unit.line, change.verb, is_screenable=not (use.is_timed or may_be_called))
        impact = impact._replace(is_addition=change.verb == "was added" and unit.is_definition_or_import)
        if change.verb == "moved":
            return _Finding(_with_reason(impact, f"the order of statements may matter when {_LOADS}"))
        if use.is_observed and unit.only_binds_a_name(hints_are_evaluated=change.source.hints_are_evaluated):
            why = self._why_in_use(name)
            return _Finding(_with_reason(impact, why)) if why else _Finding(impact, if_named=name)
        if may_be_called and not use.is_timed:
            return _Finding(_with_reason(impact, "holds code that the benchmark may run"))
        return _Finding(_with_reason(impact, _TIMES_IMPORT if use.is_timed else _LOADS))

    def _why_in_use(self, name: str) -> str:
        """As far as this file shows."""
        use, edit = self._use, self._edit
        # asv finds its hooks in any letter case.
        if not use.looked_up.isdisjoint((name, name.lower())) or name in use.ran or name in use.ran_on_import:
            return "the benchmark uses that name"
        for source, text in zip((edit.old, edit.new), self._texts, strict=True):
            if count_word(name, text) > (1 if name in source.plain_names else 0):
                return f"{_LOADS}, which names it elsewhere"
        if ANY in use.looked_up or "__annotations__" in use.looked_up:
            return "the members of this module are listed when the benchmark runs"
        return ""

    def _in_docstrings(self) -> Iterator[_Finding]:
        use = self._use
        if use.reads_docstrings or not use.is_observed:
            why = "code that the benchmark runs may read it" if use.is_observed else _OLDER_PROFILE
            for name, line in self._edit.changed_docstrings:
                yield _Finding(
                    self._impact(name, line, f"has another docstring, and {why}", is_screenable=True)
                )

    def _in_size(self) -> Iterator[_Finding]:
        old, new = map(len, self._texts)
        if self._use.is_timed and new - old > _NOTICEABLE_BYTES and not self._is_cosmetic:
            what = f"grew by {new - old:,} bytes, and {_TIMES_IMPORT}"
            yield _Finding(Impact(Place(self._path), what, is_screenable=True))


def _unnumbered(name: str) -> str:
    return re.sub(r"#\d+", "", name)
