"""A user's own profile: lcov, which says what ran, or folded stacks, which are only samples."""

import re
from collections.abc import Iterator
from functools import cached_property

from perfgate.errors import PerfgateError
from perfgate.formats.source import Source
from perfgate.languages import definitions
from perfgate.languages.table import is_python
from perfgate.model.profile import ANY, Profile, Reach
from perfgate.tracers.coverage import Coverage, Line, Sources
from perfgate.tracers.uses import Index, Uses

_STACK = re.compile(r"(.*\S)\s++(\d{1,30}(?:\.\d+)?)")
_PLACE = re.compile(r"(?<![^\s():])([^\s():]+\.\w++):(\d{1,9})")
_LONGEST_NAME = 2000
"""Of a function. What follows is templates and arguments."""


def read(data: bytes, origin: str, sources: Sources) -> Profile:
    lines = [line.strip() for _, line in Source(data, origin).lines()]
    reader = _Reader(sources, origin)
    return reader.lcov(lines) if any(line.startswith("SF:") for line in lines) else reader.folded(lines)


class _Reader:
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

    def lcov(self, lines: list[str]) -> Profile:
        path, listed, is_open = None, set[str](), False
        for line in lines:
            if line.startswith("SF:"):
                path, is_open = self._path(line[3:]), True
                listed.update([path] if path else ())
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
            is_outlined = not is_python(path) and self._sources.functions(path)
            (reach.covered if is_outlined else reach.opened).add(path)
            reach.functions |= {path: self._functions_that_ran(path)} if is_outlined else {}
        reach.partial = "its coverage report does not hold that file"
        return Profile(reach=reach, costs=costs)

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

    def folded(self, lines: list[str]) -> Profile:
        stacks = [(found[1].split(";"), float(found[2])) for found in map(_STACK.fullmatch, lines) if found]
        total = sum(count for _, count in stacks)
        ran: set[Line] = set()
        for frames, count in stacks:
            own = [found for frame in frames if (found := list(self._places(frame)))]
            ran.update(line for found in own for line in found)
            for line in own[-1] if own and total else ():
                self._coverage.add_share(line, count / total)
        if not ran:
            raise PerfgateError(
                f"{self._origin} is neither lcov nor folded stacks of the repository's functions. "
                "Make 'profile' print one of the two, such as `main;parse 120` on each line."
            )
        reach = Reach(
            gaps={"its profile holds only samples, which prove nothing of the rest"}, evidence="sampled"
        )
        for path, number in ran:
            if not is_python(path) and (function := self._sources.function_at(path, number)):
                reach.functions.setdefault(path, set()).add(function[0])
        return Profile(reach=reach, costs=self._sources.costs(self._coverage))

    def _places(self, frame: str) -> Iterator[Line]:
        """By its file and line if it has them, or else every function of its name."""
        if (place := _PLACE.search(frame)) and (path := self._path(place[1])):
            yield path, int(place[2])
        else:
            yield from self._by_function.get(_last_word(re.sub(r"_\[\w\]$|\+0x\w+$", "", frame)), ())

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
