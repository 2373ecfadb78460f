"""`go test -bench`, as text or with `-json`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from perfgate.formats.collector import Collector
from perfgate.formats.units import understand

SIGN = re.compile(
    r"^[ \t]*Benchmark\S*[ \t]+\d+[ \t]+[-+\d.]\S*[ \t]+\S"
    r"|^[ \t]*\d+[ \t]+[\d.]+ ns/op|^FAIL\t\S"
    r"|--- (FAIL|SKIP): Benchmark|^goos: .*\n(.*\n){0,3}Benchmark",
    re.MULTILINE,
)
_NAME = re.compile(r"Benchmark(?![a-z])\S*")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|NaN|[-+]?Inf")
_ENDING = re.compile(r"--- (FAIL|SKIP): (Benchmark\S*)")
_PACKAGE_END = re.compile(r"(ok|FAIL)\s+(\S+)\s+(\d\S*s|\(cached\)|\[.*\])")
_PROCESSORS = re.compile(r"-\d+$")
_USUAL_UNITS = ("ns/op", "B/op", "allocs/op", "MB/s")


def is_event(document: Any) -> bool:
    return (
        isinstance(document, dict) and "Action" in document and ("Package" in document or "Time" in document)
    )


def read_events(documents: list[Any], into: Collector) -> None:
    # Packages interleave, and one line may be split over several events.
    output: defaultdict[str, list[str]] = defaultdict(list)
    for event in documents:
        if isinstance(event.get("Output"), str):
            output[str(event.get("Package", ""))].append(event["Output"])
    log = _Log(into)
    for package, parts in output.items():
        log.package = package
        log.read((None, line) for line in "".join(parts).split("\n"))
    log.finish()


def read_text(into: Collector) -> None:
    log = _Log(into)
    log.read(into.source.lines())
    log.finish()


class _Log:
    def __init__(self, into: Collector) -> None:
        self.into = into
        self.package = ""
        self._process = 0
        self._running = ""
        """The benchmark whose name was printed, and whose numbers were not yet."""
        self._panic = ""
        self._has_failure = False
        self._explained: str | None = None
        """The failed benchmark to which indented lines belong."""
        self._suffixes: set[str] = set()
        self._announced: set[str] = set()
        self._units: set[str] = set(_USUAL_UNITS)
        self._declared: defaultdict[str, set[str]] = defaultdict(set)

    def read(self, lines: Iterable[tuple[int | None, str]]) -> None:
        numbered = list(lines)
        self._check_end(numbered)
        for number, line in numbered:
            self.into.line = number
            if fields := line.split():
                self._line(line, fields)

    def _check_end(self, lines: list[tuple[int | None, str]]) -> None:
        number, last = lines[-1]
        fields = last.split()
        if fields and _NAME.fullmatch(fields[0]) and (len(fields) == 1 or fields[1].isdecimal()):
            units = self._units.union(*(line.split()[3::2] for _, line in lines[-200:-1]))
            is_partial = fields[-1] not in units and any(unit.startswith(fields[-1]) for unit in units)
            if len(fields) < 4 or len(fields) % 2 or is_partial:
                raise self.into.source.cut_off(number)

    def _line(self, line: str, fields: list[str]) -> None:
        first = fields[0]
        if "--- " in line and (ending := _ENDING.search(line)):
            self._ended(ending[1], self._full(ending[2]))
        elif _NAME.fullmatch(first):
            self._running = first
            if line == first:
                self._announced.add(first)
            elif not self._result(fields[1:]):
                self._check_whole(fields)
                self._panic = line.partition("panic: ")[2] or self._panic
        elif self._running and self._result(fields):
            return
        elif self._explained and line[0].isspace():
            self.into.results.failed[self._explained], self._explained = line.strip(), None
        elif first in ("goos:", "pkg:"):
            self._process += 1
            self.into.results.unfinished = True
            self.package = fields[-1] if first == "pkg:" and len(fields) > 1 else self.package
        elif first == "Unit" and len(fields) > 2:
            self._declared[fields[1]].update(fields[2:])
        elif line.startswith(("panic:", "fatal error:", "signal:")):
            self._panic = self._panic or line.strip()
        elif fields in (["PASS"], ["FAIL"]) or _PACKAGE_END.match(line):
            self._package_ended(fields)

    def _check_whole(self, fields: list[str]) -> None:
        if len(fields) > 2 and fields[1].isdecimal() and re.match(r"\d", fields[2]):
            raise self.into.source.cut_off(self.into.line)

    def _result(self, fields: list[str]) -> bool:
        if len(fields) < 3 or len(fields) % 2 == 0 or not fields[0].isdecimal():
            return False
        if not all(map(_NUMBER.fullmatch, fields[1::2])):
            return False
        self.into.process = self._process
        name, iterations = self._full(self._running), float(fields[0])
        for value, unit in zip(fields[1::2], fields[2::2], strict=True):
            if value[-1] in "Nf" and unit != "ns/op":
                continue  # A custom metric divided by zero.
            metric = None if understand(unit).metric else unit
            sample = self.into.add(name, [float(value)], unit, metric, iterations=iterations)
            if declared := self._declared.get(unit):
                sample.exact = "assume=exact" in declared
                if declared & {"better=higher", "better=lower"}:
                    sample.higher_is_better = "better=higher" in declared
        suffix = None if self._running in self._announced else _PROCESSORS.search(self._running)
        self._suffixes.add(suffix[0] if suffix else "")
        self._running, self._explained = "", None
        return True

    def _ended(self, how: str, name: str) -> None:
        self._running = ""
        if how == "SKIP":
            self.into.skip(name)
        else:
            self.into.fail(name, "")
            self._has_failure, self._explained = True, name

    def _package_ended(self, fields: list[str]) -> None:
        self.into.results.unfinished = False
        self._process += 1
        if fields[0] == "FAIL" and len(fields) > 1 and not self._has_failure:
            name = self._full(self._running) if self._running else fields[1]
            self.into.fail(name, self._panic or f"`go test` reports: {' '.join(fields)}")
        if len(fields) > 1 or fields == ["PASS"]:
            self._running, self._panic, self._has_failure, self._explained = "", "", False, None
        if len(fields) > 1:
            self.package = ""

    def _full(self, name: str) -> str:
        return f"{self.package}.{name}" if self.package else name

    def finish(self) -> None:
        """Take GOMAXPROCS off the names, unless it is what tells them apart."""
        if self._panic:
            self.into.fail(
                self._full(self._running) if self._running else self.package or "go test", self._panic
            )
        results = self.into.results
        if len(self._suffixes) > 1:
            return

        def short(name: str) -> str:
            return name.removesuffix(*self._suffixes) if self._suffixes else _PROCESSORS.sub("", name)

        results.benchmarks = {short(name): each for name, each in results.benchmarks.items()}
        results.failed = {short(name): each for name, each in results.failed.items()}
        results.skipped = {short(name): each for name, each in results.skipped.items()}
