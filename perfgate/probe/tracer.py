"""Follows the project's code, in every thread, as closely as each phase needs.

| Phase | Calls | Lines |
| load | which functions ran | which ran, outside functions |
| warm | counted | counted |
| any other | which functions ran | which ran for the first time |

Without `sys.monitoring`, even the last is slow. So later calls can be checked against the warm call by their
numbers of calls alone: a function that makes more than it did there may have run any of its lines.
"""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator
from types import CodeType, FrameType

from . import monitoring
from .call_counts import CallCounts
from .code_counts import CYTHON, OutsideCode, OwnCode
from .origins import PROBE, Origins, exists, is_standard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    Observer = Callable[[FrameType], None]

_IS_FUNCTION = 1
"""A flag of code objects, which modules and class bodies lack."""
_identity = object.__hash__
"""Equal code in two files compares equal, and id() would wake the audit hook on every call."""


class Tracer:
    def __init__(self, origins: Origins, observer_for: Callable[[FrameType], Observer | None]) -> None:
        """`observer_for` is shown the first call of each code object, and says who is to see them all."""
        self._origins = origins
        self._observer_for = observer_for
        self._phase = ""
        self._own: dict[int, OwnCode] = {}
        self._outside: dict[int, OutsideCode] = {}
        self._entered: dict[int, OwnCode] = {}
        """The part of `_own` that has run in this phase."""
        self._entered_outside: dict[int, OutsideCode] = {}
        self._makers: dict[int, tuple[CodeType, CodeType]] = {}
        """With the generated code itself, which keeps its identity taken."""
        # Calls to outside code are charged to the project's function that ran a line last.
        self._running: list[Any] = [None]
        self._on_call = self._make_on_call()
        self._uses_settrace = False
        self._is_intact = True
        self._warm_callees: dict[int, dict[Any, int]] = {}
        tool = monitoring.free_tool()
        self._monitor = None if tool is None else monitoring.Monitor(tool, self._on_start, self._on_new_line)

    @property
    def are_lines_cheap(self) -> bool:
        """Where the C profiler itself uses `sys.monitoring`, it is no help."""
        return sys.version_info >= (3, 12)

    @contextlib.contextmanager
    def learning_calls(self) -> Iterator[None]:
        """Around the warm call."""
        counts = None if self.are_lines_cheap else CallCounts()
        try:
            yield
        finally:
            found = counts and counts.stop()
            self._warm_callees = {_identity(code): callees for code, callees in found or ()}

    @contextlib.contextmanager
    def comparing_calls(self, times: int) -> Iterator[None]:
        """Around so many further calls, in the current thread instead of the trace function."""
        self._is_intact &= sys.gettrace() is self._on_call
        sys.settrace(None)
        counts = CallCounts()
        try:
            yield
        finally:
            found = counts.stop()
            self._is_intact &= found is not None
            for code, callees in found or ():
                self._compare_calls(code, callees, times)
            sys.settrace(self._on_call)

    def _compare_calls(self, code: CodeType, callees: dict[Any, int], times: int) -> None:
        key = _identity(code)
        maker, usual = self._makers.get(key, (None, None))[1], self._warm_callees.get(key)
        if code.co_filename.startswith(PROBE) or not (maker or self._origins.own_path(code.co_filename)):
            return
        if usual is None or any(count > times * usual.get(callee, 0) for callee, count in callees.items()):
            own = self._entered.setdefault(key, self._own.get(key) or OwnCode(code, maker, self._running))
            own.calls += 1
            own.is_saturated = own.is_irregular = True

    def start(self, phase: str) -> None:
        self._phase = phase
        self._uses_settrace = phase == "warm" or not self._monitor
        # What is under way, as in a thread that an earlier phase started, gets no call event.
        for frame in sys._current_frames().values():
            self._follow_stack(frame)
        if self._monitor:
            self._monitor.start()
        if self._uses_settrace:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)

    def stop(self) -> bool:
        """Whether it was still on. An error inside a trace function removes that without a word."""
        is_intact = self._is_intact and (not self._uses_settrace or sys.gettrace() is self._on_call)
        if self._uses_settrace:
            sys.settrace(None)
            threading.settrace(None)  # type: ignore[arg-type,unused-ignore]
        if self._monitor:
            self._monitor.stop()
        self._uses_settrace = False
        return is_intact

    def note_execution(self, code: CodeType) -> None:
        """If `exec` is about to run generated code, remember who generated it."""
        if code.co_filename.startswith("<frozen") or exists(code.co_filename):
            return
        maker, waiting = next(self._origins.own_callers(), None), [code]
        while maker and waiting:
            each = waiting.pop()
            self._makers[_identity(each)] = each, maker.f_code
            waiting += (inner for inner in each.co_consts if isinstance(inner, CodeType))

    def take(self) -> dict[str, Any]:
        """What ran since the last take."""
        entered, outside = list(self._entered.values()), list(self._entered_outside.values())
        self._entered.clear()
        self._entered_outside.clear()
        self._running[0] = None
        code = [self._describe(each) for each in entered if each.calls or each.lines]
        for each in entered:
            each.reset()
        return {"code": code, "packages": sorted({each.package for each in outside} - {""})}

    def _describe(self, own: OwnCode) -> dict[str, Any]:
        owner, lines = own.maker or own.code, dict(own.lines)
        if self._phase == "warm":
            own.unseen("again").difference_update(lines)
        is_module = own.code.co_name == "<module>"
        return {
            "path": self._origins.own_path(owner.co_filename),
            "name": owner.co_name,
            "line": owner.co_firstlineno,
            "is_function": bool(owner.co_flags & _IS_FUNCTION),
            "is_generated": own.maker is not None,
            "lines": list(filter(None, lines)),
            "is_whole": own.is_saturated or (is_module and own.unseen(self._phase) <= lines.keys()),
            "is_irregular": own.is_irregular,
            "work": sum(lines.values()) + own.calls_outside + (own.calls if own.is_saturated else 0),
        }

    def _follow_stack(self, frame: FrameType | None) -> None:
        while frame:
            if self._origins.own_path(frame.f_code.co_filename):
                entered = self._enter(frame)
                if self._uses_settrace and isinstance(entered, OwnCode):
                    frame.f_trace = entered.on_line
            frame = frame.f_back

    def _enter(self, frame: FrameType) -> OwnCode | OutsideCode:
        """For the first call of some code in a phase."""
        code = frame.f_code
        key = _identity(code)
        found = self._own.get(key) or self._outside.get(key) or self._meet(frame)
        if isinstance(found, OutsideCode):
            self._entered_outside[key] = found
            return found
        self._entered[key] = found
        found.on_line = None
        if self._phase == "load" and code.co_name != "<module>":
            return found
        if self._monitor:
            self._monitor.follow_lines(code)
        if self._phase == "warm":
            found.count_lines()
        elif not self._monitor:
            found.find_new_lines(self._phase)
        return found

    def _meet(self, frame: FrameType) -> OwnCode | OutsideCode:
        code = frame.f_code
        key, filename = _identity(code), code.co_filename
        # What the import system does depends on caches, and the count must not.
        is_ignored = filename.startswith((PROBE, "<frozen importlib", "<frozen zipimport"))
        is_ignored |= (
            "/_distutils_hack/" in filename or "/__editable__" in filename or filename.endswith(CYTHON)
        )
        maker = self._makers.get(key, (None, None))[1]
        found: OwnCode | OutsideCode
        if not is_ignored and (maker or self._origins.own_path(filename)):
            self._own[key] = found = OwnCode(code, maker, self._running)
        else:
            module = "" if is_ignored or is_standard(filename) else str(frame.f_globals.get("__name__"))
            self._outside[key] = found = OutsideCode(
                code, module.partition(".")[0], is_counted=not is_ignored
            )
        if not is_ignored:
            found.observer = self._observer_for(frame)
        return found

    def _make_on_call(self) -> Any:
        entered, entered_outside, running = self._entered.get, self._entered_outside.get, self._running

        def on_call(frame: FrameType, _event: str, _: Any) -> Any:
            key = _identity(frame.f_code)
            found: Any = entered(key) or entered_outside(key) or self._enter(frame)
            if found.observer:
                found.observer(frame)
            if type(found) is OwnCode:
                found.calls += 1
                return found.on_line
            if running[0] and found.is_counted:
                running[0].calls_outside += 1
            return found.on_line

        return on_call

    def _on_start(self, frame: FrameType) -> bool:
        key = _identity(frame.f_code)
        found = self._entered.get(key) or self._entered_outside.get(key) or self._enter(frame)
        found.calls = found.calls or 1
        if found.observer:
            found.observer(frame)
        return found.observer is not None

    def _on_new_line(self, code: CodeType, line: int) -> None:
        if own := self._entered.get(_identity(code)):
            own.lines.setdefault(line, 0)
