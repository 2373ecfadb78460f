"""Finds what runs with `sys.monitoring`, of Python 3.12 and later. Each place costs one callback a phase."""

from __future__ import annotations

import sys
from types import CodeType, FrameType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_monitoring: Any = getattr(sys, "monitoring", None)
_UNASSIGNED_TOOLS = (4, 3)
"""Debuggers, coverage tools and profilers each have a number of their own."""


class Monitor:
    def __init__(
        self, tool: int, on_start: Callable[[FrameType], bool], on_line: Callable[[CodeType, int], None]
    ) -> None:
        """`on_start` returns whether it wants to see further calls of that code."""
        self._tool, events, disable = tool, _monitoring.events, _monitoring.DISABLE
        self._followed: list[CodeType] = []

        def started(_code: CodeType, _offset: int) -> Any:
            return None if on_start(sys._getframe(1)) else disable

        def reached(code: CodeType, line: int) -> Any:
            on_line(code, line)
            return disable

        _monitoring.use_tool_id(tool, "perfgate")
        _monitoring.register_callback(tool, events.PY_START, started)
        _monitoring.register_callback(tool, events.PY_RESUME, started)
        _monitoring.register_callback(tool, events.LINE, reached)

    def start(self) -> None:
        _monitoring.set_events(self._tool, _monitoring.events.PY_START | _monitoring.events.PY_RESUME)
        _monitoring.restart_events()

    def follow_lines(self, code: CodeType) -> None:
        _monitoring.set_local_events(self._tool, code, _monitoring.events.LINE)
        self._followed.append(code)

    def stop(self) -> None:
        _monitoring.set_events(self._tool, 0)
        while self._followed:
            _monitoring.set_local_events(self._tool, self._followed.pop(), 0)


def free_tool() -> int | None:
    """None where there is no `sys.monitoring`, or no number left."""
    return next((tool for tool in _UNASSIGNED_TOOLS if _monitoring and not _monitoring.get_tool(tool)), None)
