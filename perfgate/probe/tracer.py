"""Counts the lines that the repository's code runs, in every thread."""

from __future__ import annotations

import os
import sys
import threading
from collections import defaultdict
from types import CodeType, FrameType
from typing import Any

_LINE_LIMIT = 300_000
"""Past this count on one line, only the function's calls are counted: tracing is ten times slower."""
_OUTSIDE: Any = object()
_IGNORED: Any = object()
_PROBE = os.path.dirname(__file__)


class Counts:
    """What one code object did."""

    __slots__ = ("calls", "code", "lines", "on_line", "outward", "path", "saturated")

    def __init__(self, code: CodeType, path: str) -> None:
        self.code, self.path = code, path
        self.calls = self.outward = 0
        self.saturated = False
        self.lines: defaultdict[int, int] = defaultdict(int)
        lines = self.lines

        def on_line(frame: FrameType, event: str, _: Any) -> Any:
            if event == "line":
                number = frame.f_lineno
                lines[number] = seen = lines[number] + 1
                if seen >= _LINE_LIMIT:
                    self.saturated = True
                    frame.f_trace_lines = False
            return on_line

        self.on_line = on_line


class Tracer:
    def __init__(self, roots: list[str]) -> None:
        self._roots = tuple(root + os.sep for root in roots)
        self._paths: dict[str, str | None] = {}
        # By id, because equal code in two files compares equal. `_alive` keeps the ids taken.
        self._known: dict[int, Any] = {}
        self._alive: list[CodeType] = []
        self._counts: list[Counts] = []
        self.on_call = self._make_on_call()

    def start(self) -> None:
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def stop(self) -> None:
        sys.settrace(None)
        threading.settrace(None)  # type: ignore[arg-type,unused-ignore]

    def own_path(self, filename: str) -> str | None:
        """The real path of a code object's file, if it is one that perfgate follows."""
        if filename not in self._paths:
            path = filename if filename.startswith("<") else os.path.realpath(filename)
            self._paths[filename] = path if path.startswith(self._roots) else None
        return self._paths[filename]

    def take(self) -> list[dict[str, Any]]:
        """The counts since the last take."""
        taken = []
        for counts in list(self._counts):
            if counts.calls or counts.lines:
                taken.append(
                    {
                        "path": counts.path,
                        "name": counts.code.co_name,
                        "line": counts.code.co_firstlineno,
                        "work": sum(list(counts.lines.values())) + counts.outward,
                    }
                )
                counts.calls = counts.outward = 0
                counts.saturated = False
                counts.lines.clear()
        return taken

    def _meet(self, code: CodeType) -> Any:
        filename = code.co_filename
        # What the import system does depends on caches, and the count must not.
        if filename.startswith((_PROBE, "<frozen importlib", "<frozen zipimport")):
            entry: Any = _IGNORED
        elif path := self.own_path(filename):
            entry = Counts(code, path)
            self._counts.append(entry)
        else:
            entry = _OUTSIDE
        self._alive.append(code)
        self._known[id(code)] = entry
        return entry

    def _make_on_call(self) -> Any:
        known, meet = self._known.get, self._meet

        def on_call(frame: FrameType, _event: str, _: Any) -> Any:
            entry: Any = known(id(frame.f_code)) or meet(frame.f_code)
            if entry is _OUTSIDE:
                # Outside work is charged to the nearest repository function on the stack.
                caller = frame.f_back
                for _ in range(40):
                    entry = known(id(caller.f_code), _IGNORED) if caller else _IGNORED
                    if entry is not _OUTSIDE or not caller:
                        if entry is not _IGNORED:
                            entry.outward += 1
                        break
                    caller = caller.f_back
            elif entry is not _IGNORED:
                entry.calls += 1
                if not entry.saturated:
                    return entry.on_line
                entry.outward += 1
            return None

        return on_call
