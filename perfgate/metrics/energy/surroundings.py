"""What the counters hold besides the benchmark: idle power, and other programs."""

import contextlib
import os
import statistics
import time
from pathlib import Path

from perfgate.metrics.energy.rapl import Misread, Rapl
from perfgate.metrics.energy.zones import attribute
from perfgate.probe import meters
from perfgate.probe.counters import now

_IDLE_SLICES = 3
_BUSY_CORES = 0.5
_IDLE_SHIFT = 0.2
"""Idle power may move by this part of what the benchmarks draw before it deserves a warning."""
_BUSY_COLUMNS = (1, 2, 3, 6, 7)
"""user, nice, system, irq and softirq in /proc/stat."""


def idle_watts(meter: Rapl) -> float | None:
    """The power while perfgate sleeps. The median drops the first slice's afterglow, or one blip."""
    slices = []
    for _ in range(_IDLE_SLICES):
        with meter.polling(meter.shortest_window) as polls, contextlib.suppress(Misread):
            start = meter.mark()
            time.sleep(max(meter.shortest_window, 0.05))
            slices.append(meter.total(meter.watts(start, meter.mark(), list(polls))))
    return statistics.median(slices) if any(slices) else None


class Surroundings:
    """Watches from before the first measurement until after the last."""

    def __init__(self, meter: Rapl) -> None:
        self._meter = meter
        self._started, self._others = now(), _others_cpu_seconds()
        self.idle_watts = idle_watts(meter)

    def warnings(self, watts: float) -> list[str]:
        """What may have disturbed benchmarks that drew `watts`. Their processes must have been reaped."""
        before, after = self.idle_watts, idle_watts(self._meter)
        cores = (_others_cpu_seconds() - self._others) / (now() - self._started)
        signs = [f"other programs kept {cores:.1f} cores busy"] if cores > _BUSY_CORES else []
        if before and after and abs(after - before) > _IDLE_SHIFT * watts:
            signs.append(f"idle power went from {before:.3g} W to {after:.3g} W")
        lacking = [f"Energy: {remark}." for remark in self._meter.remarks]
        if not signs:
            return lacking
        return [
            *lacking,
            f"Something else was using the package while energy was measured: {' and '.join(signs)}. "
            "RAPL counts that too, which blurs the comparison. Measure on an otherwise idle machine.",
        ]


def _others_cpu_seconds() -> float:
    """The machine's CPU time so far, less that of this process and its finished children."""
    columns = attribute(Path("/proc/stat")).split()
    ticks = sum(int(columns[index]) for index in _BUSY_COLUMNS) if columns else 0
    return ticks / os.sysconf("SC_CLK_TCK") - meters.cpu_seconds()
