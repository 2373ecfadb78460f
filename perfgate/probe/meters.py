"""Readings that a process takes of itself."""

from __future__ import annotations

import contextlib
import os
import resource
import sys
from time import process_time

RUSAGE_BYTES = 1 if sys.platform == "darwin" else 1024
_open = open


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return process_time() + children.ru_utime + children.ru_stime


def scheduler_times(task: str = "thread-self") -> tuple[float, float]:
    """Seconds that a task has run, and has waited for a CPU. Zeros where the kernel does not say."""
    try:
        with _open(f"/proc/{task}/schedstat", "rb") as file:
            running, waiting = file.read().split()[:2]
        return int(running) / 1e9, int(waiting) / 1e9
    except (OSError, ValueError):
        return 0.0, 0.0


def without_queueing(wall: float, waited: float, own_cpu: float, total_cpu: float) -> float:
    """Wall time less the wait for a CPU that other programs caused.

    Waiting for the benchmark's own threads and children is its own cost, so the wait is
    forgiven only as far as the main thread did the work.
    """
    alone = min(1.0, own_cpu / total_cpu) if total_cpu > 0 else 1.0
    return max(wall - waited * alone, min(own_cpu, wall))


def move_to_processor(seed: int) -> None:
    """Start on the processor that the seed picks, without being bound to it. Processors differ in speed."""
    if hasattr(os, "sched_setaffinity"):
        with contextlib.suppress(OSError):
            allowed = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(0, [allowed[seed % len(allowed)]])
            os.sched_setaffinity(0, allowed)


def threads() -> int:
    """Native ones too. 1 where the kernel does not say."""
    with contextlib.suppress(OSError):
        return len(os.listdir("/proc/self/task"))
    return 1


def reset_peak_memory() -> None:
    with contextlib.suppress(OSError), _open("/proc/self/clear_refs", "w") as file:
        file.write("5")


def peak_memory() -> int:
    children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * RUSAGE_BYTES
    # getrusage would include the size of whatever launched this process.
    with contextlib.suppress(OSError), _open("/proc/self/status", "rb") as file:
        for line in file:
            if line.startswith(b"VmHWM:"):
                return max(int(line.split()[1]) * 1024, children)
    return max(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RUSAGE_BYTES, children)


def module_files() -> dict[str, str]:
    """Where each loaded module came from."""
    files = {}
    for name, module in list(sys.modules.items()):
        # Asked this way, a lazy module is not woken.
        with contextlib.suppress(AttributeError, TypeError):
            path = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(path, str):
                files[name] = path
    return files
