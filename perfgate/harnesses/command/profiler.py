"""Profiles a command."""

from perfgate.harnesses.profiler import ProgramProfiler
from perfgate.model.profile import Inventory, Reach
from perfgate.tracers.command import trace_command
from perfgate.tracers.tracer import Trace
from perfgate.workspace.timed_command import Invocation


class CommandProfiler(ProgramProfiler):
    def _list(self) -> Inventory:
        return Inventory(modules={self.instance.name: ""}, reach=Reach())

    def _trace(self, name: str, timeout: float) -> Trace:
        return trace_command(self.instance, Invocation(self.instance.suite.command or ""), timeout)
