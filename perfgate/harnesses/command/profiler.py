"""Profiles a command."""

from perfgate.harnesses.command.fixed_time import runs_for_fixed_time
from perfgate.harnesses.profiler import ProgramProfiler
from perfgate.model.profile import Inventory, Reach
from perfgate.tracers.command import trace_command
from perfgate.tracers.command_samples import sample_command
from perfgate.tracers.tracer import StackSamples, Trace
from perfgate.workspace.timed_command import Invocation


class CommandProfiler(ProgramProfiler):
    def _list(self) -> Inventory:
        return Inventory(modules={self.instance.name: ""}, reach=Reach())

    def _sample(self, name: str, seconds: float, timeout: float) -> StackSamples:
        return sample_command(self.instance, Invocation(self.instance.suite.command or ""), seconds, timeout)

    def _trace(self, name: str, timeout: float) -> Trace:
        invocation = Invocation(self.instance.suite.command or "")
        trace = trace_command(self.instance, invocation, timeout)
        trace.profile.runs_for_fixed_time = runs_for_fixed_time(
            self.instance, invocation, trace.profile, timeout
        )
        return trace
