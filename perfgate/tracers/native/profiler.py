"""The reach and the costs of compiled code: exact under callgrind, and a guess from perf's samples."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from perfgate.common.text import lies_in
from perfgate.model.profile import Profile, Reach
from perfgate.tracers.coverage import Coverage, Line, Sources
from perfgate.tracers.native import callgrind, perf
from perfgate.tracers.native.binary import Binary, Symbol
from perfgate.tracers.native.reach import ADD_LINES, CompiledReach
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation


class Target(NamedTuple):
    """How to run one benchmark under each tool."""

    trace: Callable[[], callgrind.Trace]
    busy: Invocation
    programs: Collection[str]
    """The build's programs and libraries that it is known to use."""
    data: Collection[str] = ()
    """The build's other products that it opens, by their names in the checkout."""


class NativeProfiler:
    def __init__(self, instance: SuiteInstance, seed: int, timeout: float) -> None:
        self._instance = instance
        self._side = instance.side
        self._sources = Sources.of(instance.side)
        self._seed = seed
        self._timeout = timeout
        self._coverage = Coverage()
        self.explained: set[str] = set()
        """The products of the build that the profile accounts for, by their names in the checkout."""

    def profile(self, target: Target) -> Profile:
        is_sampled = self._sample(target)
        try:
            reach = self._trace(target)
        except Failure as failure:
            reach = _untraced(failure, is_sampled)
            self._coverage.work.clear()
        costs = self._sources.costs(self._coverage)
        if reach.gaps:
            reach.functions = {path: set(functions) for path, functions in costs.items()}
        return Profile(reach=reach, costs=costs)

    def _binary(self, path: str) -> Binary:
        return self._side.once((Binary, path), partial(Binary, path))

    def _is_built(self, path: str) -> bool:
        return path.startswith(f"{self._side.home}/") and os.path.isfile(path)

    def _own_lines(self, frames: list[tuple[str, int]]) -> list[Line]:
        return [(name, line) for path, line in frames if (name := self._sources.name(path))]

    def _sample(self, target: Target) -> bool:
        if perf.obstacle():
            return False
        with contextlib.suppress(Failure):
            samples = perf.sample(self._instance, target.busy, self._seed, self._timeout)
            total = sum(counts.total() for counts in samples.values())
            for path in filter(self._is_built, samples):
                binary = self._binary(path)
                counts = {binary.address_of(offset): count for offset, count in samples[path].items()}
                for address, frames in binary.frames(counts).items():
                    for line in self._own_lines(frames)[:1]:
                        self._coverage.add_share(line, counts[address] / total)
        return bool(self._coverage.shares)

    def _trace(self, target: Target) -> Reach:
        if self._instance.suite.profiler == "perf":
            raise Failure('has profiler = "perf" in the config')
        if not callgrind.is_installed():
            raise Failure("cannot be traced without Valgrind; install valgrind")
        if any(self._binary(path).is_go for path in target.programs):
            raise Failure('is a Go program, which only harness = "go" traces')
        try:
            trace = target.trace()
        except Failure as failure:
            raise Failure(f"{failure} when Valgrind ran it") from None
        executed: dict[str, set[int]] = {}
        for dump in trace.dumps:
            for path in filter(self._is_built, dump.costs):
                executed.setdefault(path, set()).update(dump.costs[path])
        binaries = {self._binary(path): addresses for path, addresses in executed.items()}
        symbols = {binary: self._cover(binary, addresses) for binary, addresses in binaries.items()}
        if not self._coverage.ran:
            raise Failure(f"was seen to run no line of the repository; {ADD_LINES}")
        for dump in trace.timed:
            for path in executed.keys() & dump.costs.keys():
                self._add_work(self._binary(path), dump.costs[path], trace.operations)
        for path, lines in self._coverage.idle.items():
            lines -= self._coverage.ran.get(path, set())
        reach = CompiledReach(self._sources, self._coverage, symbols).reach(uses_products=bool(target.data))
        self.explained = set(filter(None, map(self._sources.name, executed)))
        if not any(map(self._may_have_run_in_build, executed)):
            self.explained.update(target.data)
        return reach

    def _may_have_run_in_build(self, program: str) -> bool:
        """If so, any function of it may have made the data. Folders that the build made were not watched."""
        read, folder = self._side.read_by_build, os.path.relpath(os.path.dirname(program), self._side.root)
        return (
            read is None
            or program in read
            or not any(lies_in(path, folder) for path in self._sources.tracked)
        )

    def _cover(self, binary: Binary, addresses: set[int]) -> dict[Symbol, bool]:
        """Note the lines that ran and those beside them that did not. Tells which symbols have lines."""
        frames = binary.frames(addresses)
        if not (any(frames.values()) or binary.units):
            raise Failure(f"runs {os.path.basename(binary.path)}, which has no debug lines; {ADD_LINES}")
        has_lines: dict[Symbol, bool] = {}
        own: set[str] = set()
        for address, found in frames.items():
            lines = self._own_lines(found)
            for path, line in lines:
                self._coverage.ran.setdefault(path, set()).add(line)
            if symbol := binary.symbol_at(address):
                has_lines[symbol] = has_lines.get(symbol, False) or bool(found)
                own.update(symbol.names if lines else ())
        # A function's unlikely branches may lie in a symbol of their own.
        probes = (probe for each in binary.symbols if each.names & own for probe in binary.probes(each))
        for found in binary.frames(probes).values():
            for path, line in self._own_lines(found):
                self._coverage.idle.setdefault(path, set()).add(line)
        return has_lines

    def _add_work(self, binary: Binary, counts: Counter[int], operations: int) -> None:
        for address, frames in binary.frames(counts).items():
            for line in self._own_lines(frames)[:1]:
                self._coverage.add_work(line, counts[address] / operations)


def _untraced(failure: Failure, is_sampled: bool) -> Reach:
    if is_sampled:
        return Reach(
            gaps={f"it was only sampled, which proves nothing of the rest: it {failure}"}, evidence="sampled"
        )
    advice = f"; for a sampled profile, {perf.obstacle()}" if perf.obstacle() else ""
    return Reach(gaps={f"it has no profile: it {failure}{advice}"}, evidence="static")
