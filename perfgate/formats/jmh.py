"""JMH's JSON."""

import math
from typing import Any

import msgspec

from perfgate.formats.collector import Collector
from perfgate.formats.source import has_entries
from perfgate.model.samples import Summary

_ALLOCATED = "gc.alloc.rate.norm"


class _Metric(msgspec.Struct, rename="camel"):
    score: float
    score_unit: str
    raw_data: list[list[float]] = []
    raw_data_histogram: list[list[list[tuple[float, float]]]] = []
    """In `sample` mode: by fork and iteration, each time with its count."""

    @property
    def forks(self) -> list[list[float]]:
        means = [[_mean(bins) for bins in fork if bins] for fork in self.raw_data_histogram]
        return [fork for fork in self.raw_data or means if fork]


class _Benchmark(msgspec.Struct, rename="camel"):
    benchmark: str
    primary_metric: _Metric
    mode: str = "avgt"
    threads: int = 1
    params: dict[str, Any] = {}
    secondary_metrics: dict[str, _Metric] = {}


def _mean(bins: list[tuple[float, float]]) -> float:
    return sum(value * count for value, count in bins) / (sum(count for _, count in bins) or math.nan)


def recognises(document: Any) -> bool:
    return has_entries(document, None, "primaryMetric")


def read(document: Any, into: Collector) -> None:
    # Not strictly, because JMH writes NaN in quotes.
    for each in msgspec.convert(document, list[_Benchmark], strict=False):
        name, primary = _name(each), each.primary_metric
        if math.isnan(primary.score):
            into.fail(name, "JMH gave it no score")
            continue
        for index, fork in enumerate(primary.forks):
            into.add(name, fork, primary.score_unit, fork=index).erratic = True
        if not primary.forks:
            into.add(name, [primary.score], primary.score_unit, summary=Summary())
        for label, metric in each.secondary_metrics.items():
            _add_secondary(into, name, label.lstrip("\u00b7"), metric, each.mode)


def _name(each: _Benchmark) -> str:
    settings = [f"{key}={value}" for key, value in each.params.items()]
    if each.threads != 1:
        settings.append(f"threads={each.threads}")
    # Average time and throughput are told apart by their metrics.
    if each.mode not in ("avgt", "thrpt"):
        settings.append(f"mode={each.mode}")
    return f"{each.benchmark}({', '.join(settings)})" if settings else each.benchmark


def _add_secondary(into: Collector, name: str, label: str, metric: _Metric, mode: str) -> None:
    for index, fork in enumerate(metric.forks):
        if not all(map(math.isfinite, fork)):
            continue
        if label == _ALLOCATED:
            # Code that allocates nothing shows the harness's own millionths of a byte.
            into.add(name, [round(value) for value in fork], "B/op", fork=(mode, index))
        else:
            own_name = label if mode == "avgt" else f"{label} ({mode})"
            into.add(name, fork, metric.score_unit, own_name, fork=index).incidental = True
