"""Profiles a Go benchmark: coverage counters for reach and work, and the CPU profile for shares."""

import os
import posixpath
import re
from pathlib import Path

from perfgate.harnesses.go.runner import TEST_FILES, GoRunner, Package
from perfgate.harnesses.self_timed.runner import LEAST_WINDOW, ListedBenchmark
from perfgate.model.profile import Profile, Reach
from perfgate.tracers import pprof
from perfgate.tracers.coverage import Coverage, Sources
from perfgate.tracers.uses import Index, Uses
from perfgate.workspace.processes import Failure
from perfgate.workspace.timed_command import execute

_BLOCK = re.compile(r"^(.+):(\d+)\.(\d+),(\d+)\.\d+ (\d+) (\d+)$", re.MULTILINE)
_EMBEDDED = ("EmbedFiles", "TestEmbedFiles", "XTestEmbedFiles")
_OTHER_FILES = ("CFiles", "CXXFiles", "MFiles", "HFiles", "FFiles", "SFiles", "SwigFiles", "SysoFiles")
_SAMPLED_SECONDS = 0.2
_MOST_CALLS = 2000
"""Enough to meet a path that one call in a thousand takes."""
Block = tuple[str, int, int, int, int]
"""A file, the first line and column, the last line, and the number of statements."""


class GoProfiler:
    """For the benchmarks of one package. Making it builds the instrumented binary."""

    def __init__(self, runner: GoRunner, package: str) -> None:
        self._runner = runner
        self._sources = sources = Sources.of(runner.side)
        own = runner.packages[package]
        found = runner.describe(Path(own["Dir"]), "-deps", "-test", ".")
        self._packages: dict[str, Package] = {
            each["ImportPath"].partition(" ")[0]: each
            for each in found
            if Path(each.get("Dir", "/")).is_relative_to(runner.side.root)
            and not each["ImportPath"].endswith((".test", f"_test [{package}.test]"))
        } | {package: own}
        self._tests = self._files(own, *TEST_FILES)
        code = {path for each in self._packages.values() for path in self._files(each, "GoFiles", "CgoFiles")}
        self._index = Index(sources, code | self._tests)
        self._unparsed = (code | self._tests) - self._index.files.keys()
        self._flags = ("-cover", "-covermode=count", f"-coverpkg={','.join(self._packages)}")
        runner.binary(package, self._flags)

    def _files(self, package: Package, *keys: str) -> set[str]:
        paths = (os.path.join(package["Dir"], name) for key in keys for name in package.get(key, ()))
        return set(filter(None, map(self._sources.name, paths)))

    def observe(self, entry: ListedBenchmark, pace: float, seed: int, timeout: float) -> Coverage:
        """Two runs of different lengths, whose difference leaves out start-up and set-up."""
        extra = min(max(1, round(LEAST_WINDOW / pace)), _MOST_CALLS)
        short, long = (self._counts(entry, number, seed, timeout) for number in (2, 2 + extra))
        coverage = Coverage()
        for block, count in long.items():
            path, first, _, last, statements = block
            coverage.idle.setdefault(path, set())
            if count or short.get(block):
                coverage.ran.setdefault(path, set()).update(range(first, last + 1))
                coverage.add_work((path, first), max(count - short.get(block, 0), 0) * statements / extra)
            else:
                # Its first and last lines may hold a condition that was evaluated.
                coverage.idle[path].update(range(first + 1, last))
        for path, lines in coverage.idle.items():
            lines -= coverage.ran.get(path, set())
        self._sample(entry, max(1, round(_SAMPLED_SECONDS / pace)), coverage, seed, timeout)
        return coverage

    def _counts(self, entry: ListedBenchmark, number: int, seed: int, timeout: float) -> dict[Block, int]:
        counts: dict[Block, int] = {}
        text = self._output(entry, number, "coverprofile", self._flags, seed, timeout).decode(
            errors="replace"
        )
        for file, first, column, last, statements, count in _BLOCK.findall(text):
            package, _, name = file.rpartition("/")
            folder = self._packages[package]["Dir"] if package in self._packages else package
            if path := self._sources.name(f"{folder}/{name}"):
                block = path, int(first), int(column), int(last), int(statements)
                counts[block] = counts.get(block, 0) + int(count)
        return counts

    def _sample(
        self, entry: ListedBenchmark, number: int, coverage: Coverage, seed: int, timeout: float
    ) -> None:
        stacks = list(pprof.stacks(self._output(entry, number, "cpuprofile", (), seed, timeout)))
        total = sum(count for _, count in stacks)
        for frames, count in stacks:
            # Time in the runtime and in libraries goes to the function that called them.
            if own := next(
                ((name, line) for path, line in frames if (name := self._sources.name(path))), None
            ):
                coverage.add_share(own, count / total)

    def _output(
        self,
        entry: ListedBenchmark,
        number: int,
        kind: str,
        flags: tuple[str, ...],
        seed: int,
        timeout: float,
    ) -> bytes:
        path = self._runner.side.workspace.fresh("profile")
        invocation = self._runner.invocation(entry, f"{number}x", f"-test.{kind}={path}", flags=flags)
        try:
            execute(self._runner.instance, invocation, seed, timeout)
            return path.read_bytes()
        except FileNotFoundError:
            raise Failure(f"wrote no {kind}") from None
        finally:
            path.unlink(missing_ok=True)

    def profile(self, entry: ListedBenchmark, coverage: Coverage) -> Profile:
        index = self._index
        # Go counts nothing in test files, so there every function that is named counts as run.
        unseen = index.files.keys() - coverage.idle.keys()
        uses = Uses(index, coverage, unseen=unseen)
        uses.use_named(entry.own_name.partition("/")[0], self._tests)
        for path in unseen:
            uses.use_actions(path)
        reach = uses.follow() | self._inputs()
        reach.compiled = {"go": {f"{posixpath.dirname(path)}/" for path in index.files}}
        return Profile(reach=reach, costs=self._sources.costs(coverage))

    def _inputs(self) -> Reach:
        side, sources, packages = self._runner.side, self._sources, self._packages.values()
        embedded = {path for each in packages for path in self._files(each, *_EMBEDDED)}
        inputs = (
            embedded
            | self._unparsed
            | {path for each in packages for path in self._files(each, *_OTHER_FILES)}
        )
        inputs |= self._index.files.keys() - sources.tracked.keys()
        reach = Reach(
            listed={posixpath.dirname(path) for path in embedded}
            - {posixpath.dirname(p) for p in self._index.files}
        )
        if side.build and side.read_by_build is None:
            reach.partial = "the files that its build reads are unknown"
        elif side.build:
            inputs |= (
                set(filter(None, map(sources.name, side.read_by_build or ()))) - self._index.files.keys()
            )
        reach.inputs = set(filter(sources.is_versioned, inputs))
        return reach
