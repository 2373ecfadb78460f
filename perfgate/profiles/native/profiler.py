"""The reach and the costs of compiled code: exact under callgrind, and a guess from perf's samples."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from perfgate.changes.definitions import is_header, language_of
from perfgate.measure import callgrind
from perfgate.measure.command import Invocation
from perfgate.measure.harness import Placement
from perfgate.measure.processes import Failure
from perfgate.model.profile import ANY, Profile, Reach
from perfgate.model.text import lies_in, some
from perfgate.profiles.coverage import Coverage, Line, Sources
from perfgate.profiles.native import perf
from perfgate.profiles.native.binary import Binary, Symbol
from perfgate.profiles.uses import Index, Machine, Uses

_ADD_LINES = "build it with debug lines (-g, or debug = 1 in Cargo's profile) and do not strip it"


class Target(NamedTuple):
    """How to run one benchmark under each tool."""

    trace: Callable[[], callgrind.Trace]
    busy: Invocation
    programs: Collection[str]
    """The build's programs and libraries that it is known to use."""
    data: Collection[str] = ()
    """The build's other products that it opens, by their names in the checkout."""


class NativeProfiler:
    def __init__(self, placement: Placement, seed: int, timeout: float) -> None:
        self._placement = placement
        self._side = placement.side
        self._sources = Sources.of(placement.side)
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
            advice = (
                ""
                if is_sampled or not (obstacle := perf.obstacle())
                else f"; for a sampled profile, {obstacle}"
            )
            lead = (
                "it was only sampled, which proves nothing of the rest" if is_sampled else "it has no profile"
            )
            reach = Reach(
                gaps={f"{lead}: it {failure}{advice}"}, evidence="sampled" if is_sampled else "static"
            )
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
            samples = perf.sample(self._placement, target.busy, self._seed, self._timeout)
            total = sum(counts.total() for counts in samples.values())
            for path in filter(self._is_built, samples):
                binary = self._binary(path)
                counts = {binary.address_of(offset): count for offset, count in samples[path].items()}
                for address, frames in binary.frames(counts).items():
                    for line in self._own_lines(frames)[:1]:
                        self._coverage.add_share(line, counts[address] / total)
        return bool(self._coverage.shares)

    def _trace(self, target: Target) -> Reach:
        if self._placement.suite.profiler == "perf":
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
            raise Failure(f"ran no line of the repository that has a name; {_ADD_LINES}")
        for dump in trace.timed:
            for path in executed.keys() & dump.costs.keys():
                self._add_work(self._binary(path), dump.costs[path], trace.operations)
        reach = self._reach(symbols, uses_products=bool(target.data))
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
            raise Failure(f"runs {os.path.basename(binary.path)}, which has no debug lines; {_ADD_LINES}")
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

    def _reach(self, executed: dict[Binary, dict[Symbol, bool]], *, uses_products: bool) -> Reach:
        coverage, sources = self._coverage, self._sources
        for path, lines in coverage.idle.items():
            lines -= coverage.ran.get(path, set())
        languages = {language_of(path) or "" for path in coverage.ran} & {"c", "rust"}
        read = self._read_by_build()
        paths = (sources.tracked.keys() if read is None else read) | coverage.ran.keys() | self._generated()
        own = frozenset(path for path in paths if language_of(path) in languages)
        index = self._side.once((Index, own), lambda: Index(sources, own))
        ran = {symbol: has_lines for symbols in executed.values() for symbol, has_lines in symbols.items()}
        _require_lines(ran, index)
        machine = Machine(
            idle={
                name
                for each in executed
                for symbol in each.symbols
                if symbol not in executed[each]
                for name in symbol.names
            },
            merged={name for symbol in ran if len(symbol.names) > 1 for name in symbol.names},
        )
        uses = Uses(index, coverage, machine=machine)
        # A build may paste sources together, so that their functions run from another file.
        for path in index.files.keys() & coverage.ran.keys() - sources.tracked.keys():
            for name in {
                name
                for line in coverage.ran[path]
                for each in index.files[path].at(line)
                for name in each.defines
            }:
                uses.use_named(name)
        reach = uses.follow()
        reach.compiled = {language: {ANY} for language in languages}
        if read is None:
            reach.partial = "the files that its build reads are unknown"
        whole = {
            path
            for path in (read or set()) | coverage.ran.keys()
            if path not in index.files or path not in sources.tracked
        }
        reach.inputs = set(
            filter(sources.is_versioned, whole | self._build_tools(index, reach, executed, uses_products))
        )
        reach.functions, reach.names = (
            {path: names for path, names in by_path.items() if path in sources.tracked}
            for by_path in (reach.functions, reach.names)
        )
        return reach

    def _read_by_build(self) -> set[str] | None:
        """None if the record is not to be trusted, as it lacks a file that ran."""
        opened = self._side.read_by_build
        read = {name for path in opened or () if (name := self._sources.name(path))}
        return read if opened and self._coverage.ran.keys() & self._sources.tracked.keys() <= read else None

    def _generated(self) -> set[str]:
        return {path for path in self._side.products if language_of(path) and "CMakeFiles/" not in path}

    def _build_tools(
        self, index: Index, reach: Reach, binaries: Collection[Binary], uses_products: bool
    ) -> set[str]:
        """Sources that may run in the build and write code, rather than run in the benchmark."""
        sources = self._sources
        manifests = {
            os.path.dirname(path): sources.read(path) or b""
            for path in sources.tracked
            if os.path.basename(path) == "Cargo.toml"
        }
        macros = tuple(
            os.path.join(folder, "")
            for folder, text in manifests.items()
            if re.search(rb"proc.macro\s*=\s*true", text)
        )
        tools = {path for path in index.files if path.endswith(".rs") and path.startswith(macros)}
        has_script = any(os.path.basename(path) == "build.rs" for path in index.files) or any(
            re.search(rb'^build\s*=\s*"', text, re.MULTILINE) for text in manifests.values()
        )
        if uses_products or has_script or not all(map(sources.is_versioned, reach.functions)):
            linked = {sources.name(unit) for binary in binaries for unit in binary.units}
            tools |= {
                path for path in index.files.keys() - linked - reach.functions.keys() if not is_header(path)
            }
        return tools


def _require_lines(symbols: dict[Symbol, bool], index: Index) -> None:
    """Libraries from elsewhere may lack lines. The repository's own code must not."""
    nameless = {name for symbol, has_lines in symbols.items() if not has_lines for name in symbol.names}
    seen = {name for symbol, has_lines in symbols.items() if has_lines for name in symbol.names}
    own = {
        path
        for name in nameless - seen - {"main"}
        for path, each in index.by_word.get(name, ())
        if each.kind == "function" and each.name.rpartition("::")[2] == name
    }
    if blind := own - {path for path in own if is_header(path)}:
        raise Failure(f"runs code from {some(sorted(blind), 2)} that has no debug lines; {_ADD_LINES}")
