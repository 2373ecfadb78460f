"""Watches which installed packages the project uses, as opposed to those that only its harness loads."""

from __future__ import annotations

import builtins
from collections import defaultdict
from types import FrameType

from .origins import Origins, is_standard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

PROJECT = ""


class PackageUse:
    def __init__(self, origins: Origins) -> None:
        self._origins = origins
        self._uses: defaultdict[str, set[str]] = defaultdict(set)
        """By top-level module, the others that it imports or calls."""
        self._plain_import = plain_import = builtins.__import__

        # A finder would miss the modules that the harness has loaded already.
        def noting_import(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> Any:
            if not level:
                self._note(globals, name)
            return plain_import(name, globals, locals, fromlist, level)

        self._noting_import = noting_import

    def resume(self) -> None:
        if builtins.__import__ is self._plain_import:
            builtins.__import__ = self._noting_import

    def pause(self) -> None:
        if builtins.__import__ is self._noting_import:
            builtins.__import__ = self._plain_import

    def observer_for(self, frame: FrameType) -> Callable[[FrameType], None] | None:
        """On the first call of some code."""
        code = frame.f_code
        if is_standard(code.co_filename):
            return self._on_import_by_name if code.co_name == "import_module" else None
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        is_new = package not in self._uses[PROJECT] and not self._origins.own_path(code.co_filename)
        if is_new and self._origins.asker() == "project":
            self._uses[PROJECT].add(package)
        return None

    def _on_import_by_name(self, frame: FrameType) -> None:
        if self._origins.asker() != "harness" and frame.f_back:
            is_own = self._origins.asker() == "project"
            self._note(None if is_own else frame.f_back.f_globals, frame.f_locals.get("name"))

    def _note(self, importer: Any, name: Any) -> None:
        """Without the importer's globals, as when C imports, the stack tells whose doing it is."""
        if importer and type(importer) is dict:
            is_own = self._origins.own_path(str(importer.get("__file__") or "<none>"))
            user = PROJECT if is_own else str(importer.get("__name__")).partition(".")[0]
        elif self._origins.asker() != "harness":
            user = PROJECT
        else:
            return
        self._uses[user].add(str(name).partition(".")[0])

    def take(self) -> dict[str, Any]:
        uses = {user: sorted(used) for user, used in list(self._uses.items())}
        self._uses.clear()
        return {"uses": uses}
