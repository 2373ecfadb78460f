"""benchmark.js: the lines that it prints, or its results saved as JSON."""

import math
import re
from typing import Any

import msgspec

from perfgate.formats.collector import Collector
from perfgate.formats.source import has_entries
from perfgate.model.samples import Summary

# PowerShell garbles the plus-minus sign in more ways than one.
SIGN = re.compile(r" x (\d[\d,]*(?:\.\d+)?) ops/sec [^\d\s]{1,4}(\d+(?:\.\d+)?)% \((\d{1,9}) runs? sampled\)")
_BEGUN = re.compile(r" x \d[\d,.]*( o\S*( .{0,30})?)?$")
_FAILED = re.compile(r"(\S.{0,500}?): (|(?:name: )?\w*Error\b.*)")
_ERRORS_IN_MARGIN = 1.96


class _Stats(msgspec.Struct):
    sample: list[float] = []


class _Result(msgspec.Struct):
    name: str
    hz: float | None
    rme: float = 0
    samples: int = 1
    stats: _Stats | None = None
    error: Any = None


def read_text(into: Collector) -> None:
    lines = into.source.lines()
    for number, line in lines:
        into.line = number
        if match := SIGN.search(line):
            rate = float(match[1].replace(",", ""))
            _add(into, line[: match.start()].strip(), rate, float(match[2]), int(match[3]), into.line)
        elif into.line == len(lines) and _BEGUN.search(line):
            raise into.source.cut_off(into.line)
        elif failed := _FAILED.fullmatch(line):
            into.fail(failed[1], failed[2])


def recognises(document: Any) -> bool:
    return has_entries(document, "results", "hz") or has_entries(document, None, "hz")


def read(document: Any, into: Collector) -> None:
    entries = document if isinstance(document, list) else document["results"]
    for each in msgspec.convert(entries, list[_Result]):
        if each.error or not each.hz:
            into.fail(each.name, "")
        elif each.stats and each.stats.sample and all(each.stats.sample):
            into.add(each.name, [1 / seconds for seconds in each.stats.sample], "ops/s")
        else:
            _add(into, each.name, each.hz, each.rme, each.samples)


def _add(into: Collector, name: str, rate: float, margin: float, count: int, fork: int = 0) -> None:
    """`margin` is half of a 95% interval, in percent."""
    deviation = rate * margin / 100 / _ERRORS_IN_MARGIN * math.sqrt(max(count, 1))
    into.add(name, [rate], "ops/s", fork=fork, summary=Summary("mean", deviation, count))
