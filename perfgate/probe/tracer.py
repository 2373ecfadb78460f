"""Counts the lines that the repository's code runs, in every thread."""

from __future__ import annotations

import os
import sys
import threading
from collections import defaultdict
from types import CodeType, FrameType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LINE_LIMIT = 300_000
"""Past this count on one line, only the function's calls are counted: tracing is ten times slower."""
_PROBE = os.path.dirname(__file__)
_identity = object.__hash__
"""Equal code in two files compares equal, and id() would wake the audit hook on every call."""


def _exists(path: str) -> bool:
    return os.access(path, os.F_OK)  # os.stat is watched, and the watcher asks the tracer.


class Counts:
    """What one code object did."""

    __slots__ = ("calls", "code", "lines", "maker", "on_line", "path", "saturated")

    def __init__(self, code: CodeType, path: str | None, running: list[Any], maker: CodeType | None) -> None:
        self.code, self.path = code, path
        self.maker = maker
        """For generated code, the repository's code that made it."""
        self.calls = 0
        self.saturated = False
        self.lines: defaultdict[int, int] = defaultdict(int)
        self.on_line: Any = None
        lines = self.lines

        def on_line(frame: FrameType, event: str, _: Any) -> Any:
            if event == "line":
                running[0] = on_line
                number = frame.f_lineno
                lines[number] = seen = lines[number] + 1
                if seen >= _LINE_LIMIT:
                    self.saturated = True
                    frame.f_trace_lines = False
            elif event == "return" and frame.f_back:
                running[0] = frame.f_back.f_trace or running[0]
            return on_line

        if path or maker:
            self.on_line = on_line


class Tracer:
    def __init__(self, roots: list[str]) -> None:
        self._roots = tuple(root + os.sep for root in roots)
        self._paths: dict[str, str | None] = {}
        self._known: dict[int, Counts] = {}
        self._ignored: set[Counts] = set()
        self._homes: dict[Counts, str | None] = {}
        """For generated code, the file whose globals it runs with."""
        self._makers: dict[int, tuple[CodeType, CodeType]] = {}
        """With the generated code itself, which keeps its identity taken."""
        # Calls to outside code are charged to the repository function that ran a line last.
        self._running: list[Any] = [None]
        self._outward: defaultdict[Any, int] = defaultdict(int)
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
            self._paths[filename] = path if path.startswith(self._roots) and _exists(path) else None
        return self._paths[filename]

    def note_execution(self, code: CodeType) -> None:
        """If `exec` is about to run generated code, remember who generated it."""
        if code.co_filename.startswith("<frozen") or _exists(code.co_filename):
            return
        frame: FrameType | None = sys._getframe()
        while frame and not self.own_path(frame.f_code.co_filename):
            if frame.f_code.co_filename.startswith("<frozen importlib"):
                return  # Another package's own affair.
            frame = frame.f_back
        waiting = [code]
        while frame and waiting:
            each = waiting.pop()
            self._makers[_identity(each)] = each, frame.f_code
            waiting += (inner for inner in each.co_consts if isinstance(inner, CodeType))

    def take(self) -> dict[str, Any]:
        """What ran since the last take, and the names that outside and generated code may look up."""
        code, generated = [], []
        members: set[str] = set()
        ran_packages = False
        for counts in list(self._known.values()):
            if counts.on_line and (counts.calls or counts.lines):
                lines, owner = dict(counts.lines), counts.maker or counts.code
                work = sum(lines.values()) + self._outward[counts.on_line] + counts.calls * counts.saturated
                code.append(
                    {
                        "path": self.own_path(owner.co_filename),
                        "name": owner.co_name,
                        "line": owner.co_firstlineno,
                        "lines": None if counts.saturated else list(filter(None, lines)),
                        "work": work,
                        "is_generated": counts.maker is not None,
                    }
                )
            if counts.calls and counts in self._homes:
                generated.append({"home": self._homes[counts], "names": counts.code.co_names})
            elif counts.calls and not counts.path and counts.code.co_name != "<module>":
                members.update(counts.code.co_names)
                ran_packages = ran_packages or "-packages/" in counts.code.co_filename
            counts.calls, counts.saturated = 0, False
            counts.lines.clear()
        self._outward.clear()
        self._running[0] = None
        return {
            "code": code,
            "generated": generated,
            "members": sorted(members),
            "ran_packages": ran_packages,
        }

    def _meet(self, frame: FrameType, code: CodeType) -> Counts:
        filename = code.co_filename
        # What the import system does depends on caches, and the count must not.
        is_ignored = filename.startswith((_PROBE, "<frozen importlib", "<frozen zipimport"))
        is_ignored |= "/_distutils_hack/" in filename or "/__editable__" in filename
        maker = self._makers.get(_identity(code), (None, None))[1]
        counts = Counts(code, None if is_ignored else self.own_path(filename), self._running, maker)
        if is_ignored:
            self._ignored.add(counts)
        elif not (counts.path or filename.startswith("<frozen") or _exists(filename)):
            self._homes[counts] = self.own_path(str(frame.f_globals.get("__file__") or "<none>"))
        self._known[_identity(code)] = counts
        return counts

    def _make_on_call(self) -> Any:
        known, meet, ignored = self._known.get, self._meet, self._ignored
        running, outward = self._running, self._outward

        def on_call(frame: FrameType, _event: str, _: Any) -> Any:
            code = frame.f_code
            counts = known(_identity(code)) or meet(frame, code)
            if counts.on_line:
                counts.calls += 1
                return None if counts.saturated else counts.on_line
            if counts not in ignored:
                counts.calls += 1
                outward[running[0]] += 1
            return None

        return on_call
