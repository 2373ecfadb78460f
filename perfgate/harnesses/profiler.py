"""Lists and profiles a suite on one side."""

import contextlib
import os
import random
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

from perfgate.common.progress import Progress
from perfgate.common.text import lies_in
from perfgate.harnesses import harnessed
from perfgate.harnesses.fork_server import Message, Server
from perfgate.harnesses.runners import RUNNERS
from perfgate.harnesses.session import SuiteInstance
from perfgate.model.profile import Inventory, Profile, Reach, Snapshot
from perfgate.sampling.experiment import USUAL_TIMEOUT
from perfgate.tracers import command
from perfgate.tracers.python import records
from perfgate.tracers.python.reach import Loaded
from perfgate.tracers.python.records import GRACE, SEED
from perfgate.workspace import cores
from perfgate.workspace.processes import Failure, HarnessSkip
from perfgate.workspace.timed_command import Invocation
from perfgate.workspace.watcher import Watcher

_TRACING_SLOWDOWN = 5
Timeout = Callable[[str], float | None]
"""The configured one, by a benchmark's name."""


class Profiler:
    """Fills a snapshot. A benchmark that fails gets no profile, so it is never skipped."""

    def __init__(self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress) -> None:
        self.instance = instance
        self._side = instance.side
        self._progress = progress
        self.snapshot = snapshot
        self.failures: dict[str, Failure] = {}
        self._analysing = threading.Lock()

    @cached_property
    def _reader(self) -> records.Reader:
        return records.Reader(self._side)

    def inventory(self) -> Inventory:
        """List the suite. Raises Failure if it cannot be loaded at all."""
        name = self.instance.name
        if self.instance.suite.harness == "command":
            self.snapshot.inventory = Inventory(modules={name: ""}, reach=Reach())
            return self.snapshot.inventory
        self._progress.step(f"Listing {name} at {self._side.label}")
        if self.instance.suite.harness in RUNNERS:
            inventory = harnessed.inventory(self.instance)
        else:
            inventory = self._list_served()
        if not inventory.broken:
            self.snapshot.inventory = inventory
        return inventory

    def loads_as(self, inventory: Inventory) -> bool:
        """Whether the suite imports to just these benchmarks. Untraced, that is cheaper than a listing."""
        if self.instance.suite.harness in ("command", *RUNNERS):
            return False
        self._progress.step(f"Loading {self.instance.name} at {self._side.label}")
        with contextlib.suppress(Failure), contextlib.closing(Server(self.instance, [], SEED)) as server:
            return self._listed(server, inventory.reach) == inventory
        return False

    def _listed(self, server: Server, reach: Reach) -> Inventory:
        listing, name = server.listing, self.instance.name
        modules = {f"{name}/{own}": module for own, module in listing["modules"].items()}
        return Inventory(modules=modules, broken=listing["broken"], skipped=listing["skipped"], reach=reach)

    def _list_served(self) -> Inventory:
        with self._watching() as watcher, self._serving([]) as (server, folder):
            assert server.listing
            imports = self._reader.trace(records.collect(folder), watcher.take(), [])
            files = {
                path
                for path in imports.sources
                if any(lies_in(path, _real(each)) for each in self.instance.suite.paths)
            }
            return self._listed(server, Loaded(imports, files).reach_of_listing())

    def profile(self, modules: dict[str, str], timeout: Timeout, sharing: Sequence[str] = ()) -> None:
        """Profile the named benchmarks. Each file is loaded apart, so that its imports are its own.

        Those in `sharing` may run two at a time, in that order.
        """
        if self.instance.suite.harness in ("command", *RUNNERS):
            for name in self._announcing(list(modules)):
                try:
                    self.snapshot.profiles[name] = self._profile_program(
                        name, modules[name], _patience(timeout(name))
                    )
                except Failure as failure:
                    self.failures[name] = failure
            return
        by_module: dict[str, list[str]] = {}
        for name, module in modules.items():
            by_module.setdefault(module, []).append(name)
        for module, names in by_module.items():
            shared = [name for name in sharing if modules.get(name) == module]
            if len(shared) > 1 and self._profile_in_lanes(module, shared, timeout):
                names = [name for name in names if name not in shared]
            if names:
                self._profile_module(module, self._announcing(names), timeout)

    def _profile_in_lanes(self, module: str, names: list[str], timeout: Timeout) -> bool:
        """Whether that worked. The kernel does not say who opens a file, so none may be opened."""
        work = partial(self._profile_module, module, self._announcing(names), timeout)
        # Bound to one processor, code might take another path than it does in use.
        cores.run(cores.free_processors(random.Random()), work, is_bound=False)
        snapshot = self.snapshot
        if all(name in snapshot.profiles and not snapshot.whole(name).reach.opened for name in names):
            return True
        snapshot.loads.pop(module, None)
        for name in names:
            snapshot.profiles.pop(name, None)
            self.failures.pop(name, None)
        return False

    def _announcing(self, names: list[str]) -> Iterator[str]:
        def announce(done: int) -> str:
            self._progress.step(f"Profiling {names[done]} at {self._side.label}", done, len(names))
            return names[done]

        # Lanes may share this, which they could not a generator.
        return map(announce, range(len(names)))

    def _profile_module(self, module: str, names: Iterator[str], timeout: Timeout) -> None:
        with self._watching() as watcher, contextlib.ExitStack() as stack:
            server = None
            for name in names:
                if server is None or not server.is_usable:
                    stack.close()
                    try:
                        server, folder = stack.enter_context(self._serving([module]))
                        assert server.listing
                    except Failure as failure:
                        self.failures |= dict.fromkeys((name, *names), failure)
                        return
                    loaded = self._analyse_load(module, records.collect(folder), watcher.take())
                profile, greeting = Profile(module=module, reach=Reach()), {}
                try:
                    with server.fork(name, _patience(timeout(name)), SEED, GRACE) as worker:
                        greeting = worker.greeting
                except HarnessSkip as skip:
                    profile.skip = str(skip)
                except Failure as failure:
                    self.failures[name] = failure
                found, watched = records.collect(folder), watcher.take()
                if name not in self.failures:
                    with self._analysing:
                        calls = self._reader.trace(found, watched, [])
                        profile.reach = _own_reach(loaded, calls, module, greeting)
                        profile.seconds, profile.costs = (
                            greeting.get("seconds", 0.0),
                            self._reader.costs(found),
                        )
                    self.snapshot.profiles[name] = profile

    def _analyse_load(self, module: str, found: list[records.Record], watched: set[str] | None) -> Loaded:
        with self._analysing:
            loaded = Loaded(self._reader.trace(found, watched, []), [_real(module)])
            # Each profile is stored less its own load's reach, so no load's may be lost.
            self.snapshot.loads[module] = loaded.reach | self.snapshot.loads.get(module, Reach())
        return loaded

    def _profile_program(self, name: str, module: str, timeout: float) -> Profile:
        """A benchmark that runs as a program of its own."""
        instance, suite = self.instance, self.instance.suite
        own_name = name.removeprefix(f"{instance.name}/")
        self._side.prepare()
        if suite.profile:
            profile = command.import_profile(instance, own_name, timeout)
        elif suite.profiler == "none":
            reach = Reach(gaps={"the config switches its profiler off"}, unwatched=True, evidence="static")
            profile = Profile(reach=reach)
        elif suite.harness == "command":
            profile = command.profile_command(instance, Invocation(suite.command or ""), timeout)
        else:
            profile = harnessed.profile(instance, own_name, timeout)
        profile.module = module
        return profile

    def _watching(self) -> contextlib.closing[Watcher]:
        self._side.prepare()
        return contextlib.closing(Watcher(self._side.root))

    @contextlib.contextmanager
    def _serving(self, modules: list[str]) -> Iterator[tuple[Server, Path]]:
        folder = records.new_folder(self._side)
        trace = records.settings(self.instance, folder) | {"long_run": command.LONG_RUN}
        with contextlib.closing(Server(self.instance, modules, SEED, trace)) as server:
            yield server, folder


def _own_reach(loaded: Loaded, calls: records.Trace, module: str, greeting: Message) -> Reach:
    first = calls.lines.get("cold", set()) | calls.lines.get("warm", set())
    varies = greeting.get("ran_once", False) or not calls.lines.get("again", set()) <= first
    # The peak of a `peakmem_` benchmark includes what its imports hold.
    counts_imports = greeting.get("measures") == "memory"
    return loaded.reach_of(calls, _real(module), varies=varies, counts_imports=counts_imports) - loaded.reach


def _patience(timeout: float | None) -> float:
    return timeout * _TRACING_SLOWDOWN if timeout else USUAL_TIMEOUT


def _real(path: str) -> str:
    """A suite's path as traces name it."""
    return os.path.realpath(path) if os.path.isabs(path) else path
