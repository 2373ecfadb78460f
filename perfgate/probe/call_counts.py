"""Counts who calls whom with the C profiler, at less than half the cost of any trace function."""

from __future__ import annotations

import sys
from _lsprof import Profiler
from types import CodeType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    Callees = dict[Any, int]


class CallCounts:
    """Of the current thread, from when it is made until `stop`."""

    def __init__(self) -> None:
        self._profiler = Profiler()
        self._profiler.enable(subcalls=True, builtins=True)

    def stop(self) -> list[tuple[CodeType, Callees]] | None:
        """Each Python function that ran, with its calls. None if another profiler took this one's place."""
        is_intact = sys.getprofile() is self._profiler  # type: ignore[comparison-overlap]
        self._profiler.disable()
        if not is_intact:
            return None
        entries: list[Any] = self._profiler.getstats()
        return [(each.code, _callees(each)) for each in entries if isinstance(each.code, CodeType)]


def calls_made_by(call: Callable[[], Any]) -> float:
    """Of functions in Python and in C."""
    profiler: Any = Profiler()
    try:
        profiler.enable(subcalls=False, builtins=True)
        call()
    finally:
        profiler.disable()
    return float(sum(entry.callcount for entry in profiler.getstats()))


def _callees(entry: Any) -> Callees:
    """A function in C goes by its description."""
    counts: Callees = {}
    for call in entry.calls or ():
        code = call.code
        key = (code.co_filename, code.co_firstlineno) if isinstance(code, CodeType) else code
        counts[key] = counts.get(key, 0) + call.callcount
    return counts
