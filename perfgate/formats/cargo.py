"""What `cargo bench` prints: libtest's lines, and Criterion's in either of its styles."""

import math
import re
from typing import NamedTuple

from perfgate.formats.collector import Collector
from perfgate.formats.units import understand
from perfgate.model.samples import Summary

SIGN = re.compile(r"\.\.\. bench:|^test \S+ +\.\.\. FAILED|time: +\[\d|^running \d+ tests?$", re.MULTILINE)
_NUMBER = r"\d[\d,]*(?:\.\d+)?"
_TEST = re.compile(r"test (.+?) \.\.\.(?: (.*))?")
_BENCH = re.compile(rf"bench: +({_NUMBER}) (\S+) \(\+/- ({_NUMBER})\)")
_ESTIMATE = re.compile(rf"time: +\[({_NUMBER}) (\S+) ({_NUMBER}) (\S+) ({_NUMBER}) (\S+)\]")
_COLLECTING = re.compile(r": Collecting (\d{1,9}) samples")
_TARGET = re.compile(r"Running .*deps[/\\]([\w-]+)-\w+(?:\.exe)?\)?$")
_FEWEST_SAMPLES = 10
"""Criterion takes at least this many, and libtest more. Their `bench:` lines do not say."""
_USUAL_SAMPLES = 100


class _Found(NamedTuple):
    line: int
    target: str
    name: str
    value: float
    unit: str
    summary: Summary


def read(into: Collector) -> None:
    found = _scan(into)
    targets: dict[str, set[str]] = {}
    for each in found:
        targets.setdefault(each.name, set()).add(each.target)
    for each in found:
        # Targets are announced on standard error, which a file may lack, so only a clash gets one.
        name = f"{each.target}::{each.name}" if len(targets[each.name]) > 1 and each.target else each.name
        into.line = each.line
        into.add(name, [each.value], each.unit, fork=each.line, summary=each.summary)


def _scan(into: Collector) -> list[_Found]:
    found, target, running, previous, count = [], "", "", "", _USUAL_SAMPLES
    lines = into.source.lines()
    for number, line in lines:
        line = rest = line.strip()
        if test := _TEST.fullmatch(line):
            running, rest = test[1].strip(), test[2] or ""
        if running and (bench := _BENCH.match(rest)):
            # A printed 1 ns may be anything from 0.5 to 1.5.
            spread = max(_number(bench[3]), 10.0 ** -len(bench[1].partition(".")[2]))
            summary = Summary("median", spread, _FEWEST_SAMPLES)
            found.append(_Found(number, target, running, _number(bench[1]), bench[2], summary))
            running = ""
        elif estimate := _ESTIMATE.search(line):
            value, unit, summary = _from_interval(estimate, count)
            found.append(
                _Found(number, target, line[: estimate.start()].strip() or previous, value, unit, summary)
            )
        elif (
            rest.startswith("bench:")
            or re.search(r"time: +\[", line)
            or (test and not rest and number == len(lines))
        ):
            raise into.source.cut_off(number)
        elif running and rest == "FAILED":
            into.fail(running, "")
        elif collecting := _COLLECTING.search(line):
            count = int(collecting[1])
        elif announced := _TARGET.match(line):
            target = announced[1]
        elif line.startswith(("error: bench failed", "error: could not compile")) and not into.results.failed:
            into.fail(target or "cargo bench", line)
        elif re.fullmatch(r"running \d+ tests?|test result: .*", line):
            into.results.unfinished = line.startswith("running")
        previous = line or previous
    return found


def _number(text: str) -> float:
    return float(text.replace(",", ""))


def _from_interval(estimate: re.Match[str], count: int) -> tuple[float, str, Summary]:
    """Criterion prints a 95% interval around its estimate, each number in a unit of its own."""
    units = [understand(re.sub(r"^[^a-z]+s$", "us", estimate[at])) for at in (2, 4, 6)]
    low, value, high = (
        unit.convert(_number(estimate[at])) for unit, at in zip(units, (1, 3, 5), strict=True)
    )
    return value, units[1].base, Summary("mean", (high - low) / 3.92 * math.sqrt(count), count)
