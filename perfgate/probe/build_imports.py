"""Notes which modules a build imports, so that the pins of its tools can be told from others."""

from __future__ import annotations

import sys


class _Log:
    """It writes at once, as a build's workers may never exit in good order."""

    def __init__(self, path: str) -> None:
        self._path = path

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if "." in name:
            return
        try:
            with open(self._path, "ab") as log:
                log.write(name.encode() + b"\n")
        except OSError:
            return


def log_to(path: str) -> None:
    sys.meta_path.insert(0, _Log(path))
