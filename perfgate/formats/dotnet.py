"""BenchmarkDotNet's JSON, full or brief."""

from collections import Counter
from typing import Any

import msgspec

from perfgate.common.text import dig
from perfgate.formats.collector import Collector
from perfgate.model.samples import Summary


class _Statistics(msgspec.Struct, rename="pascal"):
    mean: float
    standard_deviation: float | str | None = None
    n: int = 1
    original_values: list[float] = []


class _Measurement(msgspec.Struct, rename="pascal"):
    operations: float
    nanoseconds: float
    iteration_mode: str = ""
    iteration_stage: str = ""
    launch_index: int = 0


class _Memory(msgspec.Struct, rename="pascal"):
    bytes_allocated_per_operation: float | None = None
    total_operations: float | None = None


class _Benchmark(msgspec.Struct, rename="pascal"):
    full_name: str | None = None
    namespace: str | None = None
    type: str | None = None
    method: str = ""
    parameters: str | None = None
    display_info: str = ""
    statistics: _Statistics | None = None
    memory: _Memory | None = None
    measurements: list[_Measurement] | None = None

    @property
    def name(self) -> str:
        method = ".".join(filter(None, (self.namespace, self.type, self.method)))
        return self.full_name or (f"{method}({self.parameters})" if self.parameters else method)

    @property
    def job(self) -> str:
        """By its settings, because a job without a name gets a new one on each run."""
        job = self.display_info.partition(": ")[2].partition(" [")[0]
        return job.partition("(")[2].rstrip(")") if job.startswith("Job-") and "(" in job else job


class _File(msgspec.Struct, rename="pascal"):
    benchmarks: list[_Benchmark]


def recognises(document: Any) -> bool:
    return isinstance(dig(document, "Benchmarks"), list)


def read(document: Any, into: Collector) -> None:
    benchmarks = msgspec.convert(document, _File).benchmarks
    jobs = Counter(each.name for each in benchmarks)
    for each in benchmarks:
        name = f"{each.name}[{each.job}]" if jobs[each.name] > 1 and each.job else each.name
        if each.statistics is None:
            into.fail(name, "BenchmarkDotNet has no statistics for it")
            continue
        _add_time(into, name, each.statistics, each.measurements or [])
        memory = each.memory or _Memory()
        if memory.bytes_allocated_per_operation is not None and memory.total_operations != 0:
            into.add(name, [memory.bytes_allocated_per_operation], "B/op").exact = True


def _add_time(into: Collector, name: str, stats: _Statistics, measurements: list[_Measurement]) -> None:
    launches: dict[int, list[_Measurement]] = {}
    for each in measurements:
        if "Result" in (each.iteration_stage, each.iteration_mode) and each.operations > 0:
            launches.setdefault(each.launch_index, []).append(each)
    for index, launch in launches.items():
        values = [each.nanoseconds / each.operations for each in launch]
        into.add(name, values, "ns", fork=index, iterations=sum(each.operations for each in launch))
    if not launches:
        deviation = stats.standard_deviation if isinstance(stats.standard_deviation, float) else None
        summary = None if stats.original_values else Summary("mean", deviation, stats.n)
        into.add(name, stats.original_values or [stats.mean], "ns", summary=summary)
