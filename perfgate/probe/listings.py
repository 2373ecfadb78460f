"""Notes each time that this Python lists a folder, so that other programs' listings can be told apart."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def log_to(path: str) -> None:
    def note(kind: bytes, folder: str | bytes | os.PathLike[str]) -> None:
        try:
            with open(path, "ab") as log:
                log.write(kind + b" " + os.fsencode(os.path.abspath(folder)) + b"\0")
        except OSError:
            return

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in ("os.listdir", "os.scandir") and not isinstance(args[0], int):
            caller = sys._getframe().f_back
            is_import = caller is not None and "importlib" in caller.f_code.co_filename
            note(b"import" if is_import else b"other", args[0] or ".")

    # Starting up has listed the folders that it searched.
    for finder in list(sys.path_importer_cache.values()):
        if getattr(finder, "_path_mtime", -1) != -1:
            note(b"import", getattr(finder, "path", "."))
    sys.addaudithook(audit)
