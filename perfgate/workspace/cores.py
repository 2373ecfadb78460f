"""Runs single-threaded benchmarks without side effects in parallel on two cores."""

import contextlib
import os
import random
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

MOST_WORKERS = 2
_PROCESSORS = Path("/sys/devices/system/cpu")
_QUOTAS = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))
"""For each version of control groups, the files that give a container's quota and its period."""


class ParallelWorker(NamedTuple):
    """One of the threads that work at the same time. The default is work that is done alone."""

    number: int = 0
    of: int = 1
    stop: threading.Event | None = None
    """Set when another has failed or was interrupted. Whatever waits then raises Stopped."""


class Stopped(BaseException):
    """Another parallel worker ended the check, as after Ctrl-C."""


class Cores:
    """This machine's. A simulation stands in for them."""

    def __init__(self, control_groups: Path = Path("/sys/fs/cgroup")) -> None:
        self._control_groups = control_groups

    def choose(self, generator: random.Random) -> list[int]:
        """A processor for each worker, on different cores: the threads of one core slow each other down."""
        cores: dict[str, list[int]] = {}
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
        for processor in usable:
            with contextlib.suppress(OSError):
                siblings = (_PROCESSORS / f"cpu{processor}/topology/thread_siblings_list").read_text()
                cores.setdefault(siblings, []).append(processor)
        count = min(MOST_WORKERS, len(cores), _quota(self._control_groups))
        return [generator.choice(core) for core in generator.sample(list(cores.values()), count)]

    @contextlib.contextmanager
    def background(self, stop: threading.Event) -> Iterator[Executor | None]:
        """A thread for work beside the caller's, if a core is free. It is told to stop if the block fails."""
        if len(self.choose(random.Random())) < 2:
            yield None
            return
        pool = ThreadPoolExecutor(1)
        try:
            yield pool
        except BaseException:
            stop.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def run(
        self, processors: Sequence[int], work: Callable[[ParallelWorker], None], *, pinned: bool = True
    ) -> None:
        """Do the work once for each processor, all at the same time. With fewer than two, it is just done.

        A pinned worker, with all that it starts, stays on its processor, and so out of the other's way.
        """
        if len(processors) < 2:
            work(ParallelWorker())
            return
        stop = threading.Event()

        def in_thread(index: int) -> None:
            if pinned:
                with contextlib.suppress(OSError):
                    os.sched_setaffinity(0, [processors[index]])
            try:
                with contextlib.suppress(Stopped):
                    work(ParallelWorker(index, len(processors), stop))
            except BaseException:
                stop.set()
                raise

        with ThreadPoolExecutor(len(processors)) as pool:
            try:
                for future in [pool.submit(in_thread, index) for index in range(len(processors))]:
                    future.result()
            finally:
                stop.set()


def _quota(groups: Path) -> int:
    """The whole processors that a container may keep busy."""
    for names in _QUOTAS:
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, " ".join((groups / name).read_text() for name in names).split())
            if quota > 0:
                return quota // period
    return MOST_WORKERS
