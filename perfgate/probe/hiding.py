"""Makes installed packages that a side does not declare look as if they were not installed."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


def hide(paths: set[str]) -> None:
    """Each is a module or package without its suffix, or a folder of metadata."""
    # Importing importlib would slow the start of this side alone.
    machinery: Any = sys.modules["_frozen_importlib_external"]
    find_spec, find_distributions = machinery.FileFinder.find_spec, machinery.PathFinder.find_distributions

    def find_visible_spec(finder: Any, name: str, target: Any = None) -> Any:
        if os.path.join(finder.path, name.rpartition(".")[2]) in paths:
            return None
        return find_spec(finder, name, target)

    def find_visible_distributions(*arguments: Any, **options: Any) -> Iterator[Any]:
        found = find_distributions(*arguments, **options)
        return (each for each in found if str(getattr(each, "_path", "")) not in paths)

    machinery.FileFinder.find_spec = find_visible_spec
    machinery.PathFinder.find_distributions = staticmethod(find_visible_distributions)
