"""Undoes what profiling writes into base's checkout, so that both sides start the comparison alike."""

import contextlib
import os
from collections.abc import Iterator

from perfgate.git import GitError, Repository
from perfgate.measure.harness import Placement
from perfgate.measure.processes import Failure
from perfgate.measure.runners import RUNNERS

_UNTRACKED = b"?"


@contextlib.contextmanager
def undoing_writes(placement: Placement) -> Iterator[None]:
    """Ignored files stay, as they may be a tool's cache, and so does what the build changed."""
    side = placement.side
    if placement.suite.harness in RUNNERS:
        yield  # These build as they go.
        return
    with contextlib.suppress(Failure):
        side.prepare()
    checkout = Repository(side.root, side.repo.env)
    before = _changed(checkout)
    yield
    after = _changed(checkout)
    if before is None or after is None:
        return
    written = {path: state for path, state in after.items() if path not in before}
    for path in (path for path, state in written.items() if state == _UNTRACKED):
        with contextlib.suppress(OSError):
            (side.root / os.fsdecode(path)).unlink()
    if tracked := [path for path, state in written.items() if state != _UNTRACKED]:
        with contextlib.suppress(GitError):
            checkout.run("checkout-index", "--force", "-z", "--stdin", stdin=b"\0".join(tracked))


def _changed(checkout: Repository) -> dict[bytes, bytes] | None:
    options = ["-z", "-t", "--modified", "--others", "--exclude-standard", "--exclude=__pycache__"]
    try:
        entries = checkout.run("ls-files", *options).split(b"\0")[:-1]
    except GitError:
        return None
    return {entry[2:]: entry[:1] for entry in entries}
