"""The parts of a machine that have an energy counter, and why there may be none."""

import math
import os
import platform
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from perfgate.errors import PerfgateError
from perfgate.probe.counters import Counter

State = Literal["absent", "root-only", "masked", "unreadable", "still"]
DOMAINS = ("package", "core", "uncore", "dram", "psys")
GUIDE = "docs/energy.md"
_SMALLEST_RANGE = 65_000
"""Joules; the least that real zones are known to count to."""
_ATTRIBUTE_BYTES = 4096
"""The most that a sysfs file holds."""


class Unavailable(PerfgateError):
    """Energy cannot be measured."""

    def __init__(self, state: State, reason: str, fix: str) -> None:
        super().__init__(f"{reason}. {fix}")
        self.state, self.reason, self.fix = state, reason, fix


class Zone(NamedTuple):
    name: str
    """Unique on the machine, such as `package-1/dram`."""
    domain: str
    counter: Counter
    joules_per_count: float
    wraps_at: int | None
    """None for a counter that does not wrap, and 0 for one that does not say where."""

    @property
    def range_joules(self) -> float:
        if self.wraps_at is None:
            return math.inf
        return self.wraps_at * self.joules_per_count or _SMALLEST_RANGE


class Found(NamedTuple):
    interface: str
    zones: list[Zone]
    remarks: list[str]
    """What the total lacks."""


def totalled(domains: Iterable[str]) -> list[str]:
    """The domains whose sum counts nothing twice. The package holds core and uncore, and psys holds it."""
    present = set(domains)
    wanted = ("package", "dram") if "package" in present else ("psys",)
    return [domain for domain in wanted if domain in present]


def attribute(path: Path) -> str:
    """The text of a small kernel file, or nothing if it cannot be read."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            return (file.read(_ATTRIBUTE_BYTES) or b"").decode(errors="replace").strip()
    except OSError:
        return ""


def is_x86_linux() -> bool:
    return sys.platform == "linux" and platform.machine() in ("x86_64", "i386", "i686")


def absence(cpuinfo: Path = Path("/proc/cpuinfo")) -> Unavailable:
    """Why a machine shows no counter at all."""
    move = f"Measure on a bare-metal Intel or AMD machine with Linux; {GUIDE} shows how to set up a runner."
    if os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
        return Unavailable("absent", "GitHub-hosted runners are virtual machines, which have no RAPL", move)
    if not is_x86_linux():
        here = f"{platform.system()} on {platform.machine()}"
        return Unavailable("absent", f"RAPL needs Linux on x86, and this is {here}", move)
    if "hypervisor" in attribute(cpuinfo).split():
        return Unavailable("absent", "this is a virtual machine, which has no RAPL", move)
    return Unavailable(
        "absent",
        "the kernel shows no RAPL counters",
        "Load the driver with `sudo modprobe intel_rapl_msr`, which serves AMD Zen too.",
    )
