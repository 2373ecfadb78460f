"""What `doctor` says about energy."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from perfgate.metrics.energy.rapl import Rapl
from perfgate.metrics.energy.surroundings import idle_watts
from perfgate.metrics.energy.zones import Unavailable, attribute


def checks(is_required: bool) -> Iterator[tuple[str, Literal["ok", "limited", "problem"], str]]:
    try:
        meter = Rapl()
    except Unavailable as unavailable:
        state = "unavailable, though the config requires it" if is_required else "unavailable"
        yield "energy", "problem" if is_required else "limited", f"{state}: {unavailable}"
        return
    with contextlib.closing(meter):
        idle = idle_watts(meter)
    zones = ", ".join(zone.name for zone in meter.zones)
    total = " + ".join(meter.totalled) + (f", idle at {idle:.3g} W" if idle else "")
    yield "energy", "ok", f"RAPL through {meter.interface}: {zones}; the total is {total}"
    paces = ", ".join(f"{domain} {seconds * 1000:.2f} ms" for domain, seconds in meter.intervals.items())
    yield (
        "energy window",
        "ok",
        f"{meter.window() * 1000:.0f} ms by default, and never under {meter.shortest_window * 1000:.0f} ms; "
        f"updates come within: {paces}",
    )
    yield from (("energy zones", "limited", remark) for remark in meter.remarks)
    if "core" in meter.intervals and "AuthenticAMD" in attribute(Path("/proc/cpuinfo")):
        yield "energy zones", "ok", "on AMD, `core` shows a single core; the total does not use it"
