"""The JSON of `vitest bench`, and the results of tinybench, on which it is built."""

from typing import Any

import msgspec

from perfgate.formats.collector import Collector, from_quartiles
from perfgate.formats.source import has_entries
from perfgate.model.samples import LARGEST, Sample, Summary


class _Statistics(msgspec.Struct, rename="camel"):
    """In milliseconds."""

    name: str = ""
    mean: float | None = None
    median: float | None = None
    p75: float | None = None
    sd: float | None = None
    sample_count: int = 0
    df: int = 0
    samples: list[float] | None = None


class _Group(msgspec.Struct, rename="camel"):
    full_name: str
    benchmarks: list[_Statistics]


class _SourceFile(msgspec.Struct):
    groups: list[_Group]


class _Task(msgspec.Struct):
    name: str
    latency: _Statistics | None = None


def recognises(document: Any) -> bool:
    return has_entries(document, "files", "groups")


def read(document: Any, into: Collector) -> None:
    # A group's name starts with the file's path in the project; `filepath` differs between checkouts.
    for file in msgspec.convert(document["files"], list[_SourceFile]):
        for group in file.groups:
            for each in group.benchmarks:
                _add(into, f"{group.full_name} > {each.name}", each)


def is_tinybench(document: Any) -> bool:
    return has_entries(document, "results", "latency")


def read_tinybench(document: Any, into: Collector) -> None:
    for task in msgspec.convert(document["results"], list[_Task]):
        _add(into, task.name, task.latency or _Statistics())


def _is_coarse(stats: _Statistics) -> bool:
    """Where the clock's steps are longer than the spread, the median is one of them, and often 0."""
    return stats.mean is not None and (not stats.median or (stats.median == stats.p75 and bool(stats.sd)))


def _add(into: Collector, name: str, stats: _Statistics) -> None:
    count = stats.sample_count or stats.df + 1
    if stats.samples and len(stats.samples) >= count:
        into.add(name, stats.samples, "ms", iterations=len(stats.samples))
    elif (
        stats.median is not None
        and stats.p75 is not None
        and stats.p75 >= stats.median
        and not _is_coarse(stats)
    ):
        summary = from_quartiles(2 * (stats.p75 - stats.median), count)
        sample = into.add(name, [stats.median], "ms", iterations=count, summary=summary)
        if stats.mean is not None and abs(stats.mean) < LARGEST:
            deviation = None if stats.sd is None else stats.sd / 1e3
            sample.means = sample.means or Sample(
                unit="s", runs=[], summary=Summary("mean", deviation, count)
            )
            sample.means.runs.append([stats.mean / 1e3])
    elif stats.mean is not None:
        into.add(name, [stats.mean], "ms", iterations=count, summary=Summary("mean", stats.sd, count))
    else:
        into.fail(name, "it has no timings, so it threw or did not run")
