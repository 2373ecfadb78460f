"""Two versions of a Python file. Comparisons are cached, as many benchmarks need the same ones."""

import ast
from collections import Counter
from collections.abc import Collection, Hashable
from functools import cached_property
from typing import Literal, NamedTuple

from perfgate.languages.python import variables
from perfgate.languages.python.source import Source
from perfgate.languages.python.units import Unit
from perfgate.model.profile import MODULE


class UnitChange(NamedTuple):
    source: Source
    """The version that holds the unit."""
    unit: Unit
    verb: Literal["was added", "was removed", "changed", "moved"]


class Edit:
    def __init__(self, old: Source, new: Source) -> None:
        self.old, self.new = old, new
        self._differences: dict[tuple[str, frozenset[str]], int | None] = {}
        self._unit_changes: dict[frozenset[str], list[UnitChange]] = {}

    @cached_property
    def untouched(self) -> dict[ast.AST, bytes]:
        """The functions and assignments that both versions write alike, each with a mark that they share.

        That is most of a file, and it needs no fingerprints.
        """
        old, new = self.old, self.new
        if not (old.is_utf8 and new.is_utf8):
            return {}
        before, after = _by_text(old), _by_text(new)
        return {
            node: b"%d" % number
            for number, (text, nodes) in enumerate(before.items())
            if len(after.get(text, ())) == len(nodes)
            for node in nodes + after[text]
        }

    @cached_property
    def edited_functions(self) -> list[str]:
        """Those whose text differs in any way, or that only one version has."""
        functions = (*self.new.functions.items(), *self.old.functions.items())
        return list(dict.fromkeys(name for name, node in functions if node not in self.untouched))

    @cached_property
    def changed_docstrings(self) -> list[tuple[str, int]]:
        """The name and line of each function or class whose docstring differs. The module has no name."""
        old, new = self.old.docstrings(), self.new.docstrings()
        return [(name, line) for name, (text, line) in new.items() if name in old and old[name][0] != text]

    def unit_changes(self, reached: Collection[str] | None) -> list[UnitChange]:
        """How the code that runs on import differs, given the forks that it reaches. None stands for all."""
        cuts = self.old.cuts(MODULE, reached)
        if cuts not in self._unit_changes:
            self._unit_changes[cuts] = self._compare_units(cuts)
        return self._unit_changes[cuts]

    def _compare_units(self, cuts: frozenset[str]) -> list[UnitChange]:
        old, new = (
            [(self._mark(unit), unit) for unit in side.units if cuts.isdisjoint(unit.context.forks)]
            for side in (self.old, self.new)
        )
        old_marks, new_marks = Counter(mark for mark, _ in old), Counter(mark for mark, _ in new)
        gained, lost = new_marks - old_marks, old_marks - new_marks
        before, after = ({unit.label for _, unit in side} | {""} for side in (old, new))
        changes = [
            UnitChange(self.new, unit, "changed" if unit.label in before else "was added")
            for mark, unit in new
            if mark in gained
        ]
        changes += [
            UnitChange(self.old, unit, "changed" if unit.label in after else "was removed")
            for mark, unit in old
            if mark in lost
        ]
        kept = (
            [each for each in side if each[0] not in gained and each[0] not in lost] for side in (old, new)
        )
        moved = [unit for (mark, _), (other, unit) in zip(*kept, strict=True) if mark != other]
        return changes + [UnitChange(self.new, unit, "moved") for unit in moved[:1]]

    def _mark(self, unit: Unit) -> bytes:
        # A function whose body alone was edited is spelled out, and equals its other version.
        if unit.node in self.untouched:
            return f"{unit.context.scope} {unit.context.position} ".encode() + self.untouched[unit.node]
        return unit.mark

    def first_difference(self, function: str, reached: Collection[str] | None) -> int | None:
        """The first line at which a function's body differs, along the forks reached. None stands for all."""
        key = function, self.old.cuts(function, reached)
        if key not in self._differences:
            self._differences[key] = self._first_difference(*key)
        return self._differences[key]

    def _first_difference(self, function: str, cuts: Collection[str]) -> int | None:
        old, new = (list(source.steps(function, cuts)) for source in (self.old, self.new))
        known = {(step.position, step.mark) for step in old}
        start = self.new.functions[function].lineno
        if [(step.position, step.mark) for step in old] != [(step.position, step.mark) for step in new]:
            return next((step.line for step in new if (step.position, step.mark) not in known), start)
        # Even where it is never reached, an assignment makes a name local, and a closure makes it a cell.
        before, after = self.old.storage(function), self.new.storage(function)
        if not (rebound := {name for name, _ in before.items() ^ after.items()}):
            return None
        kept = set(variables.parameters_of(self.old.functions[function])).intersection(after)
        return start if rebound & kept.union(*(step.names for step in old)) else None


def _by_text(source: Source) -> dict[Hashable, list[ast.AST]]:
    found: dict[Hashable, list[ast.AST]] = {
        (name, source.text(node)): [node] for name, node in source.functions.items()
    }
    for node in (unit.node for unit in source.units):
        # Many statements may share one huge line.
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and node.col_offset < 40:
            found.setdefault(source.text(node), []).append(node)
    return found
