"""What a tracer saw of source lines, in any language, and the functions that they belong to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from perfgate.common.text import lies_in, portable
from perfgate.git.repository import SUBMODULE
from perfgate.languages import definitions
from perfgate.languages.limits import LARGEST_PARSED
from perfgate.languages.outline import Function
from perfgate.languages.table import is_source, outline_of
from perfgate.model.profile import MODULE, Cost
from perfgate.tracers.tracer import UNKNOWN_LINE, CallCounts, Frame, Stack, function_costs
from perfgate.workspace.side import Side

Line = tuple[str, int]
_ANY_CHECKOUT = re.compile(r".*/perfgate-run-[^/]*/side\d+/checkout/")
"""A compiler cache may hand back an object that names the checkout in which it was first built."""


@dataclass
class Coverage:
    ran: dict[str, set[int]] = field(default_factory=dict)
    idle: dict[str, set[int]] = field(default_factory=dict)
    """Lines that have code, none of which ran."""
    work: dict[Line, float] = field(default_factory=dict)
    """In one operation."""
    calls: dict[Line, float] = field(default_factory=dict)
    """How often one operation enters the function or the block that starts on a line."""

    def add_work(self, line: Line, amount: float) -> None:
        self.work[line] = self.work.get(line, 0) + amount


class Sources:
    """The source files in one side's checkout."""

    def __init__(self, side: Side) -> None:
        self.side = side
        self.tracked = side.repo.files(side.revision.tree)
        self._submodules = [path for path, entry in self.tracked.items() if entry.mode == SUBMODULE]
        self.name = cache(self._name)
        self.parsed = cache(self._parsed)
        self.functions = cache(self._functions)
        self.frame = cache(self._frame)

    @staticmethod
    def of(side: Side) -> "Sources":
        return side.once(Sources, lambda: Sources(side))

    def is_versioned(self, path: str) -> bool:
        return path in self.tracked or any(lies_in(path, folder) for folder in self._submodules)

    def _name(self, path: str) -> str | None:
        """A file in the checkout, from the way that a tool spells it."""
        real = os.path.realpath(self.side.root / _ANY_CHECKOUT.sub("", path))
        is_inside = real.startswith(f"{self.side.root}/") and os.path.isfile(real)
        return portable(os.path.relpath(real, self.side.root)) if is_inside else None

    def listed(self, folders: Iterable[str]) -> set[str]:
        """The names of folders in the checkout."""
        return {portable(folder[len(str(self.side.root)) + 1 :]) for folder in folders}

    def read(self, path: str) -> bytes | None:
        try:
            file = self.side.root / path
            return file.read_bytes() if file.stat().st_size <= LARGEST_PARSED else None
        except OSError:
            return None

    def _parsed(self, path: str) -> definitions.Parsed | None:
        text = self.read(path) if definitions.language_of(path) else None
        return None if text is None else definitions.parse(path, text)

    def _functions(self, path: str) -> list[Function]:
        """Innermost first."""
        text = self.read(path)
        outline = outline_of(path, text) if text and is_source(path) else None
        return sorted(
            outline.functions.values() if outline else (), key=lambda each: each.last_line - each.line
        )

    def function_at(self, path: str, line: int) -> tuple[str, int] | None:
        """Its name and its first line."""
        if parsed := self.parsed(path):
            return next(((each.name, each.line) for each in parsed.at(line) if each.kind == "function"), None)
        spans = self.functions(path)
        return next(((each.name, each.line) for each in spans if each.line <= line <= each.last_line), None)

    def _frame(self, path: str, line: int) -> Frame:
        return Frame(path, *(self.function_at(path, line) or (MODULE, 1)))

    def stack(self, sampled: Iterable[Frame], weight: float) -> Stack:
        """From a sampler's frames, callers first. Time in a library is charged to its caller."""
        frames, lines, charged = [], [], None
        for each in sampled:
            if name := self.name(each.path):
                charged = self.frame(name, each.line)
                frames.append(charged)
                lines.append(each.line or UNKNOWN_LINE)
            else:
                frames.append(each)
                lines.append(0)
        return Stack(tuple(frames), weight, (charged,) if charged else (), tuple(lines))

    def call_counts(self, coverage: Coverage) -> CallCounts:
        counts = {}
        # A closure counts for the function around it, whose own entry comes first.
        for (path, line), calls in sorted(coverage.calls.items(), reverse=True):
            counts[path, self.frame(path, line).function] = calls
        return counts

    def costs(self, coverage: Coverage, stacks: Sequence[Stack] = ()) -> dict[str, dict[str, Cost]]:
        """Those of the functions in tracked files."""
        work = defaultdict[Frame, float](float)
        for (path, line), amount in coverage.work.items():
            if path in self.tracked and (frame := self.frame(path, line)).function != MODULE:
                work[frame] += amount
        costs = function_costs(work, stacks)
        for functions in costs.values():
            functions.pop(MODULE, None)
        return {path: functions for path, functions in costs.items() if functions and path in self.tracked}
