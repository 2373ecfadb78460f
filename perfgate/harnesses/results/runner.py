"""Runs the command, and reads what it printed or wrote."""

import shutil
from functools import partial

from perfgate import formats
from perfgate.common.quantities import seconds
from perfgate.errors import PerfgateError
from perfgate.harnesses.self_timed.runner import (
    HarnessOutput,
    ListedBenchmark,
    Listing,
    Runner,
    RunRequest,
    readable,
)
from perfgate.model.profile import Reach
from perfgate.tracers.command import trace_command
from perfgate.tracers.command_samples import sample_command
from perfgate.tracers.tracer import StackSamples, Trace
from perfgate.workspace.processes import USUAL_TIMEOUT
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation, refuse_work_tree, with_name


class ResultsRunner(Runner):
    times_one_benchmark = False

    def __init__(self, instance: SuiteInstance) -> None:
        refuse_work_tree(instance)
        super().__init__(instance)
        self.runs_all_at_once = not self.suite.filter
        # It is emptied before each run.
        if (
            self.suite.results
            and self.side.root not in (self.side.root / self.suite.results).resolve().parents
        ):
            raise PerfgateError(
                f"'benchmarks.{instance.name}.results' must name a file or folder inside the repository, "
                "so that each side writes its own."
            )

    def invocation(self, name: str) -> Invocation:
        """For one benchmark or, with an empty name, for all."""
        command = (self.suite.command or "").strip()
        if not (name and self.suite.filter):
            return Invocation(command)
        return Invocation(f"{command} {with_name(self.suite.filter, name)}")

    def _list(self) -> Listing:
        timeout = seconds(self.suite.timeout or self.side.config.timeout or USUAL_TIMEOUT)
        results = self.run(RunRequest("", None, 1, timeout)).results
        names = [*results.benchmarks, *results.failed, *results.skipped]
        return Listing({name: ListedBenchmark("") for name in names}, {})

    def run(self, request: RunRequest) -> HarnessOutput:
        path = self.side.root / self.suite.results if self.suite.results else None
        # A committed file, or the last run's, must not pass for this run's.
        if path and path.is_dir():
            shutil.rmtree(path)
            path.mkdir()
        elif path:
            path.unlink(missing_ok=True)
        process = self._execute(self.invocation(request.name), request)
        read = partial(formats.read, path) if path else partial(formats.parse, process.output, "The output")
        return HarnessOutput(readable(read, process), request.name, process)

    def trace(self, name: str, timeout: float) -> Trace:
        """Without a filter, all benchmarks share one run."""
        invocation = self.invocation(name)
        trace = partial(trace_command, self.instance, invocation, timeout)
        return self.side.once((self.instance.name, invocation.line), trace)

    def sample(self, name: str, seconds: float, timeout: float) -> StackSamples:
        """Without a filter, the stacks would be those of all its benchmarks."""
        if not self.suite.filter:
            return StackSamples()
        return sample_command(self.instance, self.invocation(name), seconds, timeout)

    def reach_of_listing(self) -> Reach:
        """Any part of a command may add results."""
        if self.suite.profile or self.suite.profiler == "none":
            return Reach(gaps={"its command decides which benchmarks there are"})
        return self.trace("", USUAL_TIMEOUT).profile.reach
