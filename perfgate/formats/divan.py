"""The table that `cargo bench` prints for a divan suite."""

import re
import statistics

from perfgate.formats.collector import Collector
from perfgate.formats.units import understand
from perfgate.model.samples import Summary

SIGN = re.compile(r"^(\S+) +fastest +│ slowest +│ median +│ mean +│ samples +│ iters", re.MULTILINE)
_BRANCH = re.compile(r"((?:│  |   )*)[├╰]─ (.*)")
_TIME = r"(\d+(?:\.\d+)?) (\S+)"
_RESULT = re.compile(rf"(.*?) +{_TIME} +│ {_TIME} +│ {_TIME} +│ {_TIME} +│ (\d{{1,12}}) +│ (\d{{1,20}})")
_WITHOUT_RESULT = re.compile(r"(.*?) *(\(ignored\))?(?: *│){5}")
_PRINTED_PRECISION = 0.001


def read(into: Collector) -> None:
    """The lines under a result, with its throughput and allocations, are passed over."""
    path: list[str] = []
    for number, line in into.source.lines():
        into.line = number
        if header := SIGN.match(line):
            path, into.process = [header[1]], number
        elif path and (branch := _BRANCH.match(line.rstrip())):
            del path[len(branch[1]) // 3 + 1 :]
            if result := _RESULT.fullmatch(branch[2]):
                _add(into, "::".join([*path, result[1]]), result)
            elif not (other := _WITHOUT_RESULT.fullmatch(branch[2])):
                # A panic's message follows the name of its benchmark.
                if "panicked at" not in into.source.text:
                    raise into.source.cut_off(number)
                into.fail("::".join([*path, re.split(r"  +|thread '", branch[2])[0]]), "it panicked")
            elif other[2]:
                into.skip("::".join([*path, other[1]]), "it is marked as ignored")
            else:
                path.append(other[1])


def _add(into: Collector, name: str, result: re.Match[str]) -> None:
    # divan writes minutes as `m`.
    units = [understand("min" if result[at] == "m" else result[at]) for at in (3, 5, 7)]
    fastest, slowest, median = (
        unit.convert(float(result[at])) for unit, at in zip(units, (2, 4, 6), strict=True)
    )
    count = max(int(result[10]), 1)
    # The range is all that tells the spread, and one interruption can set its upper end.
    below = median - fastest
    spread = below + min(slowest - median, 3 * below)
    expected_range = 2 * statistics.NormalDist().inv_cdf((count + 0.625) / (count + 1.25))
    deviation = max(spread / expected_range, median * _PRINTED_PRECISION) if count > 1 else None
    into.add(
        name, [median], units[2].base, iterations=int(result[11]), summary=Summary("median", deviation, count)
    )
