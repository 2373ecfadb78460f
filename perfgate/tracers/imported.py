"""A user's own profile: lcov, which says what ran, or folded stacks, which are only samples."""

import contextlib
import re
from functools import cache, cached_property
from typing import NamedTuple

from perfgate.errors import PerfgateError
from perfgate.formats.source import Source
from perfgate.languages import definitions
from perfgate.languages.table import is_python
from perfgate.model.profile import ANY, MODULE, Profile, Reach
from perfgate.tracers.coverage import Coverage, Line, Sources
from perfgate.tracers.listings import Listings, add_shell_paths
from perfgate.tracers.tracer import SEED, UNKNOWN_LINE, Frame, Stack, Trace, Tracer
from perfgate.tracers.uses import Index, Uses
from perfgate.workspace.timed_command import Invocation, execute, with_name
from perfgate.workspace.watcher import Watcher

_STACK = re.compile(r"(.*\S)\s++(\d{1,30}(?:\.\d+)?)")
_PLACE = re.compile(r"(?<![^\s():])([^\s():]+\.\w++):(\d{1,9})")
_LONGEST_NAME = 2000
"""Of a function. What follows is templates and arguments."""


class ImportedBenchmark(NamedTuple):
    name: str
    timeout: float


class ImportedTracer(Tracer[ImportedBenchmark]):
    def trace(self, benchmark: ImportedBenchmark) -> Trace:
        """Run the config's `profile` command, and read what it prints."""
        instance, sources = self.instance, Sources.of(self.instance.side)
        listings = Listings(sources)
        invocation = Invocation(
            with_name(instance.suite.profile or "", benchmark.name), env=listings.environment
        )
        with contextlib.closing(Watcher(instance.side.root, counts_listings=True)) as watcher:
            done = execute(instance, invocation, SEED, benchmark.timeout, keeps_output=True)
            opened = {
                path for each in watcher.take() or () if (path := sources.name(each)) in sources.tracked
            }
            listed = listings.folders(watcher, is_python_traced=False)
        trace = read(done.output, f"The output of 'benchmarks.{instance.name}.profile'", sources)
        reach = trace.profile.reach
        # A sampled profile counts every change anyway.
        if not reach.gaps:
            reach.opened |= {
                path
                for path in opened - reach.covered
                if path and not reach.compiles(path, definitions.language_of(path))
            }
        reach.listed |= listed
        add_shell_paths(reach, [invocation.line, instance.suite.command or ""], sources)
        trace.profile.seconds = done.wall
        return trace


def read(data: bytes, origin: str, sources: Sources) -> Trace:
    lines = [line.strip() for _, line in Source(data, origin).lines()]
    parser = _ProfileParser(sources, origin)
    return parser.lcov(lines) if any(line.startswith("SF:") for line in lines) else parser.folded(lines)


