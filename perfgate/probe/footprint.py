"""Tells whether a benchmark is free of side effects, so that another may be measured beside it."""

from __future__ import annotations

import contextlib
import os
import resource
import sys
from collections.abc import Iterator
from types import FrameType

from . import meters

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_MEMORY = 256 << 20
_SIDE_EFFECTS = frozenset(
    {
        *("subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.kill"),
        *("socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg"),
        *("_thread.start_new_thread", "_thread.start_joinable_thread"),
        *("os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.link", "os.symlink", "os.truncate"),
        *("os.chmod", "os.utime", "os.lockf", "fcntl.flock", "fcntl.lockf", "sqlite3.connect"),
    }
)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_PRIVATE = (os.devnull, ":memory:", "/proc/self/clear_refs")
_STANDARD = ("<frozen", os.path.dirname(os.__file__))


class Footprint:
    """Python's audit events tell what its code does, and the kernel's counters what native code does."""

    def __init__(self) -> None:
        self._has_side_effects = self._load_has_side_effects = False
        self._unexplained_writes = 0
        self._written: int | None = None
        self._descriptors: set[str] = set()
        # A hook cannot be removed and slows some calls, so only a trial's processes have one.
        sys.addaudithook(self._audit)

    def end_load(self) -> None:
        self._load_has_side_effects = self._has_side_effects

    def start_worker(self) -> None:
        """The fork that made this process was not the benchmark's doing."""
        self._has_side_effects = self._load_has_side_effects
        self._descriptors = _open_descriptors()
        self.resume()

    def resume(self) -> None:
        """The benchmark's own code runs from here."""
        self._written = _writes()

    def pause(self) -> None:
        before, now, self._written = self._written, _writes(), None
        self._unexplained_writes += 1 if before is None or now is None else now - before

    @contextlib.contextmanager
    def call(self, *, may_wait: bool) -> Iterator[None]:
        """A first call may wait for the disk, as it imports what it needs."""
        waits = _waits()
        self.resume()
        yield
        self.pause()
        self._has_side_effects |= _waits() > waits and not may_wait

    def is_self_contained(self) -> bool:
        return not (
            self._has_side_effects
            or self._unexplained_writes > 0
            or meters.threads() > 1
            or _open_descriptors() - self._descriptors
            or resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
            or meters.peak_memory() > _MOST_MEMORY
        )

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        is_write = event == "open" and bool(args[2] & _WRITING) and not isinstance(args[0], int)
        if not (is_write or event in _SIDE_EFFECTS) or (args and str(args[0]) in _PRIVATE):
            return
        if not _is_housekeeping(sys._getframe().f_back):
            self._has_side_effects = True
        elif is_write and self._written is not None and ".pyc" in str(args[0]):
            self._unexplained_writes -= 1


def _is_housekeeping(frame: FrameType | None) -> bool:
    """The import system and pytest keep their own files safe from other processes."""
    while frame:
        path = frame.f_code.co_filename
        if (
            path.startswith("<frozen importlib")
            or "/_pytest/" in path
            or "/pytest_benchmark/storage/" in path
        ):
            return True
        if not path.startswith(_STANDARD) or "-packages/" in path or frame.f_code.co_name == "<module>":
            return False
        frame = frame.f_back
    return False


def _writes() -> int | None:
    with contextlib.suppress(OSError, ValueError), open("/proc/self/io", "rb") as file:
        return int(file.read().partition(b"syscw:")[2].partition(b"\n")[0])
    return None


def _waits() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def _open_descriptors() -> set[str]:
    with contextlib.suppress(OSError):
        return set(os.listdir("/proc/self/fd"))
    return set()
