"""Which of a file's definitions a benchmark's code can get at.

Profiling asks this of the old file to follow the names, and planning asks it of both versions.
"""

from collections.abc import Hashable
from typing import Protocol

from perfgate.languages.python.units import Unit
from perfgate.model.profile import ANY, MODULE

DATA = "="
"""As in `Point.=`: every field of the class, which a decorator or a base class may read."""
_READS_HINTS = {"__annotations__", "get_type_hints", "get_annotations", "signature", "getfullargspec"}
_READS_DOCSTRINGS = {"__doc__", "getdoc"}
_FOUND_BY_PYTHON = ("__getattr__", "__dir__", "__path__", "pytest_", "pytestmark", "collect_ignore")
_FOUND_BY_HARNESSES = {
    *("setup", "teardown", "setup_cache", "params", "number", "unit", "skip_benchmark", "skip_params"),
    *(
        f"{hook}_{scope}"
        for hook in ("setup", "teardown")
        for scope in ("module", "function", "class", "method")
    ),
}
_FOUND_BY_BUILTINS = {"keys", "items", "read", "readline", "write", "flush", "close", "send", "throw", "mro"}


class UsedNames(Protocol):
    """The names that a benchmark's code mentions, as `Reach` describes them."""

    names: dict[str, set[str]]
    attributes: set[str]
    attribute_starts: set[str]
    members: set[str]
    member_starts: set[str]
    listings: set[str]
    own_file: str


class Use:
    """What one benchmark uses of one file."""

    def __init__(self, used: UsedNames, path: str) -> None:
        self._used = used
        self._path = path
        self.names = used.names.get(path, set())
        self._starts = tuple(used.attribute_starts)
        self._member_starts = (*self._starts, *used.member_starts)
        self._all_hints, self.reads_docstrings = (
            bool(words & self.names or words & used.attributes) for words in (_READS_HINTS, _READS_DOCSTRINGS)
        )

    def names_it(self, unit: Unit) -> bool:
        scope = unit.context.scope
        if self._path in self._used.listings and unit.kind != "import":
            return True
        if not scope:
            return any(map(self.has_global, unit.binds)) or (unit.kind != "import" and self._is_hook(unit))
        if scope not in self.names:
            return False
        is_open = f"{scope}.{ANY}" in self.names or (
            unit.kind != "function" and f"{scope}.{DATA}" in self.names
        )
        return is_open or any(self._has_member(scope, name) for name in unit.binds)

    def has_global(self, name: str) -> bool:
        if name in self.names or ANY in self.names:
            return True
        return MODULE in self.names and (name in self._used.attributes or name.startswith(self._starts))

    def reads_hints(self, unit: Unit) -> bool:
        return self._all_hints or (unit.kind == "value" and f"{unit.context.scope}.{DATA}" in self.names)

    @property
    def mark_key(self) -> Hashable:
        """Equal for benchmarks to which `mark` gives the same answers."""
        read_as_data = frozenset(name for name in self.names if name.endswith(DATA))
        return self.reads_docstrings, self._all_hints, read_as_data

    def mark(self, unit: Unit) -> bytes | None:
        """The unit's fingerprint, as far as this benchmark can tell one version from another."""
        if self.reads_docstrings:
            return unit.full_mark
        return unit.hinted_mark if self.reads_hints(unit) else unit.mark

    def _is_hook(self, unit: Unit) -> bool:
        return any(
            name.startswith(_FOUND_BY_PYTHON)
            or (self._path == self._used.own_file and name.lower() in _FOUND_BY_HARNESSES)
            for name in unit.binds
        )

    def _has_member(self, scope: str, name: str) -> bool:
        used = self._used
        is_special = name.startswith("__") and name.endswith("__")
        return (
            is_special
            or name in used.attributes
            or name in used.members
            or name in _FOUND_BY_BUILTINS
            or name.lower() in _FOUND_BY_HARNESSES
            or name.startswith(self._member_starts)
            or f"{scope}.{name}" in self.names
            or f"_{scope.rpartition('.')[2]}{name}" in used.attributes
        )