class _ProfileParser:
    def __init__(self, sources: Sources, origin: str) -> None:
        self._sources = sources
        self._origin = origin
        self._coverage = Coverage()

    def _path(self, written: str) -> str | None:
        """Tools write paths from the root of the checkout, of a package, or of the disk."""
        written = written.replace("\\", "/").replace("\0", "")
        if (name := self._sources.name(written)) in self._sources.tracked:
            return name
        endings = [
            path for path in self._by_name.get(written.rpartition("/")[2], ()) if path.endswith(f"/{written}")
        ]
        return endings[0] if len(endings) == 1 else None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._sources.tracked:
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def lcov(self, lines: list[str]) -> Trace:
        path, listed, is_open = None, set[str](), False
        for line in lines:
            if line.startswith("SF:"):
                path, is_open = self._path(line[3:]), True
                if path:
                    listed.add(path)
            elif line == "end_of_record":
                path, is_open = None, False
            elif path and (found := re.match(r"DA:(\d{1,9}),([1-9]\d{0,30})\b", line)):
                self._coverage.ran.setdefault(path, set()).add(int(found[1]))
                self._coverage.add_work((path, int(found[1])), int(found[2]))
        if is_open:
            raise PerfgateError(
                f"{self._origin} is cut off: its last record has no end_of_record. Write it whole."
            )
        if not self._coverage.ran:
            raise PerfgateError(
                f"{self._origin} covers no line of the repository. Make its SF: paths relative to the root."
            )
        costs = self._sources.costs(self._coverage)
        known = {definitions.language_of(path) or "" for path in listed} & {"c", "rust", "go"}
        split = {path for path in self._sources.tracked if definitions.language_of(path) in known}
        # What the report leaves out was not instrumented, but for headers, which need hold no code.
        unseen = {path for path in split - listed if not definitions.is_header(path)}
        reach = Uses(Index(self._sources, split), self._coverage, unseen=unseen).follow()
        reach.compiled = {language: {ANY} for language in known}
        for path in listed - split:
            if not is_python(path) and self._sources.functions(path):
                reach.covered.add(path)
                reach.functions[path] = self._functions_that_ran(path)
            else:
                reach.opened.add(path)
        reach.partial = "its coverage report does not hold that file"
        return Trace(Profile(reach=reach, costs=costs))

    def _functions_that_ran(self, path: str) -> set[str]:
        """Loading a script runs the first and the last line of each function in it."""
        ran = self._coverage.ran.get(path, set())
        return {
            each.name
            for each in self._sources.functions(path)
            if not ran.isdisjoint(
                range(each.line + 1, each.last_line) or range(each.line, each.last_line + 1)
            )
        }

    def folded(self, lines: list[str]) -> Trace:
        functions_of = cache(self._functions_of)
        stacks: list[Stack] = []
        ran: set[Frame] = set()
        for found in filter(None, map(_STACK.fullmatch, lines)):
            frames: list[Frame] = []
            places: list[int] = []
            charged: tuple[Frame, ...] = ()
            for written in found[1].split(";"):
                own = functions_of(written)
                ran.update(own)
                frames.append(own[0] if len(own) == 1 else Frame("", written, 0))
                places.append(UNKNOWN_LINE if len(own) == 1 else 0)
                charged = own or charged
            stacks.append(Stack(tuple(frames), float(found[2]), charged, tuple(places)))
        if not ran:
            raise PerfgateError(
                f"{self._origin} is neither lcov nor folded stacks of the repository's functions. "
                "Make 'profile' print one of the two, such as `main;parse 120` on each line."
            )
        reach = Reach(
            gaps={"its profile holds only samples, which prove nothing of the rest"}, evidence="sampled"
        )
        for path, function, _ in ran:
            if not is_python(path) and function != MODULE:
                reach.functions.setdefault(path, set()).add(function)
        profile = Profile(reach=reach, costs=self._sources.costs(self._coverage, stacks))
        return Trace(profile, {"imported": stacks})

    def _functions_of(self, written: str) -> tuple[Frame, ...]:
        """By a frame's file and line if it has them, or else every function of its name."""
        if (place := _PLACE.search(written)) and (path := self._path(place[1])):
            return (self._sources.frame(path, int(place[2])),)
        name = _last_word(re.sub(r"_\[\w\]$|\+0x\w+$", "", written))
        return tuple(self._sources.frame(*line) for line in self._by_function.get(name, ()))

    @cached_property
    def _by_function(self) -> dict[str, list[Line]]:
        found: dict[str, list[Line]] = {}
        for path in self._sources.tracked:
            for each in self._sources.functions(path):
                found.setdefault(_last_word(each.name), []).append((path, each.line))
        return found


def _last_word(name: str) -> str:
    bare = re.sub(r"(?<=\w)\s*\(.*|<.*>|::h[0-9a-f]{16}$", "", name[:_LONGEST_NAME])
    return "".join(re.findall(r"[^\W\d]\w*", bare)[-1:])
