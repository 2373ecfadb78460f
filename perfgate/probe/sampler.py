"""Finds each function's share of the time by sampling: under a tracer, times are distorted."""

from __future__ import annotations

import _thread
import sys
from collections import defaultdict
from time import perf_counter, sleep
from types import FrameType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_INTERVAL = 0.0003


class Sampler:
    def __init__(self, own_path: Callable[[str], str | None]) -> None:
        self._own_path = own_path
        self._seconds: defaultdict[tuple[str, str, int], float] = defaultdict(float)
        self._running = True
        sys.setswitchinterval(_INTERVAL)
        # A bare thread, which code that counts or joins threads does not see.
        _thread.start_new_thread(self._run, ())

    def stop(self) -> list[dict[str, Any]]:
        self._running = False
        return [
            {"path": path, "name": name, "line": line, "seconds": seconds}
            for (path, name, line), seconds in list(self._seconds.items())
        ]

    def _run(self) -> None:
        last, own_thread = perf_counter(), _thread.get_ident()
        while self._running:
            sleep(_INTERVAL)
            now = perf_counter()
            for thread, frame in sys._current_frames().items():
                if thread != own_thread:
                    self._charge(frame, now - last)
            last = now

    def _charge(self, frame: FrameType | None, seconds: float) -> None:
        while frame:
            code = frame.f_code
            if path := self._own_path(code.co_filename):
                self._seconds[path, code.co_name, code.co_firstlineno] += seconds
                return
            frame = frame.f_back
