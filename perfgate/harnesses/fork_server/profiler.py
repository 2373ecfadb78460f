"""Lists and profiles a Python suite, through a server that traces it."""

import contextlib
import os
import random
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

from perfgate.common.progress import Progress
from perfgate.common.text import lies_in
from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.harnesses.fork_server.server import Message, Server
from perfgate.harnesses.profiler import Profiler, Timeout, traced_timeout
from perfgate.harnesses.session import SessionOptions
from perfgate.model.profile import Inventory, Profile, Reach, Snapshot
from perfgate.tracers import command
from perfgate.tracers.python import records
from perfgate.tracers.python.reach import Loaded
from perfgate.tracers.python.tracer import PythonBenchmark, PythonTracer
from perfgate.tracers.tracer import GRACE, SEED
from perfgate.workspace.cores import Cores, ParallelWorker
from perfgate.workspace.processes import Failure, HarnessSkip
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.watcher import Watcher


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

    @property
    def _reader(self) -> records.Reader:
        return self._tracer.reader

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
        with self._watching() as watcher, self._serving([]) as (server, folder):
            server.wait_until_loaded()
            imports = self._reader.trace(records.collect(folder), watcher.take(), [])
            files = {
                path
                for path in imports.sources
                if any(lies_in(path, _real(each)) for each in self.instance.suite.paths)
            }
            return self._listed(server, Loaded(imports, files).reach_of_listing())

    def profile(self, modules: dict[str, str], timeout: Timeout, parallel: Sequence[str] = ()) -> None:
        """Profile the named benchmarks. Each file is loaded apart, so that its imports are its own.

        Those in `parallel` may run two at a time, in that order.
        """
        by_module: dict[str, list[str]] = {}
        for name, module in modules.items():
            by_module.setdefault(module, []).append(name)
        for module, names in by_module.items():
            shared = [name for name in parallel if modules.get(name) == module]
            if len(shared) > 1 and self._profile_in_parallel(module, shared, timeout):
                names = [name for name in names if name not in shared]
            if names:
                self._profile_module(module, self._announcing(names), timeout, ParallelWorker())

    def _profile_in_parallel(self, module: str, names: list[str], timeout: Timeout) -> bool:
        """Whether that worked. The kernel does not say who opens a file, so none may be opened."""
        work = partial(self._profile_module, module, self._announcing(names), timeout)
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
        self, module: str, names: Iterator[str], timeout: Timeout, worker: ParallelWorker
    ) -> None:
        with self._watching() as watcher, contextlib.ExitStack() as stack:
            server = None
            for name in names:
                if server is None or not server.is_usable:
                    stack.close()
                    try:
                        server, folder = stack.enter_context(self._serving([module], worker.stop))
                        server.wait_until_loaded()
                    except Failure as failure:
                        self.failures |= dict.fromkeys((name, *names), failure)
                        return
                    loaded = self._analyse_load(module, records.collect(folder), watcher.take())
                profile, greeting = Profile(module=module, reach=Reach()), {}
                try:
                    with server.fork(name, traced_timeout(timeout(name)), SEED, GRACE) as process:
                        greeting = process.greeting
                except HarnessSkip as skip:
                    profile.skip = str(skip)
                except Failure as failure:
                    self.failures[name] = failure
                found, watched = records.collect(folder), watcher.take()
                if name not in self.failures:
                    with self._analysing:
                        calls = self._reader.trace(found, watched, [])
                        profile.reach = _own_reach(loaded, calls, module, greeting)
                        profile.seconds = greeting.get("seconds", 0.0)
                        self._keep(name, self._tracer.trace(PythonBenchmark(found, profile)))

    def _analyse_load(self, module: str, found: list[records.Record], watched: set[str] | None) -> Loaded:
        with self._analysing:
            loaded = Loaded(self._reader.trace(found, watched, []), [_real(module)])
            # Each profile is stored less its own load's reach, so no load's may be lost.
            self.snapshot.loads[module] = loaded.reach | self.snapshot.loads.get(module, Reach())
        return loaded

    def _watching(self) -> contextlib.closing[Watcher]:
        self._side.prepare()
        return contextlib.closing(Watcher(self._side.root))

    @contextlib.contextmanager
    def _serving(
        self, modules: list[str], stop: threading.Event | None = None
    ) -> Iterator[tuple[Server, Path]]:
        folder = records.new_folder(self._side)
        trace = records.settings(self.instance, folder) | {"long_run": command.LONG_RUN}
        options = SessionOptions(modules, SEED, stop=stop)
        with contextlib.closing(Server(self._harness, self.instance, options, trace)) as server:
            yield server, folder


def _own_reach(loaded: Loaded, calls: records.Trace, module: str, greeting: Message) -> Reach:
    first = calls.lines.get("cold", set()) | calls.lines.get("warm", set())
    varies = greeting.get("ran_once", False) or not calls.lines.get("again", set()) <= first
    # The peak of a `peakmem_` benchmark includes what its imports hold.
    counts_imports = greeting.get("measures") == "memory"
    return loaded.reach_of(calls, _real(module), varies=varies, counts_imports=counts_imports) - loaded.reach


def _real(path: str) -> str:
    """A suite's path as traces name it."""
    return os.path.realpath(path) if os.path.isabs(path) else path
