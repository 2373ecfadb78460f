"""How often each counter moves on this machine, and so how short a measurement may be."""

import re
import statistics
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from perfgate.metrics.energy.zones import Zone, totalled
from perfgate.probe import counters
from perfgate.probe.counters import Count

CONFIDENCE = 0.95
"""The share of a window that must lie clear of the two updates that its ends cut through."""
PATIENCE = 1.0
"""Seconds after which a counter is taken not to move."""
_USUAL_SECONDS = 0.1
_FEWEST_UPDATES = 20
_STALL = 2
"""A value that stands this many times as long as usual shows a stalled machine, not the counter's pace."""


class Pace(NamedTuple):
    interval: float
    """The 95th percentile of the seconds between two updates."""
    watts: float
    values: frozenset[int]


def shortest_window(interval: float) -> float:
    return 2 * interval / (1 - CONFIDENCE)


def calibrate(zones: Sequence[Zone]) -> dict[str, Pace]:
    """Watch the counters in a busy loop. One that never moves is left out."""
    needed = totalled(zone.domain for zone in zones)
    seen: list[list[Count]] = [[] for _ in zones]
    updates = [0] * len(zones)
    started = counters.now()
    while (spent := counters.now() - started) < PATIENCE:
        for index, count in enumerate(counters.mark([zone.counter for zone in zones])):
            if count:
                updates[index] += bool(seen[index]) and count.value != seen[index][-1].value
                seen[index].append(count)
        slowest = min(number for number, zone in zip(updates, zones, strict=True) if zone.domain in needed)
        if spent > _USUAL_SECONDS and slowest >= _FEWEST_UPDATES:
            break
    moving = zip(zones, seen, updates, strict=True)
    return {zone.name: pace_of(counts, zone.joules_per_count) for zone, counts, number in moving if number}


def pace_of(counts: Sequence[Count], joules_per_count: float) -> Pace:
    """A value counts only for as long as it was seen, so a pause of the reader is not the counter's."""
    holds, first = [], counts[0]
    for last, following in pairwise(counts):
        if following.value != last.value:
            holds.append(last.before - first.before)
            first = following
    holds.append(counts[-1].before - first.before)
    step = statistics.median(later.before - earlier.before for earlier, later in pairwise(counts))
    rise = sum(max(later.value - earlier.value, 0) for earlier, later in pairwise(counts))
    return Pace(
        interval=min(sorted(holds)[int(0.95 * len(holds))], _STALL * statistics.median_high(holds)) + step,
        watts=rise * joules_per_count / (counts[-1].after - counts[0].before),
        values=frozenset(count.value for count in counts),
    )


def mirrors(paces: dict[str, Pace]) -> list[str]:
    """The zones that show another die's counter again, as they do where a socket has only one."""
    repeated: list[str] = []
    by_socket: dict[str, list[Pace]] = {}
    for name, pace in paces.items():
        others = by_socket.setdefault(re.sub(r"-die-\d+", "", name), [])
        if any(2 * len(pace.values & other.values) > len(pace.values) for other in others):
            repeated.append(name)
        others.append(pace)
    return repeated
