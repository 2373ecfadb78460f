"""Reads energy counters, as powercap files or as perf events. perfgate finds them, and does the sums."""

from __future__ import annotations

import os
import struct
import sys
from os import close, read
from os import open as open_file
from time import monotonic, sleep
from typing import NamedTuple, Optional, Union

Source = Union[str, list[int]]
"""The path of a file, or a perf event's type, config and CPU."""
_PATIENCE = 0.5
"""Seconds to wait for a file that is being rewritten, as one that mirrors another machine's may be."""
_PERF_EVENT_OPEN = {8: 298, 4: 336}
"""The system call by pointer size on x86, which alone has RAPL."""
_ATTRIBUTE_BYTES = 64
_CLOSE_ON_EXEC = 8


class Count(NamedTuple):
    """A counter's value, between two readings of a clock that all processes share."""

    before: float
    value: int
    after: float


Mark = list[Optional[Count]]
"""Every counter at one moment, with None for one that could not be read."""


def now() -> float:
    return monotonic()  # On Linux, one clock for all processes.


class Counter:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._event: int | None = None

    def read(self) -> Count:
        """Raises OSError, or ValueError for a file that holds no number."""
        if self._event is None and not isinstance(self.source, str):
            self._event = _open_event(*self.source)
        deadline = now() + _PATIENCE
        while True:
            before = now()
            value = self._value()
            if value is not None:
                return Count(before, value, now())
            if before > deadline:
                raise ValueError("it is empty")
            sleep(0.00002)

    def _value(self) -> int | None:
        if self._event is not None:
            return int.from_bytes(read(self._event, 8), sys.byteorder)
        # Opened anew each time, as the file may have been replaced.
        descriptor = open_file(str(self.source), os.O_RDONLY | os.O_NONBLOCK)
        try:
            text = read(descriptor, 32).strip()
        finally:
            close(descriptor)
        if text and not text.isdigit():
            raise ValueError("it does not hold a whole number")
        return int(text) if text else None

    def close(self) -> None:
        if self._event is not None:
            close(self._event)
            self._event = None


def mark(counters: list[Counter]) -> Mark:
    counts: Mark = []
    for counter in counters:
        try:
            counts.append(counter.read())
        except (OSError, ValueError):
            counts.append(None)
    return counts


def _open_event(kind: int, config: int, cpu: int) -> int:
    try:
        import ctypes
    except ImportError:
        raise OSError("this Python was built without ctypes") from None
    attributes = ctypes.create_string_buffer(
        struct.pack("IIQ", kind, _ATTRIBUTE_BYTES, config), _ATTRIBUTE_BYTES
    )
    call, every_process, no_group = _PERF_EVENT_OPEN[struct.calcsize("P")], -1, -1
    rest = map(ctypes.c_long, (every_process, cpu, no_group, _CLOSE_ON_EXEC))
    descriptor: int = ctypes.CDLL(None, use_errno=True).syscall(ctypes.c_long(call), attributes, *rest)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
