"""A Python suite, or one file of it, loaded in a server that traces it."""

import os
import threading
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.harnesses.fork_server.server import Server
from perfgate.harnesses.profiler import traced_timeout
from perfgate.harnesses.session import SessionOptions
from perfgate.languages.table import is_python
from perfgate.model.config import Policy
from perfgate.model.profile import Profile, Reach
from perfgate.probe.timing import NEEDS_NO_WARM_UP
from perfgate.stats.sequential import LOOKS, PAIRS_TO_CLEAR_TAIL
from perfgate.tracers.command import LONG_RUN
from perfgate.tracers.python import cache_files, records
from perfgate.tracers.python.reach import Loaded
from perfgate.tracers.python.tracer import PythonBenchmark, PythonTracer
from perfgate.tracers.tracer import GRACE, SEED, Trace
from perfgate.workspace.cores import ParallelWorker
from perfgate.workspace.processes import HarnessSkip
from perfgate.workspace.watcher import Watcher


class _Load(NamedTuple):
    server: Server
    folder: Path
    """Where its processes leave their records."""
    loaded: Loaded


class TracedSuite:
    def __init__(
        self,
        harness: ForkServerHarness,
        tracer: PythonTracer,
        module: str,
        analysing: threading.Lock,
        worker: ParallelWorker,
        left_out: list[str],
    ) -> None:
        """Without a module, it is the whole suite. Parallel workers share the tracer, under that lock."""
        self._harness = harness
        self._tracer = tracer
        self._module = module
        self._analysing = analysing
        self._options = SessionOptions([module] if module else [], SEED, stop=worker.stop, left_out=left_out)
        self._is_parallel = worker.of > 1
        self._side = tracer.instance.side
        self._side.prepare()
        self._watcher = Watcher(self._side.root)
        self._server: Server | None = None
        self._load: _Load | None = None
        self.reach = Reach()
        """Of all its loads so far."""

    def load(self) -> Server:
        """A server is replaced once a benchmark has taken it down."""
        return self._usable_load().server

    def _usable_load(self) -> _Load:
        if self._load and self._load.server.is_usable:
            return self._load
        started = time.time()
        self._load = load = self._start()
        if cached := self._cache_files(load.loaded.reach, started):
            again = cache_files.traced_without(cached, self._side, self._start)
            if not again or again.server.listing != load.server.listing:
                again = self._start()
                self.reach.gaps.add(cache_files.gap(cached))
            self._load = again
        return self._load

    def _start(self) -> _Load:
        instance, reader = self._tracer.instance, self._tracer.reader
        if self._server:
            self._server.close()
        folder = records.new_folder(self._side)
        self._server = Server(self._harness, instance, self._options, records.settings(instance, folder))
        self._server.wait_until_loaded()
        own_file = os.path.realpath(self._module) if os.path.isabs(self._module) else self._module
        with self._analysing:
            imports = reader.observe(records.collect(folder), self._opened(), [])
            loaded = Loaded(imports, reader.places, own_file, self._harness.python_packages)
        self.reach |= loaded.reach
        return _Load(self._server, folder, loaded)

    def trace(self, name: str, policy: Policy) -> Trace:
        """The reach in it leaves out that of the load. Raises Failure if the benchmark does."""
        started, trace_once = time.time(), partial(self._trace_once, name, policy)
        trace = trace_once()
        if cached := self._cache_files(trace.profile.reach, started):
            if again := cache_files.traced_without(cached, self._side, trace_once):
                again.profile.reach |= trace.profile.reach
                return again
            trace.profile.reach.gaps.add(cache_files.gap(cached))
        return trace

    def _cache_files(self, reach: Reach, moment: float) -> set[str]:
        return cache_files.written_before(moment, reach, self._tracer.reader.places, self._side)

    def _trace_once(self, name: str, policy: Policy) -> Trace:
        server, folder, loaded = self._usable_load()
        profile, greeting = Profile(module=self._module, reach=Reach()), {}
        try:
            with server.fork(name, traced_timeout(policy), SEED, GRACE, **_runs(policy)) as process:
                greeting = process.greeting
        except HarnessSkip as skip:
            profile.skip = str(skip)
        finally:
            found, watched = records.collect(folder), self._opened()
        ran_once = greeting.get("ran_once", False)
        if ran_once or greeting.get("first_seconds", 0) > NEEDS_NO_WARM_UP:
            timed = "warm" if ran_once else "again"
            found = [each | {"phase": timed} if each["phase"] == "first" else each for each in found]
        with self._analysing:
            calls = self._tracer.reader.observe(found, watched, [])
            varies = ran_once or calls.goes_beyond("again", "warm", "first")
            # The peak of a `peakmem_` benchmark includes what its imports hold.
            counts_imports = greeting.get("measures") == "memory"
            profile.reach = (
                loaded.reach_of(calls, varies=varies, counts_imports=counts_imports) - loaded.reach
            )
            profile.is_uneven = calls.is_irregular or calls.goes_beyond("again", "warm")
            profile.seconds = greeting.get("seconds", 0.0)
            return self._tracer.trace(PythonBenchmark(found, profile))

    def _opened(self) -> set[str] | None:
        """As the kernel saw it. That includes another worker's imports, and the probe reports this one's."""
        opened = self._watcher.take()
        return {path for path in opened if not is_python(path)} if opened and self._is_parallel else opened

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._watcher.close()


def _runs(policy: Policy) -> dict[str, float]:
    """Tells the probe what one process of a measurement does before the first look."""
    return {
        "window": policy.window,
        "runs": 1 + PAIRS_TO_CLEAR_TAIL // LOOKS[0],
        "longest_repeated_run": policy.benchmark_budget / PAIRS_TO_CLEAR_TAIL / 4,
        "long_run": LONG_RUN,
    }
