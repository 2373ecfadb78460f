"""Lists and traces a JavaScript suite. Each benchmark gets a fresh worker, so no cache hides its code."""

import contextlib
import itertools
import posixpath
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from perfgate.common.progress import Progress
from perfgate.harnesses.node import SEPARATOR, NodeHarness
from perfgate.harnesses.node.host import BenchmarkFile, Host, Worker
from perfgate.harnesses.profiler import Policies, Profiler, SamplingRequest, traced_timeout
from perfgate.model.profile import Inventory, Reach, Snapshot
from perfgate.tracers.node.reports import WITHOUT_INLINING
from perfgate.tracers.node.worker import TracedWorkers
from perfgate.tracers.tracer import SEED, Stack, StackSamples, Trace
from perfgate.workspace.cores import Cores, ParallelWorker
from perfgate.workspace.processes import USUAL_TIMEOUT, Failure
from perfgate.workspace.suite_instance import SuiteInstance

_LATER_CALLS_SECONDS = 0.1
"""About as long as a benchmark runs in one process of a measurement."""
_SAMPLED_SECONDS = 0.04


class NodeProfiler(Profiler):
    def __init__(
        self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress, harness: NodeHarness
    ) -> None:
        super().__init__(instance, snapshot, progress)
        self._harness = harness
        self._choose_left_out: Callable[[Sequence[str]], list[str]] = lambda prefixes: []

    def leave_out(self, choose: Callable[[Sequence[str]], list[str]]) -> None:
        self._choose_left_out = choose

    @contextlib.contextmanager
    def _traced_hosts(
        self, number: int, env: Mapping[str, str] | None = None
    ) -> Iterator[list[tuple[Host, TracedWorkers]]]:
        self._side.prepare()
        with contextlib.ExitStack() as stack:
            started = []
            for _ in range(number):
                traced = stack.enter_context(contextlib.closing(TracedWorkers(self.instance)))
                host = stack.enter_context(
                    contextlib.closing(
                        self._harness.host(self.instance, traced.environment | dict(env or {}))
                    )
                )
                started.append((host, traced))
            for host, _ in started:
                host.files()
            for _, traced in started:
                traced.forget_listings()  # They were the search for benchmark files.
            yield started

    def _list(self) -> Inventory:
        self._announce_listing()
        inventory = Inventory(reach=Reach())
        with self._traced_hosts(1) as [(host, traced)]:
            prefixes = {file: file.label + SEPARATOR for file in host.files()}
            if left_out := self._choose_left_out(list(prefixes.values())):
                inventory.left_out, inventory.prefixes = left_out, list(prefixes.values())
            for file in (file for file, prefix in prefixes.items() if prefix not in left_out):
                try:
                    inventory.reach |= self._list_file(host.start(file, SEED), traced, inventory)
                except Failure as failure:
                    inventory.broken[file.path] = f"It {failure}.\n{failure.output}"
        return inventory

    def _list_file(self, worker: Worker, traced: TracedWorkers, inventory: Inventory) -> Reach:
        names: list[str] = []
        loading, file = [], worker.file
        for offers in worker.lots():
            names += offers
            loading.append(worker.ask(USUAL_TIMEOUT, do="coverage"))
        if not loading:
            if not self._harness.skips_whole_files:
                raise Failure(f"ended without running a benchmark of {self._harness.name}")
            inventory.skipped[file.path] = "all of its benchmarks are skipped"
        inventory.modules |= dict.fromkeys(names, file.path)
        return traced.reach_of_loading(worker.thread, loading) | self._settings_above(file)

    def profile(self, modules: dict[str, str], policies: Policies, parallel: Sequence[str] = ()) -> None:
        done = 0
        # Vitest opens a file only for the first worker that needs it, so each benchmark file gets its own.
        for _, group in itertools.groupby(sorted(modules, key=modules.__getitem__), modules.__getitem__):
            names = list(group)
            if len(names) > 2 and not any(policies(name).alone for name in names):
                processors = Cores().choose(random.Random())
                self._profile_file(names, policies, processors, done, len(modules))
            # One that failed beside another may have wanted the same port or file.
            if rest := [name for name in names if name not in self.traces]:
                self._profile_file(rest, policies, [], done + len(names) - len(rest), len(modules))
            done += len(names)

    def _profile_file(
        self, names: list[str], policies: Policies, processors: list[int], done: int, total: int
    ) -> None:
        waiting = self._announcing(names, done, total)

        def work(worker: ParallelWorker) -> None:
            host, traced = hosts[worker.number]
            host.stop = worker.stop
            for name in waiting:
                self._profile(name, host, traced, traced_timeout(policies(name)))

        try:
            with self._traced_hosts(max(len(processors), 1)) as hosts:
                Cores().run(processors, work, pinned=False)
        except Failure as failure:
            self.failures |= dict.fromkeys(names, failure)

    def _profile(self, name: str, host: Host, traced: TracedWorkers, timeout: float) -> None:
        try:
            file = host.file_of(name)
            trace = _trace(name, host.start(file, SEED), traced, timeout)
        except Failure as failure:
            self.failures[name] = failure
            return
        self.failures.pop(name, None)
        trace.profile.module = file.path
        trace.profile.reach |= self._settings_above(file)
        self._keep(name, trace)

    def sample(self, request: SamplingRequest) -> StackSamples:
        with self._traced_hosts(1, WITHOUT_INLINING) as [(host, traced)]:
            worker = host.start(host.file_of(request.name), SEED)
            trace = _trace(request.name, worker, traced, request.timeout, request.seconds)
        timed = (each for each in trace.stacks.get("node", ()) if each.charged or _is_collecting(each))
        return StackSamples.of_counts(timed, trace.calls)

    def _settings_above(self, file: BenchmarkFile) -> Reach:
        parts = file.path.split("/")
        folders = ["/".join(parts[:length]) for length in range(len(parts))]
        return Reach(
            probed={
                posixpath.join(*each) for each in itertools.product(folders, self._harness.settings_files)
            }
        )


def _is_collecting(stack: Stack) -> bool:
    """V8 lists the collector apart from the code whose allocations it stops for."""
    return stack.frames[-1].function == "(garbage collector)"


def _trace(
    name: str, worker: Worker, traced: TracedWorkers, timeout: float, seconds: float = _SAMPLED_SECONDS
) -> Trace:
    ask = partial(worker.ask, timeout)
    position, skip = worker.find(name)
    loading = ask(do="coverage")
    if skip:
        trace = traced.trace(worker.thread, loading)
        trace.profile.skip = skip
        return trace
    ask(do="open", index=position)
    ask(do="firstCall")
    first = ask(do="coverage")
    ask(do="batch", number=1)
    warm = ask(do="coverage")
    ask(do="keepCalling", seconds=_LATER_CALLS_SECONDS)
    later = ask(do="coverage")
    sampled = ask(do="sample", seconds=seconds)
    ask(do="close")
    trace = traced.trace(worker.thread, loading, (first, warm, later), sampled["samples"])
    trace.profile.seconds = sampled["seconds"]
    return trace
