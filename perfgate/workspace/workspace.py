"""The temporary folder of a command, which is removed whatever happens."""

import contextlib
import fcntl
import itertools
import os
import shutil
import signal
import tempfile
from collections.abc import Hashable, Iterator
from pathlib import Path

from perfgate.errors import PerfgateError
from perfgate.workspace.checkout import Checkout
from perfgate.workspace.processes import kill_marked

_PREFIX = "perfgate-run-"
_MOST_IDLE = 16
_LEAST_ROOM = 1 << 20


class Workspace:
    """A folder of checkouts. Those that a finished scope leaves behind can serve a later one."""

    def __init__(self, path: Path, outer: "Workspace | None" = None) -> None:
        self.path = path
        self.checkouts: list[Checkout] = []
        self._serial: Iterator[int] = outer._serial if outer else itertools.count()
        self._idle: list[Checkout] = outer._idle if outer else []
        self._room_at_first: int = outer._room_at_first if outer else self._room()

    @contextlib.contextmanager
    def scope(self) -> Iterator["Workspace"]:
        """One comparison among several. Its processes end with it, and its checkouts stay for the next."""
        inner = Workspace(self.path, self)
        try:
            yield inner
            inner.verify()
        finally:
            self._idle += inner.checkouts
            kill_marked(self.path)

    def close(self) -> None:
        for checkout in (*self._idle, *self.checkouts):
            checkout.close()

    def fresh(self, kind: str) -> Path:
        """An unused path. All of one kind are equally long, as path length can shift timings."""
        return self.path / f"{kind}{next(self._serial):05}"

    def claim(self, key: Hashable, tree: str, python: str) -> Checkout:
        """One that was made with this key and is still as it was built, or else an empty one."""
        found = next((each for each in self._idle if each.key == key), None)
        if found:
            self._idle.remove(found)
            if not found.restore():
                self.discard(found)
                found = None
        while self._idle and (len(self._idle) > _MOST_IDLE or self._room() < self._room_at_first / 2):
            self.discard(self._idle.pop(0))
        self.checkouts.append(found or Checkout(self.fresh("side"), key, tree, python))
        return self.checkouts[-1]

    def discard(self, checkout: Checkout) -> None:
        self.checkouts = [each for each in self.checkouts if each is not checkout]
        checkout.close()
        _remove(checkout.home)

    def verify(self) -> None:
        """Stop if what ran here says nothing about the project. Call it before anything is kept."""
        for checkout in self.checkouts:
            checkout.verify()
        # On a full disk a trace is cut short, and base may fail as if it were broken.
        if self.checkouts and self._room() < _LEAST_ROOM:
            raise PerfgateError(
                f"The disk that holds {self.path.parent} is full. Free some space, or set TMPDIR to another."
            )

    def _room(self) -> int:
        usage = shutil.disk_usage(self.path)
        return usage.free if usage.total else 1 << 60  # Some file systems do not tell.


@contextlib.contextmanager
def open_workspace() -> Iterator[Workspace]:
    with _folder() as path, contextlib.closing(Workspace(path)) as workspace:
        yield workspace
        workspace.verify()


@contextlib.contextmanager
def _folder() -> Iterator[Path]:
    parent = Path(tempfile.gettempdir()).resolve()
    if os.pathsep in str(parent):
        raise PerfgateError(
            f"{parent} has a '{os.pathsep}', which PATH cannot hold. Set TMPDIR to another folder."
        )
    _remove_abandoned(parent)
    path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    with contextlib.ExitStack() as stack:
        try:
            fcntl.flock(stack.enter_context(open(path / "claim", "w")), fcntl.LOCK_EX)
            (path / "claim").rename(path / "lock")
            yield path
        finally:
            # A second Ctrl-C must not cut the clean-up short.
            previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
            try:
                _clear(path)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _remove_abandoned(parent: Path) -> None:
    """Clean up after a perfgate that was killed outright: its lock is free."""
    for path in parent.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError), open(path / "lock") as lock:
            if path.lstat().st_uid == os.getuid() and not path.is_symlink():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _clear(path)


def _clear(path: Path) -> None:
    kill_marked(path)
    # The lock goes last, as it is what lets the next run finish a clean-up that was killed.
    for checkout in path.glob("side*"):
        _remove(checkout)
    _remove(path)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        # Some builds leave read-only folders.
        for folder, subfolders, _ in os.walk(path):
            for each in (Path(folder, name) for name in subfolders):
                with contextlib.suppress(OSError):
                    if not each.is_symlink():
                        each.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)
