"""One sample of energy: as many runs of a benchmark as it takes to fill a window."""

import contextlib
import math
import statistics
from collections.abc import Iterator, Sequence

from perfgate.metrics.energy.rapl import Misread, Rapl
from perfgate.metrics.metric import Unmeasurable
from perfgate.probe.counters import Mark, now

_MOST_MISREADS = 6
_MARGIN = 1.05
"""Calls are sized to overfill a window a little, as a second batch would add two more cut updates."""
MOST_STRETCH = 15
"""A window may take this many times its length, with the set-ups between its runs."""


class Window:
    def __init__(self, meter: Rapl, length: float) -> None:
        self.meter = meter
        self.length = length
        self.seconds = 0.0
        self.operations = 0.0
        self._joules: dict[str, float] = {}
        self._polls: list[Mark] = []
        self._misreads: list[str] = []
        self._spent = 0.0

    @contextlib.contextmanager
    def open(self, expected: float = math.inf) -> Iterator["Window"]:
        """Around each run, which may last about `expected` seconds and ends by calling `add`."""
        started = now()
        with self.meter.polling(expected) as self._polls:
            yield self
        self._spent += now() - started

    def add(self, start: Mark, end: Mark, seconds: float, operations: float = 1) -> None:
        """Count `seconds` of the time between two marks: taking them is no part of the benchmark."""
        try:
            watts = self.meter.watts(start, end, list(self._polls))
        except Misread as misread:
            self.refuse(str(misread))
            return
        so_far = self._joules or dict.fromkeys(watts, 0.0)
        self._joules = {
            name: joules + watts[name] * seconds for name, joules in so_far.items() if name in watts
        }
        self.seconds += seconds
        self.operations += operations
        if self.seconds >= self.length and not self.meter.total(self._joules):
            self.refuse("the RAPL counters stopped moving")
            self.seconds = self.operations = self._spent = 0.0

    def refuse(self, reason: str) -> None:
        """Note a run that could not be counted."""
        self._misreads.append(reason)

    def is_full(self) -> bool:
        """Raises Unmeasurable once it is plain that it never will be."""
        if self.seconds >= self.length:
            return True
        if len(self._misreads) >= _MOST_MISREADS:
            raise Unmeasurable(self._misreads[-1])
        if self._spent < MOST_STRETCH * self.length or not self.seconds:
            return False
        if self.seconds >= self.meter.shortest_window and self.meter.total(self._joules):
            return True
        raise Unmeasurable(
            "it is too brief beside the set-up that each run needs to fill the shortest valid window "
            f"({self.meter.shortest_window * 1000:.0f} ms); give each run more work"
        )

    def calls_to_fill(self, seconds_per_call: float, longest: float = math.inf) -> int:
        if self.operations:
            seconds_per_call = self.seconds / self.operations
        wanted = min(self.length * _MARGIN - self.seconds, longest)
        return max(1, math.ceil(wanted / max(seconds_per_call, 1e-10)))

    @property
    def joules(self) -> float:
        """For one operation."""
        return self.meter.total(self._joules) / self.operations

    @property
    def watts(self) -> float:
        return self.meter.total(self._joules) / self.seconds

    @property
    def domains(self) -> dict[str, float]:
        """Joules for one operation."""
        return {domain: joules / self.operations for domain, joules in self._joules.items()}


def typical_domains(windows: Sequence[Window]) -> dict[str, float]:
    """The median joules for one operation, in each domain that every window could read."""
    readings = [window.domains for window in windows]
    common = [domain for domain in readings[0] if all(domain in each for each in readings)]
    return {domain: statistics.median(each[domain] for each in readings) for domain in common}
