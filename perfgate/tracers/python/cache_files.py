"""Files that the project's code left in a checkout. Code that finds its own cache skips what wrote it."""

import os
from collections.abc import Callable
from typing import TypeVar

from perfgate.common.text import some
from perfgate.model.profile import Reach
from perfgate.tracers.python.places import Places
from perfgate.workspace.processes import Failure
from perfgate.workspace.side import Side

Traced = TypeVar("Traced")


def written_before(moment: float, reach: Reach, places: Places, side: Side) -> set[str]:
    """Those that a trace used, and that neither git, the build nor anything since that moment wrote."""
    if reach.gaps:
        return set()  # Any change counts as it is, and these may be a compiler's files.
    candidates = {name: side.root / name for name in reach.opened | reach.probed if places.is_left_over(name)}
    return {
        name
        for name, path in candidates.items()
        if os.path.isfile(path) and not path.is_symlink() and path.stat().st_ctime < moment
    }


def traced_without(names: set[str], side: Side, trace: Callable[[], Traced]) -> Traced | None:
    """None unless that wrote them all again. The rest come back, as other code may count on them."""
    moved = {side.root / name: side.workspace.fresh("cache-file") for name in names}
    for path, elsewhere in moved.items():
        path.rename(elsewhere)
    try:
        traced = trace()
        return traced if all(path.exists() for path in moved) else None
    except Failure:
        return None
    finally:
        for path, elsewhere in moved.items():
            if path.exists():
                elsewhere.unlink()
            else:
                os.renames(elsewhere, path)


def gap(names: set[str]) -> str:
    return f"it needs {some(sorted(names), 2)}, which other code of the project wrote"
