"""What the harnesses of compiled languages share in profiling a benchmark."""

import contextlib
import statistics
import time
from abc import abstractmethod
from functools import partial

from perfgate.harnesses.self_timed.runner import Runner, RunRequest
from perfgate.model.profile import Profile, Reach
from perfgate.tracers.builds import reach_of_build
from perfgate.tracers.coverage import Sources
from perfgate.tracers.native import callgrind
from perfgate.tracers.native.binary import is_program
from perfgate.tracers.native.profiler import NativeProfiler, Target
from perfgate.tracers.python.records import SEED
from perfgate.workspace.processes import HarnessSkip
from perfgate.workspace.timed_command import Invocation
from perfgate.workspace.watcher import Watcher


class PlainRun:
    """One untraced run, which shows how fast a benchmark is and which files it opens."""

    def __init__(self, runner: Runner, name: str, timeout: float) -> None:
        self._side = runner.side
        self.pace = 1.0
        """Seconds an operation."""
        self._skip: str | None = None
        with contextlib.closing(Watcher(self._side.root)) as watcher:
            started = time.monotonic()
            try:
                times = runner.run(RunRequest(name, None, SEED, timeout)).samples["time"]
                self.pace = max(statistics.median(times.values), 1e-10)
            except HarnessSkip as reason:
                self._skip = str(reason)
            self._seconds = time.monotonic() - started
            opened, listed = watcher.take(), set(watcher.listed)
        sources = Sources.of(self._side)
        self._is_watched = opened is not None
        self._listed = sources.listed(listed)
        self.opened = {path for each in opened or () if (path := sources.name(each))}

    def complete(self, traced: Profile) -> Profile:
        """Add what this run showed to a tracer's profile."""
        traced.seconds, traced.skip = self._seconds, self._skip
        traced.reach |= Reach(
            opened=self.opened, built=self.opened & self._side.products, listed=self._listed
        )
        traced.reach |= reach_of_build(self._side)
        if not self._is_watched:
            traced.reach.partial = "the kernel did not report the files that it opens"
        return traced


class NativeRunner(Runner):
    """Its benchmarks are machine code with debug lines, which callgrind can trace."""

    @abstractmethod
    def trace(self, name: str, seed: int, timeout: float, *, addresses: bool) -> callgrind.Trace: ...

    @abstractmethod
    def busy(self, name: str) -> Invocation:
        """A run long enough to sample."""

    def profile(self, name: str, timeout: float) -> Profile:
        program = self.entry(name).program
        plain, native = PlainRun(self, name, timeout), NativeProfiler(self.instance, SEED, timeout)
        trace = partial(self.trace, name, SEED, timeout, addresses=True)
        data = {path for path in plain.opened & self.side.products if not is_program(self.side.root / path)}
        traced = native.profile(Target(trace, self.busy(name), [program], data))
        plain.opened -= native.explained
        return plain.complete(traced)
