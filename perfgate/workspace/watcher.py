"""Asks the kernel which files are opened, which catches native code and other programs too."""

import ctypes
import os
import struct
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

_IN_CLOSE_NOWRITE, _IN_OPEN, _IN_OVERFLOW, _IN_ISDIR = 0x10, 0x20, 0x4000, 0x40000000
_IN_ONESHOT = 0x80000000
_EVENT = struct.Struct("iIII")


class _Inotify:
    """It works only on Linux, and only if every path could be watched."""

    def __init__(self, paths: Iterable[str], mask: int) -> None:
        libc = ctypes.CDLL(None)
        self._descriptor: int = (
            libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if sys.platform == "linux" else -1
        )
        self._paths: dict[int, str] = {}
        if not self.is_working:
            return
        for path in paths:
            watch = libc.inotify_add_watch(self._descriptor, os.fsencode(path), ctypes.c_uint32(mask))
            if watch < 0:
                self.close()
                return
            self._paths[watch] = path

    @property
    def is_working(self) -> bool:
        return self._descriptor >= 0

    def events(self) -> Iterator[tuple[str, int, str]]:
        """Those that are waiting: the watched path, what happened, and the name inside a folder."""
        while self.is_working:
            try:
                data = os.read(self._descriptor, 1 << 18)
            except BlockingIOError:
                return
            offset = 0
            while offset < len(data):
                watch, mask, _, size = _EVENT.unpack_from(data, offset)
                offset += _EVENT.size + size
                yield (
                    self._paths.get(watch, ""),
                    mask,
                    os.fsdecode(data[offset - size : offset].rstrip(b"\0")),
                )

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)


class Watcher:
    def __init__(self, root: Path, *, only_reads: bool = False) -> None:
        self._opened: set[str] | None = set()
        self.listed: set[str] = set()
        """The folders that were opened so far."""
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._inotify = _Inotify(_folders(root), _IN_CLOSE_NOWRITE if only_reads else _IN_OPEN)
        self._drain()
        self.listed, self._opened = set(), set()  # Placing the watches lists each folder.
        # The kernel's queue is short, so it is emptied while the benchmark runs.
        self._drainer = threading.Thread(target=self._keep_draining, daemon=True)
        self._drainer.start()

    def take(self) -> set[str] | None:
        """The files opened since the last take, or None if some may have been missed."""
        self._drain()
        with self._lock:
            opened, self._opened = self._opened, set()
        return opened if self._inotify.is_working else None

    def close(self) -> None:
        self._closed.set()
        self._drainer.join()
        self._inotify.close()

    def _keep_draining(self) -> None:
        while not self._closed.wait(0.05):
            self._drain()

    def _drain(self) -> None:
        with self._lock:
            for folder, mask, name in self._inotify.events():
                if mask & _IN_OVERFLOW:
                    self._opened = None
                elif mask & _IN_ISDIR:
                    if not name:  # With a name, it is the parent's copy of a subfolder's event.
                        self.listed.add(folder)
                elif self._opened is not None and name:
                    self._opened.add(f"{folder}/{name}")


def _folders(root: Path) -> Iterator[str]:
    for folder, subfolders, _ in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in (".git", "site-packages", "__pycache__")]
        yield folder


class Tripwire:
    """Notes which of a few files are ever opened, at no cost to what runs meanwhile."""

    def __init__(self, files: list[Path]) -> None:
        self._inotify = _Inotify(map(str, files), _IN_OPEN | _IN_ONESHOT)
        self._opened: list[Path] = []
        self.is_set = self._inotify.is_working

    def opened(self) -> list[Path]:
        self._opened += [Path(path) for path, mask, _ in self._inotify.events() if mask & _IN_OPEN]
        return self._opened

    def close(self) -> None:
        self._inotify.close()
