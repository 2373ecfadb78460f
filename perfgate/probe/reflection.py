"""Watches the ways in which code uses other code without running or naming it.

Those are: asking a module for a name, listing its members, and reading docstrings or bytecode.
"""

from __future__ import annotations

import dis
import sys
from collections import defaultdict
from types import CodeType, FrameType, ModuleType

from .origins import Origins, exists, is_standard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

ANY, LISTED_BY_HARNESS = "*", "*harness"
_LISTS_OWN_GLOBALS = {"globals"}
_LISTS_OWN_GLOBALS_OUTSIDE_FUNCTIONS = {"globals", "locals", "vars", "dir"}
_REACHES_OTHERS_GLOBALS = {"f_globals", "f_locals", "__globals__"}
_READS_BYTECODE = {"co_code", "co_consts", "co_names", "get_instructions", "Bytecode"}
_STANDARD_DOCSTRING_READERS = {"getdoc", "do_help", "_get_test"}
"""Of inspect, cmd and doctest. The rest of the standard library only copies docstrings."""
_ONLY_RESOLVES_HINTS = ("/dataclasses.py", "/typing.py", "/enum.py", "/annotationlib.py")
"""These take a module's dictionary to find names that its own text spells out."""
_IS_FUNCTION = 1
_ARGUMENT_SHIFTS = {
    dis.opmap["LOAD_NAME"]: 0,
    dis.opmap["LOAD_GLOBAL"]: int(sys.version_info >= (3, 11)),
    dis.opmap["LOAD_ATTR"]: int(sys.version_info >= (3, 12)),
}
"""The instructions that read a name, each with the bits by which its index is shifted."""


class Reflection:
    def __init__(self, origins: Origins) -> None:
        self._origins = origins
        self._looked_up: defaultdict[str, set[str]] = defaultdict(set)
        self._watched: list[tuple[ModuleType, type, str]] = []
        self._reads: set[str] = set()

    def observer_for(self, frame: FrameType) -> Callable[[FrameType], None] | None:
        """On the first call of some code. A library's reflection counts only under the project's calls."""
        code, filename = frame.f_code, frame.f_code.co_filename
        if is_standard(filename):
            return (
                self._observer({"docstrings"}, False) if code.co_name in _STANDARD_DOCSTRING_READERS else None
            )
        names, path = set(code.co_names), self._origins.own_path(filename)
        if path and code.co_name == "<module>":
            self._watch_module(frame, path)
        if (path or not exists(filename)) and (home := self._origins.home(frame)):
            is_function = code.co_flags & _IS_FUNCTION
            if names & (_LISTS_OWN_GLOBALS if is_function else _LISTS_OWN_GLOBALS_OUTSIDE_FUNCTIONS):
                self._looked_up[home].add(ANY)
            if not path:  # Generated code, whose names no search of the files would find.
                self._looked_up[home].update(names)
        reads = {"bytecode"} if names & _READS_BYTECODE else set()
        if _reads_docstring(code):
            reads.add("docstrings")
        reaches_globals = bool(names & _REACHES_OTHERS_GLOBALS)
        return self._observer(reads, reaches_globals) if reads or reaches_globals else None

    def _observer(self, reads: set[str], reaches_globals: bool) -> Callable[[FrameType], None]:
        def observe(_: FrameType) -> None:
            if reaches_globals or not reads <= self._reads:
                for caller in self._origins.own_callers():
                    self._reads |= reads
                    if reaches_globals and (home := self._origins.home(caller)):
                        self._looked_up[home].add(ANY)

        return observe

    def _watch_module(self, frame: FrameType, path: str) -> None:
        module, names = sys.modules.get(frame.f_globals.get("__name__", "")), self._looked_up[path]
        if type(module) is not ModuleType or module.__dict__ is not frame.f_globals:
            names.add(ANY)  # Whoever runs it holds its globals.
            return
        plain_lookup, origins = ModuleType.__getattribute__, self._origins

        def lookup(self: ModuleType, name: str) -> Any:
            names.add(name)
            if name == "__dict__" and not sys._getframe(1).f_code.co_filename.endswith(_ONLY_RESOLVES_HINTS):
                names.add(LISTED_BY_HARNESS if origins.asker() == "harness" else ANY)
            return ModuleType if name == "__class__" else plain_lookup(self, name)

        members = {"__getattribute__": lookup, "__slots__": (), "__module__": ModuleType.__module__}
        module.__class__ = watching = type("module", (ModuleType,), members)
        self._watched.append((module, watching, path))

    def pause(self) -> None:
        """Lookups are slow while they are watched."""
        for module, watching, _ in self._watched:
            if type(module) is watching:
                module.__class__ = ModuleType

    def resume(self) -> None:
        for module, watching, _ in self._watched:
            if type(module) is ModuleType:
                module.__class__ = watching

    def take(self) -> dict[str, Any]:
        for module, watching, path in self._watched:
            if type(module) not in (watching, ModuleType):
                self._looked_up[path].add(ANY)  # It gave itself another class, which nobody watches.
        looked_up = {path: sorted(names) for path, names in list(self._looked_up.items()) if names}
        for names in self._looked_up.values():
            names.clear()
        return {"looked_up": looked_up, "reads": sorted(self._reads)}


def _reads_docstring(code: CodeType) -> bool:
    """Modules, classes and many decorators only set one."""
    if any(type(each) is str and each == "__doc__" for each in code.co_consts):
        return True
    if "__doc__" not in code.co_names:
        return False
    index, bytecode = code.co_names.index("__doc__"), code.co_code
    instructions = set(zip(bytecode[::2], bytecode[1::2]))
    return any(
        (operation, (index << shift | flag) & 0xFF) in instructions
        for operation, shift in _ARGUMENT_SHIFTS.items()
        for flag in {0, shift}
    )
