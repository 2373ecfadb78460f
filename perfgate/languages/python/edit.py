"""Two versions of a Python file. Comparisons are cached, as many benchmarks need the same ones."""

import ast
from collections import Counter
from collections.abc import Collection, Hashable
from functools import cached_property
from typing import NamedTuple

from perfgate.languages.python.relevance import Use
from perfgate.languages.python.source import Source
from perfgate.languages.python.units import Unit
from perfgate.model.profile import MODULE

Marked = list[tuple[bytes, Unit]]


class UnitChanges(NamedTuple):
    """How the code that runs on import differs."""

    differing: list[tuple[Source, Unit, str]]
    """Each unit that only one version has, with what happened to it."""
    reordered: tuple[Marked, Marked] | None
    """Both versions' units, if those that they share are not in the same order."""


class Edit:
    def __init__(self, old: Source, new: Source) -> None:
        self.old, self.new = old, new
        self._differences: dict[tuple[str, frozenset[str]], int | None] = {}
        self._unit_changes: dict[Hashable, UnitChanges] = {}

    @cached_property
    def untouched(self) -> dict[ast.AST, bytes]:
        """The functions and assignments that both versions write alike, each with a mark that they share.

        That is most of a file, and it needs no fingerprints.
        """
        old, new = self.old, self.new
        if old.settings != new.settings or not (old.is_utf8 and new.is_utf8):
            return {}
        before, after = _by_text(old), _by_text(new)
        return {
            node: b"%d" % number
            for number, (text, nodes) in enumerate(before.items())
            if len(after.get(text, ())) == len(nodes)
            for node in nodes + after[text]
        }

    @cached_property
    def _edited(self) -> frozenset[str]:
        functions = (*self.old.functions.items(), *self.new.functions.items())
        return frozenset(name for name, node in functions if node not in self.untouched)

    def unit_changes(self, use: Use, ran: Collection[str], reached: Collection[str]) -> UnitChanges:
        """As far as a benchmark can tell, given the functions that it ran and the forks that it reached."""
        cuts, called = self.old.cuts(MODULE, reached), self._edited.intersection(ran)
        key = use.mark_key, frozenset(cuts), called
        if key not in self._unit_changes:
            old, new = (
                [
                    (mark, unit)
                    for unit in side.run_units(cuts)
                    if (mark := self._mark(side, unit, use, called))
                ]
                for side in (self.old, self.new)
            )
            self._unit_changes[key] = self._compare(old, new)
        return self._unit_changes[key]

    def _mark(self, source: Source, unit: Unit, use: Use, called: Collection[str]) -> bytes | None:
        if unit.node in self.untouched:
            return f"{unit.context.scope} {unit.context.position} ".encode() + self.untouched[unit.node]
        is_plain = unit.is_plain_function and not (use.reads_hints(unit) or use.reads_docstrings)
        return (
            unit.uncalled_mark if is_plain and source.function_of[unit.node] not in called else use.mark(unit)
        )

    def _compare(self, old: Marked, new: Marked) -> UnitChanges:
        old_marks, new_marks = Counter(mark for mark, _ in old), Counter(mark for mark, _ in new)
        surplus = [
            (source, unit)
            for source, side, more in (
                (self.new, new, new_marks - old_marks),
                (self.old, old, old_marks - new_marks),
            )
            for mark, unit in side
            if mark in more
        ]
        before, after = (
            {unit.label for _, unit in side if unit.kind == "function" or unit.node not in self.untouched}
            for side in ((old, new) if surplus else ([], []))
        )
        verbs = dict.fromkeys(after - before, "was added") | dict.fromkeys(before - after, "was removed")
        is_in_order = [mark for mark, _ in old if mark in new_marks] == [
            mark for mark, _ in new if mark in old_marks
        ]
        return UnitChanges(
            [(source, unit, verbs.get(unit.label, "changed")) for source, unit in surplus],
            None if is_in_order else (old, new),
        )

    def first_difference(self, function: str, reached: Collection[str]) -> int | None:
        """The first line at which a path through a function differs, given the forks that it reaches."""
        key = function, frozenset(self.old.cuts(function, reached))
        if key not in self._differences:
            self._differences[key] = self._first_difference(*key)
        return self._differences[key]

    def _first_difference(self, function: str, cuts: Collection[str]) -> int | None:
        old, new = (list(source.steps(function, cuts)) for source in (self.old, self.new))
        known = {(step.position, step.mark) for step in old}
        start = self.new.functions[function].lineno
        if [(step.position, step.mark) for step in old] != [(step.position, step.mark) for step in new]:
            return next((step.line for step in new if (step.position, step.mark) not in known), start)
        # An assignment makes a name local even in a branch that is never taken.
        used = {name for step in old for name in step.mentions.names | step.mentions.bound}
        before, after = self.old.scope(function), self.new.scope(function)
        rebound = before.local ^ after.local | before.shared ^ after.shared | before.imported ^ after.imported
        return start if used & rebound else None


def _by_text(source: Source) -> dict[Hashable, list[ast.AST]]:
    found: dict[Hashable, list[ast.AST]] = {
        (name, source.text(node)): [node] for name, node in source.functions.items()
    }
    for node in (unit.node for unit in source.units):
        # Many statements may share one huge line.
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and node.col_offset < 40:
            found.setdefault(source.text(node), []).append(node)
    return found
