"""Traces a Go benchmark: coverage counters for reach and work, and the CPU profile for stacks."""

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from perfgate.model.profile import Profile, Reach
from perfgate.tracers import pprof
from perfgate.tracers.coverage import Coverage, Sources
from perfgate.tracers.tracer import SEED, Stack, StackSamples, Trace, Tracer
from perfgate.tracers.uses import Index, Uses
from perfgate.workspace.processes import Failure
from perfgate.workspace.side import Side
from perfgate.workspace.timed_command import Invocation, execute

Package = dict[str, Any]
"""As `go list -json` describes one."""
TEST_FILES = ("TestGoFiles", "XTestGoFiles")
_BLOCK = re.compile(r"^(.+):(\d+)\.(\d+),(\d+)\.\d+ (\d+) (\d+)$", re.MULTILINE)
_EMBEDDED = ("EmbedFiles", "TestEmbedFiles", "XTestEmbedFiles")
_OTHER_FILES = ("CFiles", "CXXFiles", "MFiles", "HFiles", "FFiles", "SFiles", "SwigFiles", "SysoFiles")
_COUNTED_SECONDS = 0.05
_SAMPLED_SECONDS = 0.2
_SLOWER_SAMPLING = 3
"""Go takes only 100 samples a second, so it is given longer than the other samplers."""
_MOST_CALLS = 2000
"""Enough to meet a path that one call in a thousand takes."""
Block = tuple[str, int, int, int, int]
"""A file, the first line and column, the last line, and the number of statements."""


class GoProgram:
    """The repository's part of one package's test binary. `dependencies` are from `go list -deps -test`."""

    def __init__(self, side: Side, package: Package, dependencies: list[Package]) -> None:
        self.sources = Sources.of(side)
        name = package["ImportPath"]
        self.packages: dict[str, Package] = {
            each["ImportPath"].partition(" ")[0]: each
            for each in dependencies
            if Path(each.get("Dir", "/")).is_relative_to(side.root)
            and not each["ImportPath"].endswith((".test", f"_test [{name}.test]"))
        } | {name: package}
        self.cover_flags = ("-cover", "-covermode=count", f"-coverpkg={','.join(self.packages)}")
        self._tests = self._files(package, *TEST_FILES)
        code = self._all_files("GoFiles", "CgoFiles") | self._tests
        self._index = Index(self.sources, code)
        self._unparsed = code - self._index.files.keys()

    def _files(self, package: Package, *keys: str) -> set[str]:
        paths = (os.path.join(package["Dir"], name) for key in keys for name in package.get(key, ()))
        return set(filter(None, map(self.sources.name, paths)))

    def _all_files(self, *keys: str) -> set[str]:
        return {path for each in self.packages.values() for path in self._files(each, *keys)}

    def reach(self, function: str, coverage: Coverage) -> Reach:
        index = self._index
        # Go counts nothing in test files, so there every function that is named counts as run.
        unseen = index.files.keys() - coverage.idle.keys()
        uses = Uses(index, coverage, unseen=unseen)
        uses.use_named(function, self._tests)
        for path in unseen:
            uses.use_actions(path)
        reach = uses.follow() | self._inputs()
        reach.compiled = {"go": {f"{posixpath.dirname(path)}/" for path in index.files}}
        return reach

    def _inputs(self) -> Reach:
        sources, side, parsed = self.sources, self.sources.side, self._index.files.keys()
        embedded = self._all_files(*_EMBEDDED)
        generated = parsed - sources.tracked.keys()
        inputs = embedded | self._unparsed | self._all_files(*_OTHER_FILES) | generated
        reach = Reach(listed=set(map(posixpath.dirname, embedded)) - set(map(posixpath.dirname, parsed)))
        if side.build:
            if side.read_by_build is None:
                reach.partial = "the files that its build reads are unknown"
            else:
                inputs |= set(filter(None, map(sources.name, side.read_by_build))) - parsed
        reach.inputs = set(filter(sources.is_versioned, inputs))
        return reach


class GoBenchmark(NamedTuple):
    program: GoProgram
    function: str
    pace: float
    """Seconds an operation."""
    invocation: Callable[[int, str, Sequence[str]], Invocation]
    """For a number of operations, an option of the test binary, and the flags to build that with."""
    timeout: float


class GoTracer(Tracer[GoBenchmark]):
    def trace(self, benchmark: GoBenchmark) -> Trace:
        program = benchmark.program
        coverage, stacks = self._coverage(benchmark), self._stacks(benchmark, _SAMPLED_SECONDS)
        reach = program.reach(benchmark.function, coverage)
        return Trace(Profile(reach=reach, costs=program.sources.costs(coverage, stacks)), {"go": stacks})

    def sample(self, benchmark: GoBenchmark, seconds: float) -> StackSamples:
        """The runtime's own threads are left out, since they run beside the benchmark."""
        stacks = [each for each in self._stacks(benchmark, seconds * _SLOWER_SAMPLING) if each.charged]
        return StackSamples.of_counts(
            stacks, benchmark.program.sources.call_counts(self._coverage(benchmark))
        )

    def _coverage(self, benchmark: GoBenchmark) -> Coverage:
        """Two runs of different lengths, whose difference leaves out start-up and set-up."""
        extra = min(max(1, round(_COUNTED_SECONDS / benchmark.pace)), _MOST_CALLS)
        short, long = (self._counts(benchmark, number) for number in (2, 2 + extra))
        coverage = Coverage()
        for block, count in long.items():
            path, first, _, last, statements = block
            coverage.idle.setdefault(path, set())
            if count or short.get(block):
                coverage.ran.setdefault(path, set()).update(range(first, last + 1))
                entries = max(count - short.get(block, 0), 0) / extra
                coverage.add_work((path, first), entries * statements)
                coverage.calls.setdefault((path, first), entries)
            else:
                # Its first and last lines may hold a condition that was evaluated.
                coverage.idle[path].update(range(first + 1, last))
        for path, lines in coverage.idle.items():
            lines -= coverage.ran.get(path, set())
        return coverage

    def _counts(self, benchmark: GoBenchmark, number: int) -> dict[Block, int]:
        program = benchmark.program
        text = self._output(benchmark, number, "coverprofile", program.cover_flags).decode(errors="replace")
        counts: dict[Block, int] = {}
        for file, first, column, last, statements, count in _BLOCK.findall(text):
            package, _, name = file.rpartition("/")
            folder = program.packages[package]["Dir"] if package in program.packages else package
            if path := program.sources.name(f"{folder}/{name}"):
                block = path, int(first), int(column), int(last), int(statements)
                counts[block] = counts.get(block, 0) + int(count)
        return counts

    def _stacks(self, benchmark: GoBenchmark, seconds: float) -> list[Stack]:
        number = max(1, round(seconds / benchmark.pace))
        samples = pprof.stacks(self._output(benchmark, number, "cpuprofile", ()))
        return [benchmark.program.sources.stack(reversed(frames), count) for frames, count in samples]

    def _output(self, benchmark: GoBenchmark, number: int, kind: str, flags: Sequence[str]) -> bytes:
        path = self.instance.side.workspace.fresh("profile")
        invocation = benchmark.invocation(number, f"-test.{kind}={path}", flags)
        try:
            execute(self.instance, invocation, SEED, benchmark.timeout)
            return path.read_bytes()
        except FileNotFoundError:
            raise Failure(f"wrote no {kind}") from None
        finally:
            path.unlink(missing_ok=True)
