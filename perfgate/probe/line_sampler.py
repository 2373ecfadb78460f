"""Samples stacks with the line that is running, even inside C.

A sampler in Python sees a thread only where that lets go of the interpreter, which may be a line or a
function after the one that took the time. faulthandler writes the stack from the signal handler itself.
"""

from __future__ import annotations

import atexit
import faulthandler
import json
import os
import signal
import sys
import traceback
from _lsprof import Profiler
from time import perf_counter
from types import CodeType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SAMPLES, CALLS = "PERFGATE_SAMPLES", "PERFGATE_CALLS"
"""The variables that name a folder to which a new Python is to write the one or the other."""
_LEAST_INTERVAL = 0.001
_DEEPEST = 100
"""faulthandler writes no more frames of a thread."""


class LineSampler:
    """Writes `PID.stacks`: the interval, the seconds that writing one frame takes, and the samples."""

    def __init__(self, folder: str) -> None:
        self._file = os.open(os.path.join(folder, f"{os.getpid()}.stacks"), os.O_WRONLY | os.O_CREAT, 0o600)
        self._interval = self._frame_seconds = 0.0
        self._calibrate()
        os.write(self._file, f"{self._interval} {self._frame_seconds}\n".encode())
        # This is what the signal does once faulthandler has gone, as Python ends.
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        faulthandler.register(signal.SIGALRM, self._file, all_threads=True)

    def _calibrate(self) -> None:
        depth, times = sum(1 for _ in traceback.walk_stack(sys._getframe())), []
        for _ in range(5):
            start = perf_counter()
            faulthandler.dump_traceback(self._file, all_threads=False)
            times.append(perf_counter() - start)
        os.ftruncate(self._file, os.lseek(self._file, 0, os.SEEK_SET))
        self._frame_seconds = min(times) / depth
        threads = len(sys._current_frames())
        self._interval = max(_LEAST_INTERVAL, 2 * self._frame_seconds * (_DEEPEST + 10 * threads))

    def start(self) -> None:
        """From a random point of the interval, so that stretches shorter than it get their share."""
        phase = (int.from_bytes(os.urandom(2), "big") + 1) / 0x10000
        signal.setitimer(signal.ITIMER_REAL, max(phase * self._interval, 1e-6), self._interval)

    def stop(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)


class CallCounter:
    """Writes `PID.calls`: how often one operation calls each function in the current thread."""

    def __init__(self, folder: str, operations: int) -> None:
        self._operations = operations
        self._path = os.path.join(folder, f"{os.getpid()}.calls")
        self._profiler: Any = Profiler()

    def start(self) -> None:
        self._profiler.enable(subcalls=False, builtins=False)

    def stop(self) -> None:
        self._profiler.disable()
        counts = [
            (
                each.code.co_filename,
                each.code.co_name,
                each.code.co_firstlineno,
                each.callcount / self._operations,
            )
            for each in self._profiler.getstats()
            if isinstance(each.code, CodeType)
        ]
        with open(self._path, "w") as file:
            json.dump(counts, file)


if TYPE_CHECKING:
    Observer = LineSampler | CallCounter


def observer(request: dict[str, Any], is_in_child: bool) -> Observer | None:
    """None for a benchmark that runs in a Python of its own, which is told to observe itself."""
    is_sampling = request["do"] == "stacks"
    if is_in_child:
        os.environ[SAMPLES if is_sampling else CALLS] = request["folder"]
        return None
    return (
        LineSampler(request["folder"]) if is_sampling else CallCounter(request["folder"], request["number"])
    )


def observe_this_process() -> None:
    own = LineSampler(os.environ[SAMPLES]) if SAMPLES in os.environ else CallCounter(os.environ[CALLS], 1)
    own_pid = os.getpid()
    atexit.register(lambda: os.getpid() == own_pid and own.stop())
    own.start()
