"""Traces compiled code: callgrind for reach and work, and perf for stacks."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

from perfgate.common.checks import Check
from perfgate.common.text import lies_in
from perfgate.model.profile import Profile, Reach
from perfgate.tracers.coverage import Coverage, Line, Sources
from perfgate.tracers.native import callgrind, perf
from perfgate.tracers.native.binary import Binary, Symbol
from perfgate.tracers.native.reach import ADD_LINES, CompiledReach
from perfgate.tracers.tracer import Frame, Stack, StackSamples, Trace, Tracer
from perfgate.workspace.processes import Failure
from perfgate.workspace.side import Side
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation


class NativeBenchmark(NamedTuple):
    """How to run one benchmark under each tool."""

    under_callgrind: Callable[[], callgrind.Counts]
    busy: Invocation
    """A run to sample."""
    seconds: float
    """About how long that takes."""
    timeout: float
    programs: Collection[str]
    """The build's programs and libraries that it is known to use."""
    data: Collection[str] = ()
    """The build's other products that it opens, by their names in the checkout."""


class NativeTracer(Tracer[NativeBenchmark]):
    @staticmethod
    def checks() -> Iterator[Check]:
        programs = {"valgrind": "valgrind", "binutils": "addr2line"}
        if missing := [package for package, program in programs.items() if not shutil.which(program)]:
            yield Check(
                "callgrind",
                "limited",
                f"C, C++ and Rust run for every change; install {' and '.join(missing)}",
            )
        else:
            yield Check("callgrind", "ok", "traces C, C++ and Rust that have debug lines")
        if obstacle := perf.obstacle():
            yield Check(
                "perf", "limited", f"the shares of native functions come from counts, not time; {obstacle}"
            )
        else:
            yield Check("perf", "ok", "samples native code")

    def trace(self, benchmark: NativeBenchmark) -> Trace:
        sources = Sources.of(self.instance.side)
        # Only the sampled instruction is charged, so that shares do not depend on how far perf unwinds.
        stacks = [
            stack._replace(charged=innermost)
            for stack, innermost in self._stacks(benchmark.busy, benchmark.seconds, benchmark.timeout)
        ]
        counted = _CallgrindCoverage(self.instance)
        try:
            reach = counted.reach(benchmark)
        except Failure as failure:
            reach = _untraced(failure, is_sampled=any(stack.charged for stack in stacks))
            counted.coverage.work.clear()
        costs = sources.costs(counted.coverage, stacks)
        if reach.gaps:
            reach.functions = {path: set(functions) for path, functions in costs.items()}
        return Trace(Profile(reach=reach, costs=costs), {"native": stacks}, counted.explained)

    def sample(self, busy: Invocation, once: float, timeout: float, seconds: float) -> StackSamples:
        """`once` is about how long one run takes. It is repeated to fill `seconds`."""
        return StackSamples.of_counts(stack for stack, _ in self._stacks(busy, once, timeout, seconds))

    def _stacks(
        self, busy: Invocation, seconds: float, timeout: float, lasting: float = 0
    ) -> list[tuple[Stack, tuple[Frame, ...]]]:
        """Each with the repository's function, if any, in which the sampled instruction itself lies."""
        if perf.obstacle():
            return []
        try:
            samples = perf.sample(self.instance, busy, seconds, timeout, lasting)
            frames = self._frames({location for stack in samples for location in stack})
        except Failure:
            return []
        sources, stacks = Sources.of(self.instance.side), []
        for locations, count in samples.items():
            whole = sources.stack((frame for each in reversed(locations) for frame in frames[each]), count)
            stacks.append((whole, sources.stack(frames[locations[0]], count).charged))
        return stacks

    def _frames(self, locations: set[perf.Location]) -> dict[perf.Location, list[Frame]]:
        """Each location's function, and then those that are inlined there."""
        side = self.instance.side
        # Without lines there is no source file, and the program is not to be taken for one.
        frames = {
            each: [Frame(f"[{os.path.basename(each.binary).strip('[]')}]", each.symbol, 0)]
            for each in locations
        }
        for path in {each.binary for each in locations}:
            if not _is_built(side, path):
                continue
            binary = _binary(side, path)
            addresses = {each: binary.address_of(each.offset) for each in locations if each.binary == path}
            lines = binary.frames(addresses.values())
            for location, address in addresses.items():
                if lines[address]:
                    (file, line), *inlined = reversed(lines[address])
                    frames[location] = [Frame(file, location.symbol, line)]
                    frames[location] += [Frame(file, "(inlined)", line) for file, line in inlined]
        return frames


