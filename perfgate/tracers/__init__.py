"""Tracing a benchmark: the lines that it runs, the files that it opens, and the stacks that take its time.

`plan` reads this table, so it names each tracer without importing it.
"""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from perfgate.tracers.tracer import Tracer


class TracerEntry(NamedTuple):
    location: str
    tools: tuple[str, ...] = ()
    """The programs that build or trace its code. Stored profiles are keyed by their versions, in order."""

    def load(self) -> type[Tracer[Any]]:
        tracer: type[Tracer[Any]] = pkgutil.resolve_name(self.location)
        return tracer


TRACERS = {
    "python": TracerEntry("perfgate.tracers.python.tracer:PythonTracer"),
    "native": TracerEntry(
        "perfgate.tracers.native.tracer:NativeTracer", ("cc", "c++", "rustc", "valgrind", "perf")
    ),
    "go": TracerEntry("perfgate.tracers.go:GoTracer", ("go",)),
    "node": TracerEntry("perfgate.tracers.node.tracer:NodeTracer", ("node",)),
    "imported": TracerEntry("perfgate.tracers.imported:ImportedTracer"),
}
COMMAND_TRACERS = ("python", "native", "node", "imported")
"""Those that a shell command may need, as it can run any language."""
