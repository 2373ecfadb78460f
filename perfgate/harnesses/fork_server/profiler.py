"""Lists and profiles a Python suite, through a server that traces it."""

import contextlib
import random
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from perfgate.common.progress import Progress
from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.harnesses.fork_server.server import Server
from perfgate.harnesses.fork_server.traced_suite import TracedSuite
from perfgate.harnesses.profiler import Policies, Profiler
from perfgate.harnesses.session import SessionOptions
from perfgate.model.profile import Inventory, Reach, Snapshot
from perfgate.tracers.python.tracer import PythonTracer
from perfgate.tracers.tracer import SEED
from perfgate.workspace.cores import Cores, ParallelWorker
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance


class ForkServerProfiler(Profiler):
    def __init__(
        self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress, harness: ForkServerHarness
    ) -> None:
        super().__init__(instance, snapshot, progress)
        self._harness = harness
        self._analysing = threading.Lock()

    @cached_property
    def _tracer(self) -> PythonTracer:
        return PythonTracer(self.instance)

    def loads_as(self, inventory: Inventory) -> bool:
        """Whether the suite imports to just these benchmarks. Untraced, that is cheaper than a listing."""
        self._progress.step(f"Loading {self.instance.name} at {self._side.label}")
        with (
            contextlib.suppress(Failure),
            contextlib.closing(Server(self._harness, self.instance, SessionOptions([], SEED))) as server,
        ):
            return self._listed(server, inventory.reach) == inventory
        return False

    def _listed(self, server: Server, reach: Reach) -> Inventory:
        listing, name = server.listing, self.instance.name
        modules = {f"{name}/{own}": module for own, module in listing["modules"].items()}
        return Inventory(modules=modules, broken=listing["broken"], skipped=listing["skipped"], reach=reach)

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
        for module, names in by_module.items():
            shared = [name for name in parallel if modules.get(name) == module]
            if len(shared) > 1 and self._profile_in_parallel(module, shared, policies):
                names = [name for name in names if name not in shared]
            if names:
                self._profile_module(module, self._announcing(names), policies, ParallelWorker())

    def _profile_in_parallel(self, module: str, names: list[str], policies: Policies) -> bool:
        """Whether that worked. The kernel does not say who opens a file, so none may be opened."""
        self._side.prepare()
        work = partial(self._profile_module, module, self._announcing(names), policies)
        # Pinned to one processor, code might take another path than it does in use.
        cores = Cores()
        cores.run(cores.choose(random.Random()), work, pinned=False)
        snapshot = self.snapshot
        if all(name in snapshot.profiles and not snapshot.whole(name).reach.opened for name in names):
            return True
        snapshot.loads.pop(module, None)
        for name in names:
            snapshot.profiles.pop(name, None)
            self.failures.pop(name, None)
            self.traces.pop(name, None)
        return False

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
                    self._keep(name, suite.trace(name, policies(name)))
                except Failure as failure:
                    self.failures[name] = failure
        with self._analysing:
            # Each profile is stored less its own load's reach, so no load's may be lost.
            self.snapshot.loads[module] = suite.reach | self.snapshot.loads.get(module, Reach())

    def _tracing(self, module: str, worker: ParallelWorker) -> contextlib.closing[TracedSuite]:
        return contextlib.closing(TracedSuite(self._harness, self._tracer, module, self._analysing, worker))
