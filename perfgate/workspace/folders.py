"""The temporary folder of a command, which is removed whatever happens."""

import contextlib
import fcntl
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perfgate.errors import PerfgateError
from perfgate.workspace.processes import kill_marked

_PREFIX = "perfgate-run-"


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    parent = Path(tempfile.gettempdir()).resolve()
    if os.pathsep in str(parent):
        raise PerfgateError(
            f"{parent} has a '{os.pathsep}', which PATH cannot hold. Set TMPDIR to another folder."
        )
    remove_abandoned()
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


def remove_abandoned() -> None:
    """Clean up after a perfgate that was killed outright: its lock is free."""
    for path in Path(tempfile.gettempdir()).resolve().glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError), open(path / "lock") as lock:
            if path.lstat().st_uid == os.getuid() and not path.is_symlink():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _clear(path)


def _clear(path: Path) -> None:
    kill_marked(path)
    # The lock goes last, as it is what lets the next run finish a clean-up that was killed.
    for checkout in path.glob("side*"):
        remove_tree(checkout)
    remove_tree(path)


def remove_tree(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        # Some builds leave read-only folders.
        for folder, subfolders, _ in os.walk(path):
            for each in (Path(folder, name) for name in subfolders):
                with contextlib.suppress(OSError):
                    if not each.is_symlink():
                        each.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)
