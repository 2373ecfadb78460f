"""The temporary folder of a check, which is removed whatever happens."""

import contextlib
import fcntl
import itertools
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perfgate.measure.processes import kill_marked

_PREFIX = "perfgate-run-"


class Workspace:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._serial = itertools.count()

    def fresh(self, kind: str) -> Path:
        """An unused path. All of one kind are equally long, as path length can shift timings."""
        return self.path / f"{kind}{next(self._serial):05}"


@contextlib.contextmanager
def open_workspace() -> Iterator[Workspace]:
    _remove_abandoned()
    path = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    with open(path / "claim", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (path / "claim").rename(path / "lock")
            yield Workspace(path)
        finally:
            # A second Ctrl-C must not cut the clean-up short.
            previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
            try:
                _remove(path)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _remove_abandoned() -> None:
    """Clean up after a perfgate that was killed outright: its lock is free."""
    for path in Path(tempfile.gettempdir()).resolve().glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError), open(path / "lock") as lock:
            if path.lstat().st_uid == os.getuid() and not path.is_symlink():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove(path)


def _remove(path: Path) -> None:
    kill_marked(path)
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        # Some builds leave read-only folders.
        for folder, subfolders, _ in os.walk(path):
            for each in (Path(folder, name) for name in subfolders):
                with contextlib.suppress(OSError):
                    if not each.is_symlink():
                        each.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)
