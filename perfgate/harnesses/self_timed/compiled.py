"""What the harnesses of compiled languages share in profiling a benchmark."""

import contextlib
import statistics
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial

from perfgate.harnesses.self_timed.runner import Runner, RunRequest
from perfgate.model.profile import Reach
from perfgate.tracers.builds import reach_of_build
from perfgate.tracers.coverage import Sources
from perfgate.tracers.native import callgrind
from perfgate.tracers.native.binary import is_program
from perfgate.tracers.native.tracer import NativeBenchmark, NativeTracer
from perfgate.tracers.tracer import SEED, Stack, StackSamples, Trace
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
            self.seconds = time.monotonic() - started
            opened, listed = watcher.take(), set(watcher.listed)
        sources = Sources.of(self._side)
        self._is_watched = opened is not None
        self._listed = sources.listed(listed)
        self.opened = {path for each in opened or () if (path := sources.name(each))}

    def complete(self, trace: Trace) -> Trace:
        """Add what this run showed to a trace."""
        profile, opened = trace.profile, self.opened - trace.explained
        profile.seconds, profile.skip = self.seconds, self._skip
        profile.reach |= Reach(opened=opened, built=opened & self._side.products, listed=self._listed)
        profile.reach |= reach_of_build(self._side)
        if not self._is_watched:
            profile.reach.partial = "the kernel did not report the files that it opens"
        return trace


class NativeRunner(Runner):
    """Its benchmarks are machine code with debug lines, which callgrind can trace."""

    @abstractmethod
    def count(self, name: str, seed: int, timeout: float, *, addresses: bool) -> callgrind.Counts:
        """Run it under callgrind."""

    @abstractmethod
    def busy(self, name: str) -> Invocation:
        """A run long enough to sample."""

    def sample(self, name: str, seconds: float, timeout: float) -> StackSamples:
        """Without the harness's own start-up and statistics, which it does not time."""
        once = PlainRun(self, name, timeout).seconds
        whole = NativeTracer(self.instance).sample(self.busy(name), once, timeout, seconds)
        return StackSamples.of_counts(self._timed(whole.stacks))

    def _timed(self, stacks: Sequence[Stack]) -> Iterator[Stack]:
        """A harness in a submodule or in the build's folder lies in the checkout, but is a library."""
        tracked = Sources.of(self.side).tracked
        for stack in stacks:
            own = (
                line if frame.path in tracked else 0
                for frame, line in zip(stack.frames, stack.lines, strict=True)
            )
            if any(lines := tuple(own)):
                yield stack._replace(lines=lines)

    def trace(self, name: str, timeout: float) -> Trace:
        program = self.entry(name).program
        plain = PlainRun(self, name, timeout)
        count = partial(self.count, name, SEED, timeout, addresses=True)
        data = {path for path in plain.opened & self.side.products if not is_program(self.side.root / path)}
        benchmark = NativeBenchmark(count, self.busy(name), plain.seconds, timeout, [program], data)
        return plain.complete(NativeTracer(self.instance).trace(benchmark))
