"""pyperf's JSON, which pyperformance writes too."""

from typing import Any

import msgspec

from perfgate.common.text import dig
from perfgate.formats.collector import Collector
from perfgate.formats.source import has_entries, text_at

_UNITS = {"second": "s", "byte": "B", "integer": ""}


class _Process(msgspec.Struct):
    values: list[float] = []
    samples: list[float] = []
    """The name of `values` before version 1.0."""
    metadata: dict[str, Any] = {}


class _Benchmark(msgspec.Struct):
    runs: list[_Process]
    metadata: dict[str, Any] = {}


class _File(msgspec.Struct):
    benchmarks: list[_Benchmark]
    metadata: dict[str, Any] = {}


class _Metadata(msgspec.Struct):
    name: str = ""
    unit: str = "second"
    loops: int = 0
    inner_loops: int = 1


def recognises(document: Any) -> bool:
    return has_entries(document, "benchmarks", "runs") or (
        dig(document, "benchmarks") == [] and "version" in document
    )


def read(document: Any, into: Collector) -> None:
    file = msgspec.convert(document, _File)
    into.results.machine = text_at(file.metadata, "hostname")
    for benchmark in file.benchmarks:
        for index, run in enumerate(benchmark.runs):
            about = msgspec.convert(file.metadata | benchmark.metadata | run.metadata, _Metadata)
            if values := run.values or run.samples:
                iterations = len(values) * about.loops * about.inner_loops
                into.add(
                    about.name, values, _UNITS.get(about.unit, about.unit), fork=index, iterations=iterations
                )
            else:
                into.skip(about.name, "it was only calibrated")
