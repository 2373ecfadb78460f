"""Watches what a process asks of the world: files, folders, modules and other programs."""

from __future__ import annotations

import os
import sys
from types import CodeType

from .origins import Origins, callers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_OPENS = ("open", "sqlite3.connect", "ctypes.dlopen")
_LISTS = ("os.listdir", "os.scandir")
_SPAWNS = {"subprocess.Popen": 1, "os.posix_spawn": 1, "os.exec": 1, "os.spawn": 2, "os.system": 0}
"""Each event with the position of its command."""
_EVENTS = frozenset((*_OPENS, *_LISTS, *_SPAWNS, "exec", "sys.settrace", "_thread.start_new_thread"))
_TRACER = os.path.join(os.path.dirname(__file__), "tracer.py")
_KINDS = ("opened", "probed", "listed", "listed_for_metadata", "imports", "gaps", "pytest_settings")
_FINDS_INSTALLED_PACKAGES = ("/importlib/metadata", "/importlib_metadata/__init__", "/pkg_resources/__init__")


class Effects:
    def __init__(self, origins: Origins, note_execution: Callable[[CodeType], None]) -> None:
        self._asker = origins.asker
        self._note_execution = note_execution
        self.active = False
        self._seen: dict[str, set[str]] = {kind: set() for kind in _KINDS}
        self._spawns: list[list[str]] = []

        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event in _EVENTS and self.active:
                self._audit(event, args)

        # Python looks this up for every event, and each traced call raises one.
        audit.__cantrace__ = False  # type: ignore[attr-defined]
        sys.addaudithook(audit)
        sys.meta_path.insert(0, self)
        self._watch_stat()

    def take(self) -> dict[str, Any]:
        taken: dict[str, Any] = {kind: sorted(found) for kind, found in self._seen.items()}
        taken["spawns"], self._spawns = self._spawns, []
        for found in self._seen.values():
            found.clear()
        return taken

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if self.active:
            self._seen["imports"].add(name)

    def _watch_stat(self) -> None:
        stat = os.stat

        # A class, because a function would bind as a method where pathlib stores it.
        class WatchedStat:
            def __call__(_, path: Any, **options: Any) -> os.stat_result:
                if self.active and self._asker() == "project":
                    self._note("probed", path)
                return stat(path, **options)

        watched = WatchedStat()
        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if stat in supported:
                supported.add(watched)
        os.stat = watched

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "exec":
            self._note_execution(args[0])
        elif event in _OPENS:
            asker = self._asker()
            # A harness reads source files to load them, and the tracer follows those.
            if asker == "harness" and _is_within("/_pytest/config/findpaths.py"):
                self._note("pytest_settings", args[0])
            elif asker == "project" or (asker == "harness" and not str(args[0]).endswith((".py", ".pyc"))):
                self._note("opened", args[0])
        elif event in _LISTS:
            if self._asker() == "project":
                is_for_metadata = _is_within(*_FINDS_INSTALLED_PACKAGES)
                self._note("listed_for_metadata" if is_for_metadata else "listed", args[0] or ".")
        elif event in _SPAWNS:
            # subprocess announces a program itself, and again if it uses posix_spawn.
            if event == "subprocess.Popen" or not _called_from("subprocess.py"):
                command = args[_SPAWNS[event]]
                words: Any = ["sh", "-c", command] if event == "os.system" else command
                single = isinstance(words, (str, bytes, os.PathLike))
                self._spawns.append([os.fsdecode(word) for word in ([words] if single else words)])
        elif not _called_from("/threading.py", _TRACER):
            is_tracer = event == "sys.settrace"
            what = "installs a tracer of its own" if is_tracer else "starts a thread without `threading`"
            self._seen["gaps"].add(f"it {what}")

    def _note(self, kind: str, path: Any) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            self._seen[kind].add(os.path.abspath(os.fsdecode(path)))


def _is_within(*parts_of_paths: str) -> bool:
    return any(part in frame.f_code.co_filename for frame in callers() for part in parts_of_paths)


def _called_from(*filenames: str) -> bool:
    caller = sys._getframe(2).f_back  # Past the two frames of the audit hook.
    return caller is not None and caller.f_code.co_filename.endswith(filenames)
