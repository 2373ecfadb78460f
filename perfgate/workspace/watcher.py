"""Asks the kernel which files are opened, which catches native code and other programs too."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from inotify_simple import INotify, flags


class _Watches:
    """They work only on Linux, and only if every path could be watched."""

    def __init__(self, paths: Iterable[str], mask: int) -> None:
        self._inotify: INotify | None = None
        if sys.platform != "linux":
            return
        try:
            self._inotify = INotify()
            self._paths = {self._inotify.add_watch(path, mask): path for path in paths}
        except OSError:
            self.close()

    @property
    def is_working(self) -> bool:
        return self._inotify is not None

    def events(self) -> Iterator[tuple[str, int, str]]:
        """Those that are waiting: the watched path, what happened, and the name inside a folder."""
        if self._inotify is not None:
            for event in self._inotify.read(timeout=0):
                yield self._paths.get(event.wd, ""), event.mask, event.name

    def close(self) -> None:
        if self._inotify is not None:
            self._inotify.close()
            self._inotify = None


class Watcher:
    def __init__(
        self,
        root: Path,
        *,
        only_reads: bool = False,
        counts_listings: bool = False,
        leaves_out: tuple[str, ...] = (),
    ) -> None:
        """`leaves_out` names further folders that are not watched."""
        self._opened: set[str] | None = set()
        self.listed: set[str] = set()
        """The folders that were opened so far."""
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._watches = _Watches(
            _folders(root, leaves_out), flags.CLOSE_NOWRITE if only_reads else flags.OPEN
        )
        # The kernel merges an event with an equal one just before it, which a close in between prevents.
        # That fills a queue sooner, so the count has its own.
        self._counting = (
            _Watches(_folders(root), flags.OPEN | flags.CLOSE_NOWRITE) if counts_listings else None
        )
        self.listings: Counter[str] | None = None
        """How often each folder was opened, if that was asked for and none was missed."""
        self._drain()
        self.listed, self._opened = set(), set()  # Placing the watches lists each folder.
        self.listings = Counter() if self._counting and self._counting.is_working else None
        # The kernel's queue is short, so it is emptied while the benchmark runs.
        self._drainer = threading.Thread(target=self._keep_draining, daemon=True)
        self._drainer.start()

    def take(self) -> set[str] | None:
        """The files opened since the last take, or None if some may have been missed."""
        self._drain()
        with self._lock:
            opened, self._opened = self._opened, set()
        return opened if self._watches.is_working else None

    def close(self) -> None:
        self._closed.set()
        self._drainer.join()
        self._watches.close()
        if self._counting:
            self._counting.close()

    def _keep_draining(self) -> None:
        while not self._closed.wait(0.05):
            self._drain()

    def _drain(self) -> None:
        with self._lock:
            for folder, mask, name in self._watches.events():
                if mask & flags.Q_OVERFLOW:
                    self._opened = None
                elif mask & flags.ISDIR:
                    if not name:  # With a name, it is the parent's copy of a subfolder's event.
                        self.listed.add(folder)
                elif self._opened is not None and name:
                    self._opened.add(f"{folder}/{name}")
            for folder, mask, name in self._counting.events() if self._counting else ():
                if mask & flags.Q_OVERFLOW:
                    self.listings = None
                elif self.listings is not None and mask & flags.OPEN and not name:
                    self.listings[folder] += 1


def _folders(root: Path, leaves_out: tuple[str, ...] = ()) -> Iterator[str]:
    for folder, subfolders, _ in os.walk(root):
        subfolders[:] = [
            name for name in subfolders if name not in (".git", "site-packages", "__pycache__", *leaves_out)
        ]
        yield folder


class Tripwire:
    """Notes which of a few files are ever opened, at no cost to what runs meanwhile."""

    def __init__(self, files: list[Path]) -> None:
        self._watches = _Watches(map(str, files), flags.OPEN | flags.ONESHOT)
        self._opened: list[Path] = []
        self.is_set = self._watches.is_working

    def opened(self) -> list[Path]:
        self._opened += [Path(path) for path, mask, _ in self._watches.events() if mask & flags.OPEN]
        return self._opened

    def close(self) -> None:
        self._watches.close()
