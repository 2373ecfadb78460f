"""The checkouts of one command."""

import contextlib
import itertools
import shutil
from collections.abc import Hashable, Iterator
from pathlib import Path

from perfgate.errors import PerfgateError
from perfgate.workspace.checkout import Checkout
from perfgate.workspace.folders import remove_tree, temporary_folder
from perfgate.workspace.processes import kill_marked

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
        remove_tree(checkout.home)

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
    with temporary_folder() as path, contextlib.closing(Workspace(path)) as workspace:
        yield workspace
        workspace.verify()
