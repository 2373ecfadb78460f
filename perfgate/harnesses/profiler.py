"""Lists and profiles a suite on one side."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from perfgate.common.progress import Progress
from perfgate.model.config import Policy
from perfgate.model.plan import Place
from perfgate.model.profile import Inventory, Profile, Reach, Snapshot
from perfgate.tracers.imported import ImportedBenchmark, ImportedTracer
from perfgate.tracers.native.extensions import ChangedFunction
from perfgate.tracers.tracer import StackSamples, Trace
from perfgate.workspace.processes import USUAL_TIMEOUT, Failure
from perfgate.workspace.suite_instance import SuiteInstance

_TRACING_SLOWDOWN = 5
Policies = Callable[[str], Policy]
"""By a benchmark's name."""


class SamplingRequest(NamedTuple):
    name: str
    module: str
    seconds: float
    timeout: float
    stop: threading.Event | None = None
    """Set when the other side, which is sampled at the same time, has failed or was interrupted."""


class Profiler(ABC):
    """Fills a snapshot. A benchmark that fails gets no profile, so it is never skipped."""

    can_profile_in_parallel = False
    """Whether `profile` gains from being told which benchmarks have no side effects."""

    def __init__(self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress) -> None:
        self.instance = instance
        self._side = instance.side
        self._progress = progress
        self.snapshot = snapshot
        self.failures: dict[str, Failure] = {}
        self.traces: dict[str, Trace] = {}
        """Of each benchmark that it has profiled. Their stacks are kept nowhere else."""

    def leave_out(self, choose: Callable[[Sequence[str]], list[str]]) -> None:  # noqa: B027
        """Before a listing. Each file is offered by what the names of its benchmarks begin with."""

    def quick_inventory(self) -> Inventory:
        """Only the names, where those are cheaper than a listing. Raises Failure as that does."""
        return self._list()

    def inventory(self) -> Inventory:
        """List the suite. Raises Failure if it cannot be loaded at all."""
        inventory = self._list()
        if not inventory.broken:
            self.snapshot.inventory = inventory
        return inventory

    def loads_as(self, inventory: Inventory) -> bool:
        """Whether the suite holds just these benchmarks, where finding that out is cheaper than a listing."""
        return False

    @abstractmethod
    def _list(self) -> Inventory: ...

    @abstractmethod
    def profile(self, modules: dict[str, str], policies: Policies, parallel: Sequence[str] = ()) -> None:
        """Profile these benchmarks, each given with its file. Those in `parallel` may run two at a time."""

    def sample(self, request: SamplingRequest) -> StackSamples:
        """Its stacks, or none if it has no sampler. Raises Failure if the benchmark does."""
        return StackSamples()

    def shares_in_extensions(
        self, name: str, module: str, policy: Policy, changed: Sequence[ChangedFunction]
    ) -> dict[Place, float]:
        """The part of a benchmark's time in each of these compiled functions, which its profile lacks."""
        return {}

    def _keep(self, name: str, trace: Trace) -> None:
        self.traces[name] = trace
        self.snapshot.profiles[name] = trace.profile

    def _announce_listing(self) -> None:
        self._progress.step(f"Listing {self.instance.name} at {self._side.label}")

    def _announcing(self, names: list[str], done: int = 0, total: int = 0) -> Iterator[str]:
        def announce(index: int) -> str:
            text = f"Profiling {names[index]} at {self._side.label}"
            self._progress.step(text, done + index, total or len(names))
            return names[index]

        # Unlike a generator, this can be shared by parallel workers.
        return map(announce, range(len(names)))


class ProgramProfiler(Profiler):
    """For benchmarks that each run as a program of their own. The config can replace their tracer."""

    def profile(self, modules: dict[str, str], policies: Policies, parallel: Sequence[str] = ()) -> None:
        for name in self._announcing(list(modules)):
            try:
                trace = self._trace_as_configured(
                    name.removeprefix(f"{self.instance.name}/"), traced_timeout(policies(name))
                )
            except Failure as failure:
                self.failures[name] = failure
            else:
                # Benchmarks that run together share a trace.
                profile = structs.replace(trace.profile, module=modules[name])
                self._keep(name, replace(trace, profile=profile))

    def sample(self, request: SamplingRequest) -> StackSamples:
        name, suite = request.name.removeprefix(f"{self.instance.name}/"), self.instance.suite
        if suite.profile:
            given = self._trace_as_configured(name, request.timeout).stacks.values()
            return StackSamples.of_counts(stack for stacks in given for stack in stacks)
        return (
            StackSamples()
            if suite.profiler == "none"
            else self._sample(name, request.seconds, request.timeout)
        )

    @abstractmethod
    def _sample(self, name: str, seconds: float, timeout: float) -> StackSamples: ...

    def _trace_as_configured(self, name: str, timeout: float) -> Trace:
        self._side.prepare()
        if self.instance.suite.profile:
            return ImportedTracer(self.instance).trace(ImportedBenchmark(name, timeout))
        if self.instance.suite.profiler == "none":
            return untraced("the config switches its profiler off")
        return self._trace(name, timeout)

    @abstractmethod
    def _trace(self, name: str, timeout: float) -> Trace: ...


def untraced(why: str) -> Trace:
    """A trace by which every change outside the docs selects its benchmark."""
    return Trace(Profile(reach=Reach(gaps={why}, unwatched=True, evidence="static")))


def traced_timeout(policy: Policy) -> float:
    return policy.timeout * _TRACING_SLOWDOWN if policy.timeout else USUAL_TIMEOUT
