"""The RAPL meter: from two marks of the counters to watts, whatever wrapped in between."""

import contextlib
import copy
import math
import os
import threading
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from perfgate.metrics.energy import calibration, perf_events, powercap
from perfgate.metrics.energy.zones import DOMAINS, Found, Unavailable, Zone, absence, totalled
from perfgate.probe import counters
from perfgate.probe.counters import Count, Mark, Source

USUAL_WINDOW = 0.2
_MOST_WATTS = 1000
"""More than one zone draws."""
_QUICKEST_POLL = 0.002


class Misread(Exception):
    """One measurement cannot be trusted."""


def may_be_present() -> bool:
    """A quick look that opens no counter."""
    return powercap.VARIABLE in os.environ or any(powercap.ROOT.glob("*")) or perf_events.ROOT.exists()


def discover() -> Found:
    """The counters that can be read: powercap's, or else perf's."""
    if named := os.environ.get(powercap.VARIABLE):
        if found := powercap.find(Path(named).absolute()):
            return found
        raise Unavailable(
            "absent",
            f"{powercap.VARIABLE} names {named}, which has no RAPL zone for a package",
            "Point it at a folder like /sys/class/powercap, or unset it.",
        )
    troubles = []
    for find, root in ((powercap.find, powercap.ROOT), (perf_events.find, perf_events.ROOT)):
        try:
            if found := find(root):
                return found
        except Unavailable as trouble:
            troubles.append(trouble)
    raise troubles[0] if troubles else absence()


class Rapl:
    """Calibrated counters. Raises Unavailable where there are none."""

    def __init__(self) -> None:
        self.interface, found, self.remarks = discover()
        self.paces = calibration.calibrate(found)
        repeated = calibration.mirrors(self.paces)
        self.zones = [zone for zone in found if zone.name in self.paces and zone.name not in repeated]
        self.counters = [zone.counter for zone in self.zones]
        self._opened = [zone.counter for zone in found]
        needed = totalled(zone.domain for zone in found)
        for zone in found:
            if zone.name in self.paces or zone.domain not in needed:
                continue
            reason = f"the RAPL counter of {zone.name} does not move"
            if zone.domain != "dram":
                self.close()
                fix = "A hypervisor or the firmware may hide it. Measure on bare metal, with RAPL enabled."
                raise Unavailable("still", reason, fix)
            self.remarks.append(f"{zone.name} is left out: its counter does not move")
        self.totalled = totalled(zone.domain for zone in self.zones)

    def counting(self, domain: str) -> "Rapl":
        """The same counters, with one domain in place of the total. Raises Unavailable if it has none."""
        if domain == "total":
            return self
        if domain not in self.intervals:
            reason = f"this machine's RAPL has no domain '{domain}', only {', '.join(self.intervals)}"
            raise Unavailable("absent", reason, "Correct 'energy_domain' in the config.")
        view = copy.copy(self)
        view.totalled = [domain]
        return view

    @property
    def sources(self) -> list[Source]:
        """What another process needs to take marks of its own."""
        return [counter.source for counter in self.counters]

    @property
    def intervals(self) -> dict[str, float]:
        """The seconds between updates, by domain."""
        slowest_last = sorted((self.paces[zone.name].interval, zone.domain) for zone in self.zones)
        found = {domain: interval for interval, domain in slowest_last}
        return {domain: found[domain] for domain in DOMAINS if domain in found}

    @property
    def shortest_window(self) -> float:
        return calibration.shortest_window(max(self.intervals[domain] for domain in self.totalled))

    def window(self, wanted: float | None = None) -> float:
        return max(wanted or USUAL_WINDOW, self.shortest_window)

    def mark(self) -> Mark:
        return counters.mark(self.counters)

    def total(self, by_domain: dict[str, float]) -> float:
        return math.fsum(by_domain[domain] for domain in self.totalled)

    @contextlib.contextmanager
    def polling(self, expected: float = math.inf) -> Iterator[list[Mark]]:
        """Take marks often enough that no counter wraps twice between two, if it might in that time."""
        pause = max(min(zone.range_joules for zone in self.zones) / _MOST_WATTS / 2, _QUICKEST_POLL)
        polls: list[Mark] = []
        if pause >= 10 * expected:
            yield polls
            return
        done = threading.Event()

        def poll() -> None:
            while not done.wait(min(pause, 3600)):
                polls.append(self.mark())

        thread = threading.Thread(target=poll, name="perfgate energy", daemon=True)
        thread.start()
        try:
            yield polls
        finally:
            done.set()
            thread.join()

    def watts(self, start: Mark, end: Mark, polls: Sequence[Mark] = ()) -> dict[str, float]:
        """The mean power between two marks, by domain. One outside the total is dropped if misread."""
        by_domain: dict[str, float] = {}
        spoiled = set()
        for index, zone in enumerate(self.zones):
            try:
                watts = self._zone_watts(zone, start[index], end[index], [mark[index] for mark in polls])
                by_domain[zone.domain] = by_domain.get(zone.domain, 0) + watts
            except Misread:
                if zone.domain in self.totalled:
                    raise
                spoiled.add(zone.domain)
        return {domain: by_domain[domain] for domain in DOMAINS if domain in by_domain.keys() - spoiled}

    def _zone_watts(
        self, zone: Zone, start: Count | None, end: Count | None, polls: Sequence[Count | None]
    ) -> float:
        if not start or not end:
            raise Misread(f"the RAPL counter of {zone.name} could not be read")
        between = [each for each in polls if each and start.after < each.before and each.after < end.before]
        updates = [start]
        for count in (*between, end):
            if count.value != updates[-1].value:
                updates.append(count)
        joules = math.fsum(_rise(zone, earlier, later) for earlier, later in pairwise(updates))
        watts = joules / max((end.before + end.after - start.before - start.after) / 2, 1e-9)
        unseen = max(later.after - earlier.before for earlier, later in pairwise([*updates, end]))
        # Over a brief gap, the power is about what was seen. Over a long one it may have been anything.
        possible = _MOST_WATTS if unseen > 1 else 1.5 * max(watts, self.paces[zone.name].watts)
        if unseen * possible >= zone.range_joules:
            raise Misread(f"the RAPL counter of {zone.name} may have wrapped unseen")
        return watts

    def close(self) -> None:
        for counter in self._opened:
            counter.close()


def _rise(zone: Zone, earlier: Count, later: Count) -> float:
    counts = later.value - earlier.value
    joules = (counts if counts >= 0 else counts + (zone.wraps_at or 0)) * zone.joules_per_count
    # A counter that is reset, as by a suspend, looks like one that wrapped after a huge draw.
    if not 0 <= joules <= _MOST_WATTS * (later.after - earlier.before + calibration.PATIENCE):
        raise Misread(f"the RAPL counter of {zone.name} jumped")
    return joules
