"""pytest-benchmark's JSON."""

from typing import Any

import msgspec

from perfgate.common.text import dig
from perfgate.formats.collector import Collector, from_quartiles
from perfgate.formats.source import has_entries, text_at
from perfgate.model.samples import Summary


class _Stats(msgspec.Struct):
    mean: float | None = None
    stddev: float | None = None
    median: float | None = None
    iqr: float | None = None
    rounds: int = 1
    iterations: int = 1
    data: list[float | str] = []


class _Benchmark(msgspec.Struct):
    stats: _Stats
    name: str = ""
    fullname: str = ""


class _File(msgspec.Struct):
    benchmarks: list[_Benchmark]


def recognises(document: Any) -> bool:
    return has_entries(document, "benchmarks", "stats") or dig(document, "machine_info") is not None


def read(document: Any, into: Collector) -> None:
    into.results.commit = text_at(document, "commit_info", "id")
    into.results.machine = text_at(document, "machine_info", "node")
    for each in msgspec.convert(document, _File).benchmarks:
        name, stats = each.fullname or each.name, each.stats
        values = [value for value in stats.data if isinstance(value, float)]
        summary = None
        # Saved runs keep no data, and people shorten it by hand.
        if len(values) < max(len(stats.data), stats.rounds):
            if stats.median is not None and stats.iqr is not None:
                values, summary = [stats.median], from_quartiles(stats.iqr, stats.rounds)
            elif stats.mean is not None:
                values, summary = [stats.mean], Summary("mean", stats.stddev, stats.rounds)
        into.add(name, values, "s", iterations=stats.rounds * stats.iterations, summary=summary)
