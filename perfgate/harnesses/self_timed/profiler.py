"""Lists and profiles the benchmarks of a harness that times itself, through its runner."""

from perfgate.common.progress import Progress
from perfgate.harnesses.profiler import ProgramProfiler
from perfgate.harnesses.self_timed import SelfTimedHarness
from perfgate.model.profile import Inventory, Snapshot
from perfgate.tracers.builds import reach_of_build
from perfgate.tracers.tracer import StackSamples, Trace
from perfgate.workspace.suite_instance import SuiteInstance


class SelfTimedProfiler(ProgramProfiler):
    def __init__(
        self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress, harness: SelfTimedHarness
    ) -> None:
        super().__init__(instance, snapshot, progress)
        self._harness = harness

    def _list(self) -> Inventory:
        self._announce_listing()
        runner = self._harness.runner(self.instance)
        modules = {
            f"{self.instance.name}/{name}": each.module for name, each in runner.listing.entries.items()
        }
        # Compiled benchmarks are listed by running what the build made of them.
        reach = reach_of_build(self._side) if self._harness.definition_pattern else runner.reach_of_listing()
        return Inventory(modules=modules, broken=runner.listing.broken, reach=reach)

    def _sample(self, name: str, seconds: float, timeout: float) -> StackSamples:
        return self._harness.runner(self.instance).sample(name, seconds, timeout)

    def _trace(self, name: str, timeout: float) -> Trace:
        return self._harness.runner(self.instance).trace(name, timeout)
