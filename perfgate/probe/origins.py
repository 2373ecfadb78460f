"""Whose code something is: the project's, the standard library's or an installed package's."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from types import FrameType

PROBE = os.path.dirname(__file__)
_STANDARD_LIBRARY = (os.path.dirname(os.__file__) + os.sep, "<frozen")


def exists(path: str) -> bool:
    return os.access(path, os.F_OK)  # os.stat is watched, and the watcher asks whose code calls it.


def is_standard(filename: str) -> bool:
    return filename.startswith(_STANDARD_LIBRARY) and "-packages/" not in filename


def callers() -> Iterator[FrameType]:
    """Innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


class Origins:
    def __init__(self, roots: list[str]) -> None:
        self._roots = tuple(root + os.sep for root in roots)
        self._paths: dict[str, str | None] = {}

    def own_path(self, filename: str) -> str | None:
        """The real path of a code object's file, if it is one that perfgate follows."""
        if filename not in self._paths:
            path = filename if filename.startswith("<") else os.path.realpath(filename)
            self._paths[filename] = path if path.startswith(self._roots) and exists(path) else None
        return self._paths[filename]

    def home(self, frame: FrameType) -> str | None:
        """The project's file whose globals a frame runs with."""
        return self.own_path(str(frame.f_globals.get("__file__") or "<none>"))

    def asker(self) -> str:
        """Whose doing the current call is: the import system's, the project's or the harness's."""
        for frame in callers():
            code = frame.f_code
            if code.co_filename.startswith("<frozen importlib") and code.co_name != "get_data":
                return "import"  # pkgutil calls get_data for data files; an import has more frames above.
            if self.own_path(code.co_filename):
                return "project"
        return "harness"

    def own_callers(self) -> Iterator[FrameType]:
        """The project's frames on the stack, up to the import that is under way."""
        for frame in callers():
            filename = frame.f_code.co_filename
            if filename.startswith("<frozen importlib"):
                return
            if self.own_path(filename):
                yield frame
