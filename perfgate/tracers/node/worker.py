"""Traces benchmarks in workers that report their own coverage, stretch by stretch."""

from collections.abc import Sequence

from perfgate.model.profile import Profile, Reach
from perfgate.tracers.builds import reach_of_build
from perfgate.tracers.node import coverage
from perfgate.tracers.node.coverage import Ran, Report
from perfgate.tracers.node.reports import NodeReports, Thread
from perfgate.tracers.node.scripts import Scripts
from perfgate.tracers.node.tracer import account_for_files, count_whole
from perfgate.tracers.tracer import Trace
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.watcher import Watcher

_PHASE = "workers"


class TracedWorkers:
    """What one of them opens counts for the later ones too, as their harness may have kept it."""

    def __init__(self, instance: SuiteInstance) -> None:
        self._side = instance.side
        self._scripts = Scripts.of(self._side)
        self._reports = NodeReports(self._side)
        self.environment = self._reports.environment(self._side.environment(instance.suite), _PHASE)
        self._workers: set[Thread] = set()
        # What an install copies into node_modules, it reads from the checkout, and that is known.
        self._watcher = Watcher(self._side.root, leaves_out=("node_modules",))
        self._opened: set[str] | None = set()

    def forget_listings(self) -> None:
        self._note_opened()
        self._watcher.listed.clear()

    def reach_of_loading(self, thread: Thread, loading: Sequence[Report]) -> Reach:
        reports = {"result": [script for report in loading for script in report["result"]]}
        return self.trace(thread, reports).profile.reach

    def trace(
        self, thread: Thread, loading: Report, calls: Sequence[Report] = (), samples: Report | None = None
    ) -> Trace:
        """`calls` are the set-up with the first call, one warm call, and many later calls."""
        with self._scripts.lock:
            return self._trace(thread, loading, calls, samples)

    def _trace(
        self, thread: Thread, loading: Report, calls: Sequence[Report], samples: Report | None
    ) -> Trace:
        scripts, sources = self._scripts, self._scripts.sources
        parsed = self._reports.scripts(_PHASE, thread)
        self._workers.add(thread)
        reach, explained = coverage.loaded(scripts, parsed.values())
        reach |= Reach(ran_on_import=Ran(scripts).add(loading, parsed).names(of_functions=True))
        ran = [Ran(scripts).add(report, parsed) for report in calls]
        for each in ran:
            reach |= Reach(functions=each.names(of_functions=True), names=each.names(of_functions=False))
        for other in self._reports.threads(_PHASE) - self._workers:
            count_whole(reach, list(self._reports.scripts(_PHASE, other).values()), scripts)
        trace = Trace(Profile(reach=reach | self._files() | reach_of_build(self._side)), explained=explained)
        account_for_files(trace, sources)
        if ran and samples:
            _, warm, later = ran
            trace.stacks["node"] = list(coverage.stacks(samples, parsed, scripts))
            trace.profile.costs = sources.costs(warm.coverage, trace.stacks["node"])
            trace.calls = sources.call_counts(warm.coverage)
            trace.profile.is_uneven = not later.definitions <= warm.definitions
        return trace

    def _note_opened(self) -> None:
        taken = self._watcher.take()
        self._opened = None if taken is None or self._opened is None else self._opened | taken

    def _files(self) -> Reach:
        self._note_opened()
        sources = self._scripts.sources
        if self._opened is None:
            return Reach(partial="the kernel did not report the files that it opens", unwatched=True)
        opened = set(filter(None, map(sources.name, self._opened)))
        return Reach(opened=opened, listed=sources.listed(set(self._watcher.listed)))

    def close(self) -> None:
        self._watcher.close()
