"""Undoes what profiling writes into base's checkout, so that both sides start the comparison alike."""

import contextlib
import os
from collections.abc import Iterable, Iterator

from perfgate.git import GitError, Repository
from perfgate.workspace.checkout import stamps
from perfgate.workspace.processes import Failure
from perfgate.workspace.side import Side


@contextlib.contextmanager
def undoing_writes(side: Side) -> Iterator[None]:
    """Ignored files stay, as they may be a tool's cache, and so does what the build made or changed."""
    with contextlib.suppress(Failure):
        side.prepare()
    # Not by `git status`, which opens files. That is what marks a Git LFS pointer as used.
    before = stamps(side.root)
    yield
    after, checkout = stamps(side.root), Repository(side.root, side.repo.env)
    with contextlib.suppress(GitError, OSError):
        checked_out = (side.root / ".git/index").stat().st_mtime_ns
        changed = [
            path for path, old in before.items() if old and old[1] <= checked_out and after.get(path) != old
        ]
        added = {path for path, new in after.items() if new and path not in before}
        for path in added - _ignored(checkout, added):
            os.unlink(path)
        if changed:
            checkout.run("checkout-index", "--force", "--quiet", "-z", "--stdin", stdin=_listed(changed))


def _ignored(checkout: Repository, paths: set[str]) -> set[str]:
    with contextlib.suppress(GitError):  # It fails if none is ignored.
        found = checkout.run("check-ignore", "-z", "--stdin", stdin=_listed(paths)) if paths else b""
        return set(os.fsdecode(found).split("\0"))
    return set()


def _listed(paths: Iterable[str]) -> bytes:
    return os.fsencode("\0".join(paths))