class _CallgrindCoverage:
    """The instructions that one benchmark ran, as lines."""

    def __init__(self, instance: SuiteInstance) -> None:
        self._suite = instance.suite
        self._side = instance.side
        self._sources = Sources.of(instance.side)
        self.coverage = Coverage()
        self.explained: set[str] = set()

    def _own_lines(self, frames: list[tuple[str, int]]) -> list[Line]:
        return [(name, line) for path, line in frames if (name := self._sources.name(path))]

    def reach(self, benchmark: NativeBenchmark) -> Reach:
        """Run it. Raises Failure if it cannot be traced."""
        if self._suite.profiler == "perf":
            raise Failure('has profiler = "perf" in the config')
        if not callgrind.is_installed():
            raise Failure("cannot be traced without Valgrind; install valgrind")
        if any(_binary(self._side, path).is_go for path in benchmark.programs):
            raise Failure('is a Go program, which only harness = "go" traces')
        try:
            counts = benchmark.under_callgrind()
        except Failure as failure:
            raise Failure(f"{failure} when Valgrind ran it") from None
        executed: dict[str, set[int]] = {}
        for dump in counts.dumps:
            for path in filter(partial(_is_built, self._side), dump.costs):
                executed.setdefault(path, set()).update(dump.costs[path])
        binaries = {_binary(self._side, path): addresses for path, addresses in executed.items()}
        symbols = {binary: self._cover(binary, addresses) for binary, addresses in binaries.items()}
        if not self.coverage.ran:
            raise Failure(f"was seen to run no line of the repository; {ADD_LINES}")
        for dump in counts.timed:
            for path in executed.keys() & dump.costs.keys():
                self._add_work(_binary(self._side, path), dump.costs[path], counts.operations)
        for path, lines in self.coverage.idle.items():
            lines -= self.coverage.ran.get(path, set())
        reach = CompiledReach(self._sources, self.coverage, symbols).reach(uses_products=bool(benchmark.data))
        self.explained = set(filter(None, map(self._sources.name, executed)))
        if not any(map(self._may_have_run_in_build, executed)):
            self.explained.update(benchmark.data)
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
                self.coverage.ran.setdefault(path, set()).add(line)
            if symbol := binary.symbol_at(address):
                has_lines[symbol] = has_lines.get(symbol, False) or bool(found)
                if lines:
                    own.update(symbol.names)
        # A function's unlikely branches may lie in a symbol of their own.
        probes = (probe for each in binary.symbols if each.names & own for probe in binary.probes(each))
        for found in binary.frames(probes).values():
            for path, line in self._own_lines(found):
                self.coverage.idle.setdefault(path, set()).add(line)
        return has_lines

    def _add_work(self, binary: Binary, counts: Counter[int], operations: int) -> None:
        for address, frames in binary.frames(counts).items():
            if lines := self._own_lines(frames):
                self.coverage.add_work(lines[0], counts[address] / operations)


def _binary(side: Side, path: str) -> Binary:
    return side.once((Binary, path), partial(Binary, path))


def _is_built(side: Side, path: str) -> bool:
    return path.startswith(f"{side.home}/") and os.path.isfile(path)


def _untraced(failure: Failure, *, is_sampled: bool) -> Reach:
    if is_sampled:
        return Reach(
            gaps={f"it was only sampled, which proves nothing of the rest: it {failure}"}, evidence="sampled"
        )
    advice = f"; for a sampled profile, {perf.obstacle()}" if perf.obstacle() else ""
    return Reach(gaps={f"it has no profile: it {failure}{advice}"}, evidence="static")
