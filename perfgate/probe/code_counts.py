"""What one code object did in the current phase."""

from __future__ import annotations

import dis
from collections import defaultdict
from types import CodeType, FrameType

from .origins import PROBE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_LINE_LIMIT = 300_000
"""Past this count on one line, only the function's calls are counted: tracing is several times slower."""
_EVENT_LIMIT = 1_000_000
"""The same for all lines of a function together, while they are only told from those that never run."""
CYTHON = (".pyx", ".pxd", ".pxi", "stringsource", "<stringsource>")


def _ignore(*_: object) -> None:
    pass


class OutsideCode:
    """Code that is not the project's. Only its calls matter."""

    __slots__ = ("calls", "code", "is_counted", "observer", "on_line", "package")

    def __init__(self, code: CodeType, package: str, *, is_counted: bool) -> None:
        self.code = code
        self.package = package
        """The top-level module that holds it. Empty for the standard library."""
        self.is_counted = is_counted
        self.calls = 0
        self.observer: Callable[[FrameType], None] | None = None
        """Is shown each call."""
        # Cython's line tracing calls whatever the trace function returned, even None.
        self.on_line = _ignore if code.co_filename.endswith(CYTHON) else None


class OwnCode:
    """The project's code, or code that it generated."""

    def __init__(self, code: CodeType, maker: CodeType | None, running: list[Any]) -> None:
        self.code = code
        self.maker = maker
        """For generated code, the project's code that made it."""
        self.calls = 0
        self.calls_outside = 0
        self.lines: defaultdict[int, int] = defaultdict(int)
        self.is_saturated = False
        """It ran too many lines to follow, so any of them may have run."""
        self.is_irregular = False
        """In later calls of the benchmark it made other calls than in the warm one."""
        self.observer: Callable[[FrameType], None] | None = None
        self.on_line: Any = None
        """The local trace function for its next call."""
        self._running = running
        self._unseen: dict[str, set[int]] = {}

    def unseen(self, phase: str) -> set[int]:
        """Its lines that have not yet run in a phase, however often that phase began."""
        if phase not in self._unseen:
            lines = {line for _, line in dis.findlinestarts(self.code) if line}
            # No event reports the line of a `def`.
            self._unseen[phase] = lines - {self.code.co_firstlineno} if len(lines) > 1 else lines
        return self._unseen[phase]

    def count_lines(self) -> None:
        lines, running = self.lines, self._running

        def on_line(frame: FrameType, event: str, _: Any) -> Any:
            if event == "line":
                running[0] = self
                number = frame.f_lineno
                lines[number] = seen = lines[number] + 1
                if seen >= _LINE_LIMIT:
                    self.is_saturated, self.on_line, frame.f_trace = True, None, None
            elif event == "return" and (caller := frame.f_back):
                # Reading `f_code` wakes the audit hook, so it is the last resort.
                if counts := getattr(caller.f_trace, "counts", None):
                    running[0] = counts
                elif caller.f_code.co_filename.startswith(PROBE):
                    running[0] = None

        on_line.counts = self  # type: ignore[attr-defined]
        self.on_line = on_line

    def find_new_lines(self, phase: str) -> None:
        """Once all its lines have run, a function costs no more callbacks."""
        lines, unseen, events = self.lines, self.unseen(phase), 0

        def on_line(frame: FrameType, _event: str, _: Any) -> Any:
            nonlocal events
            events += 1
            if frame.f_lineno in unseen:
                unseen.discard(frame.f_lineno)
                lines[frame.f_lineno] = 1
            if not unseen or events > _EVENT_LIMIT:
                self.is_saturated, self.on_line, frame.f_trace = bool(unseen), None, None

        self.on_line = on_line if unseen else None

    def reset(self) -> None:
        self.calls = self.calls_outside = 0
        self.is_saturated = self.is_irregular = False
        self.lines.clear()
