"""Lists and profiles a Python suite, through a server that traces it."""

import contextlib
import os
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

from perfgate.common.progress import Progress
from perfgate.common.text import lies_in
from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.harnesses.fork_server.server import Server
from perfgate.harnesses.fork_server.stack_sampling import sample_benchmark
from perfgate.harnesses.fork_server.traced_suite import TracedSuite
from perfgate.harnesses.profiler import Policies, Profiler, SamplingRequest, traced_timeout
from perfgate.harnesses.session import BenchmarkProcess, SessionOptions, Trial
from perfgate.model.config import Policy
from perfgate.model.plan import Place
from perfgate.model.profile import Inventory, Reach, Snapshot
from perfgate.tracers.native import extensions, perf
from perfgate.tracers.native.extensions import ChangedFunction
from perfgate.tracers.python.tracer import PythonTracer
from perfgate.tracers.tracer import SEED, StackSamples
from perfgate.workspace.cores import Cores, ParallelWorker
from perfgate.workspace.processes import Failure, HarnessSkip
from perfgate.workspace.suite_instance import SuiteInstance

_SAMPLED_SECONDS = 0.3
_SHARED_FILES = ("__init__.py", "conftest.py")


class ForkServerProfiler(Profiler):
    can_profile_in_parallel = True

    def __init__(
        self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress, harness: ForkServerHarness
    ) -> None:
        super().__init__(instance, snapshot, progress)
        self._harness = harness
        self._analysing = threading.Lock()
        self._choose_left_out: Callable[[Sequence[str]], list[str]] = lambda _: []

    def leave_out(self, choose: Callable[[Sequence[str]], list[str]]) -> None:
        self._choose_left_out = choose

    @cached_property
    def _prefixes(self) -> dict[str, str]:
        """By file, what the names of its benchmarks begin with."""
        suite = self.instance.suite
        files = [
            str(file) for path in suite.paths if os.path.isabs(path) for file in Path(path).rglob("*.py")
        ]
        tracked = self._side.repo.files(self._side.revision.tree)
        files += [
            file
            for file in tracked
            if file.endswith(".py") and any(lies_in(file, each) for each in suite.paths)
        ]
        own = (file for file in files if os.path.basename(file) not in _SHARED_FILES)
        return {file: self._harness.name_prefix(suite, file) for file in own}

    @cached_property
    def _left_out(self) -> list[str]:
        chosen = set(self._choose_left_out(list(self._prefixes.values())))
        return [file for file, prefix in self._prefixes.items() if prefix in chosen]

    @cached_property
    def _tracer(self) -> PythonTracer:
        return PythonTracer(self.instance)

    def quick_inventory(self) -> Inventory:
        self._progress.step(f"Loading {self.instance.name} at {self._side.label}")
        options = SessionOptions([], SEED, left_out=self._left_out)
        with contextlib.closing(Server(self._harness, self.instance, options)) as server:
            return self._listed(server, Reach())

    def loads_as(self, inventory: Inventory) -> bool:
        """Whether the suite imports to just these benchmarks. Untraced, that is cheaper than a listing."""
        with contextlib.suppress(Failure):
            return self.quick_inventory().listed == inventory.listed
        return False

    def _listed(self, server: Server, reach: Reach) -> Inventory:
        listing, name = server.listing, self.instance.name
        modules = {f"{name}/{own}": module for own, module in listing["modules"].items()}
        return Inventory(
            modules=modules,
            broken=listing["broken"],
            skipped=listing["skipped"],
            left_out=[self._prefixes[file] for file in self._left_out],
            prefixes=list(self._prefixes.values()) if self._left_out else [],
            reach=reach,
        )

    def _list(self) -> Inventory:
        self._announce_listing()
        with self._tracing("", ParallelWorker()) as suite:
            return self._listed(suite.load(), suite.reach)

    def profile(self, modules: dict[str, str], policies: Policies, parallel: Sequence[str] = ()) -> None:
        """Profile the named benchmarks. Each file is loaded apart, so that its imports are its own.

        Those in `parallel` may run two at a time, in that order.
        """
        by_module: dict[str, list[str]] = {}
        for name, module in modules.items():
            by_module.setdefault(module, []).append(name)
        done = 0
        for module, names in by_module.items():
            announcing = partial(self._announcing, total=len(modules))
            shared = [name for name in parallel if modules.get(name) == module]
            if len(shared) > 1:
                taken = self._profile_in_parallel(module, shared, announcing(shared, done), policies)
                names, done = [name for name in names if name not in taken], done + len(taken)
            if names:
                self._profile_module(module, announcing(names, done), policies, ParallelWorker())
            done += len(names)

    def _profile_in_parallel(
        self, module: str, names: list[str], waiting: Iterator[str], policies: Policies
    ) -> set[str]:
        """Returns those that opened no file. The kernel does not say who opens one, so only they are kept."""
        self._side.prepare()
        snapshot, cores, sound = self.snapshot, Cores(), set[str]()
        try:
            # Pinned to one processor, code might take another path than it does in use.
            work = partial(self._profile_module, module, waiting, policies)
            cores.run(cores.choose(random.Random()), work, pinned=False)
            sound = {
                name for name in snapshot.profiles.keys() & names if not snapshot.whole(name).reach.opened
            }
        finally:
            if not sound:
                snapshot.loads.pop(module, None)
            for name in set(names) - sound:
                snapshot.profiles.pop(name, None)
                self.failures.pop(name, None)
                self.traces.pop(name, None)
        return sound

    def _profile_module(
        self, module: str, names: Iterator[str], policies: Policies, worker: ParallelWorker
    ) -> None:
        with self._tracing(module, worker) as suite:
            for name in names:
                try:
                    suite.load()
                except Failure as failure:
                    self.failures |= dict.fromkeys((name, *names), failure)
                    break
                try:
                    trace = suite.trace(name, policies(name))
                except Failure as failure:
                    self.failures[name] = failure
                    continue
                with self._analysing:
                    # Each profile is stored less its own load's reach, so that must be there first.
                    self.snapshot.loads[module] = suite.reach | self.snapshot.loads.get(module, Reach())
                    self._keep(name, trace)

    def sample(self, request: SamplingRequest) -> StackSamples:
        return sample_benchmark(self._harness, self.instance, request)

    def shares_in_extensions(
        self, name: str, module: str, policy: Policy, changed: Sequence[ChangedFunction]
    ) -> dict[Place, float]:
        if perf.obstacle():
            return {}
        self._progress.step(f"Sampling {name} at {self._side.label}")
        with (
            contextlib.suppress(Failure, HarnessSkip, BrokenPipeError),
            contextlib.closing(
                Server(self._harness, self.instance, SessionOptions([module], SEED))
            ) as server,
            server.fork(name, traced_timeout(policy), SEED) as process,
        ):
            work = partial(_keep_busy, process, None if process.greeting["cold_calls"] else process.trial())
            samples = perf.sample_process(process.pid, self._side.workspace.fresh("perf"), work)
            return extensions.shares(samples, str(self._side.home), changed)
        return {}

    def _tracing(self, module: str, worker: ParallelWorker) -> contextlib.closing[TracedSuite]:
        left_out = [] if module else self._left_out
        return contextlib.closing(
            TracedSuite(self._harness, self._tracer, module, self._analysing, worker, left_out)
        )


def _keep_busy(process: BenchmarkProcess, trial: Trial | None) -> None:
    """Without a trial, it is a benchmark that is good for one call."""
    end = time.monotonic() + _SAMPLED_SECONDS
    process.run(trial.number or max(1, round(_SAMPLED_SECONDS / trial.seconds)) if trial else 1, SEED)
    while trial and trial.number and not trial.is_cold and time.monotonic() < end:
        process.run(trial.number, SEED)
