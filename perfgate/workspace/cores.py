"""Work on two cores at once, for benchmarks that keep to themselves."""

import contextlib
import os
import random
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

MOST_LANES = 2
_PROCESSORS = Path("/sys/devices/system/cpu")
_QUOTAS = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))
"""For each version of control groups, the files that give a container's quota and its period."""


class Lane(NamedTuple):
    number: int
    of: int
    stop: threading.Event


class Stopped(BaseException):
    """Another lane ended the check, as after Ctrl-C."""


LANE: ContextVar[Lane | None] = ContextVar("lane", default=None)


def free_processors(generator: random.Random, groups: Path = Path("/sys/fs/cgroup")) -> list[int]:
    """One for each lane, on different cores: the threads of one core slow each other down."""
    cores: dict[str, list[int]] = {}
    for processor in os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ():
        with contextlib.suppress(OSError):
            siblings = (_PROCESSORS / f"cpu{processor}/topology/thread_siblings_list").read_text()
            cores.setdefault(siblings, []).append(processor)
    chosen = generator.sample(list(cores.values()), min(MOST_LANES, len(cores), _quota(groups)))
    return [generator.choice(core) for core in chosen]


def _quota(groups: Path) -> int:
    """The whole processors that a container may keep busy."""
    for names in _QUOTAS:
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, " ".join((groups / name).read_text() for name in names).split())
            if quota > 0:
                return quota // period
    return MOST_LANES


def run(processors: Sequence[int], work: Callable[[], None], *, is_bound: bool = True) -> None:
    """Do the work once in each lane, all at the same time. With no second lane, it is just done.

    A bound lane, with all that it starts, stays on its processor, and so out of the other's way.
    """
    if len(processors) < 2:
        return work()
    stop = threading.Event()

    def in_lane(index: int) -> None:
        LANE.set(Lane(index, len(processors), stop))
        with contextlib.suppress(OSError):
            if is_bound:
                os.sched_setaffinity(0, [processors[index]])
        try:
            with contextlib.suppress(Stopped):
                work()
        except BaseException:
            stop.set()
            raise

    with ThreadPoolExecutor(len(processors)) as pool:
        try:
            for future in [pool.submit(in_lane, index) for index in range(len(processors))]:
                future.result()
        finally:
            stop.set()


def heed_stop() -> None:
    """Whatever waits in a lane calls this now and then."""
    if (lane := LANE.get()) and lane.stop.is_set():
        raise Stopped
