"""Progress as lines, for a log, where nothing can be redrawn."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from perfgate.common.progress import Progress
from perfgate.common.threads import in_background

_FIRST_LINE, _BETWEEN_LINES, _LONGEST_SILENCE = 2.0, 10.0, 60.0
"""Seconds. A command that ends sooner says nothing."""


class ProgressLog(Progress):
    def __init__(
        self,
        write: Callable[[str], None],
        warn: Callable[[str], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._write, self._warn, self._clock = write, warn, clock
        self._started = self._written = self._stage_started = clock()
        self._step = self._shown = ("", 0, 0)
        self._stage = ("", 0)
        self._pace = 0.0
        """The seconds that each item of this stage has taken."""

    def warn(self, text: str) -> None:
        self._warn(text)

    def step(self, text: str, done: int = 0, total: int = 0) -> None:
        now, stage = self._clock(), (text.partition(" ")[0], total)
        if stage != self._stage or done < self._step[1]:
            self._stage, self._stage_started = stage, now
        self._step, self._pace = (text, done, total), (now - self._stage_started) / done if done else 0

    def write_if_due(self) -> None:
        now, (text, done, total) = self._clock(), self._step
        pause = _LONGEST_SILENCE if self._step == self._shown else _BETWEEN_LINES
        if not text or now - self._written < (pause if self._shown[0] else _FIRST_LINE):
            return
        count = f" ({done:,} of {total:,} done" if total else ""
        left = f", about {_spelled(self._pace * (total - done))} left" if total and done else ""
        self._write(f"[{_spelled(now - self._started)}] {text}{count}{left}{')' if total else ''}")
        self._written, self._shown = now, self._step

    @contextlib.contextmanager
    def running(self) -> Iterator[Progress]:
        """A thread writes the lines, so that one long step is reported too. It all but always sleeps."""
        with in_background(self._write_lines):
            yield self

    def _write_lines(self, is_over: threading.Event) -> None:
        while not is_over.wait(1):
            self.write_if_due()


def _spelled(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
