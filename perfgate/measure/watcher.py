"""Asks the kernel which files are opened, which catches native code and other programs too."""

import ctypes
import os
import struct
import sys
import threading
from pathlib import Path

_IN_CLOSE_NOWRITE, _IN_OPEN, _IN_OVERFLOW, _IN_ISDIR = 0x10, 0x20, 0x4000, 0x40000000
_EVENT = struct.Struct("iIII")


class Watcher:
    def __init__(self, root: Path, *, only_reads: bool = False) -> None:
        self._event = _IN_CLOSE_NOWRITE if only_reads else _IN_OPEN
        self._folders: dict[int, str] = {}
        self._opened: set[str] | None = set()
        self.listed: set[str] = set()
        """The folders that were opened so far."""
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._descriptor = self._watch(root) if sys.platform == "linux" else -1
        self._drain()
        self.listed, self._opened = set(), set()  # Placing the watches lists each folder.
        # The kernel's queue is short, so it is emptied while the benchmark runs.
        self._drainer = threading.Thread(target=self._keep_draining, daemon=True)
        self._drainer.start()

    def _watch(self, root: Path) -> int:
        libc = ctypes.CDLL(None)
        descriptor: int = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        for folder, subfolders, _ in os.walk(root) if descriptor >= 0 else ():
            subfolders[:] = [
                name for name in subfolders if name not in (".git", "site-packages", "__pycache__")
            ]
            watch = libc.inotify_add_watch(descriptor, os.fsencode(folder), self._event)
            if watch < 0:
                os.close(descriptor)
                return -1
            self._folders[watch] = folder
        return descriptor

    def take(self) -> set[str] | None:
        """The files opened since the last take, or None if some may have been missed."""
        self._drain()
        with self._lock:
            opened, self._opened = self._opened, set()
        return opened if self._descriptor >= 0 else None

    def close(self) -> None:
        self._closed.set()
        self._drainer.join()
        if self._descriptor >= 0:
            os.close(self._descriptor)

    def _keep_draining(self) -> None:
        while not self._closed.wait(0.05):
            self._drain()

    def _drain(self) -> None:
        with self._lock:
            while self._descriptor >= 0:
                try:
                    data = os.read(self._descriptor, 1 << 18)
                except BlockingIOError:
                    return
                offset = 0
                while offset < len(data):
                    watch, mask, _, size = _EVENT.unpack_from(data, offset)
                    offset += _EVENT.size + size
                    if mask & _IN_OVERFLOW:
                        self._opened = None
                    elif mask & _IN_ISDIR:
                        self.listed.update([self._folders[watch]] * (not size))
                    elif self._opened is not None and size:
                        name = os.fsdecode(data[offset - size : offset].rstrip(b"\0"))
                        self._opened.add(f"{self._folders[watch]}/{name}")
