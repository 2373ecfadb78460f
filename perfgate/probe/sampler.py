"""Samples the stacks of a run without the tracer, under which times are distorted."""

from __future__ import annotations

import _thread
import signal
import sys
import threading
from collections import defaultdict
from time import perf_counter, sleep
from types import FrameType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    Function = tuple[str, str, int]

_INTERVAL = 0.0003
_INTERVAL_PER_FRAME = 0.000005
"""Deep stacks take longer to read, so they are read less often."""
_BETWEEN_WAKE_UPS = 0.5


class Sampler:
    def __init__(self, own_path: Callable[[str], str | None]) -> None:
        self._own_path = own_path
        self._seconds: defaultdict[tuple[Function, tuple[Function, ...]], float] = defaultdict(float)
        self._running = True
        self._woken = perf_counter()
        sys.setswitchinterval(_INTERVAL)
        # A bare thread, which code that counts or joins threads does not see.
        _thread.start_new_thread(self._run, ())

    def stop(self) -> list[dict[str, Any]]:
        """Each stack, callers first, under the innermost function of it that perfgate follows."""
        self._running = False
        return [
            {
                "path": path,
                "name": name,
                "line": line,
                "seconds": seconds,
                "stack": [(self._own_path(file) or file, *rest) for file, *rest in reversed(stack)],
            }
            for ((path, name, line), stack), seconds in list(self._seconds.items())
        ]

    def _run(self) -> None:
        last, own_thread, depth = perf_counter(), _thread.get_ident(), 0
        while self._running:
            sleep(max(_INTERVAL, depth * _INTERVAL_PER_FRAME))
            now, depth = perf_counter(), 0
            for thread, frame in sys._current_frames().items():
                if thread != own_thread:
                    stack = _stack(frame)
                    self._charge(stack, now - last)
                    depth += len(stack)
                    self._wake_waiting_worker(thread, stack, now)
            last = now

    def _wake_waiting_worker(self, thread: int, stack: tuple[Function, ...], now: float) -> None:
        """Python misses a SIGTERM that comes just as a thread starts to wait, until another signal comes."""
        is_waiting = thread == threading.main_thread().ident and "/multiprocessing/" in stack[0][0]
        if is_waiting and now - self._woken > _BETWEEN_WAKE_UPS:
            self._woken = now
            signal.pthread_kill(thread, signal.SIGURG)

    def _charge(self, stack: tuple[Function, ...], seconds: float) -> None:
        """A thread that runs nothing of the project, such as an idle worker, is left out."""
        for file, name, line in stack:
            if path := self._own_path(file):
                self._seconds[(path, name, line), stack] += seconds
                return


def _stack(frame: FrameType | None) -> tuple[Function, ...]:
    """Innermost first."""
    functions = []
    while frame:
        code = frame.f_code
        functions.append((code.co_filename, code.co_name, code.co_firstlineno))
        frame = frame.f_back
    return tuple(functions)
