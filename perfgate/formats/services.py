"""The JSON that people write for Bencher and for github-action-benchmark. Both hold one value each."""

from typing import Any

import msgspec

from perfgate.formats.collector import Collector
from perfgate.formats.source import has_entries
from perfgate.formats.units import METRICS

_MEASURES = {
    "latency": ("ns", "time"),
    "throughput": ("ops/s", "throughput"),
    "build-time": ("s", "build-time"),
    "file-size": ("B", "file-size"),
}
"""The format has no units. These are Bencher's own, with the metric that each becomes."""


class _Measure(msgspec.Struct):
    value: float


class _Custom(msgspec.Struct):
    name: str
    value: float
    unit: str = ""


def is_bencher(document: Any) -> bool:
    if not isinstance(document, dict) or not all(isinstance(each, dict) for each in document.values()):
        return False
    measures = (measure for benchmark in document.values() for measure in benchmark.values())
    return any(isinstance(measure, dict) and "value" in measure for measure in measures)


def read_bencher(document: Any, into: Collector) -> None:
    for name, measures in document.items():
        for label, fields in measures.items():
            try:
                measure = msgspec.convert(fields, _Measure, strict=False)
            except msgspec.ValidationError:
                raise into.source.error(
                    f"the {label} of '{name}' has no number as its 'value'. Give it one."
                ) from None
            slug = label.lower().replace(" ", "-")
            unit, metric = _MEASURES.get(slug, ("", slug if slug in METRICS else label))
            into.add(name, [measure.value], unit, metric).exact = metric == "file-size"


def is_custom(document: Any) -> bool:
    return has_entries(document, None, "value") and has_entries(document, None, "name")


def read_custom(document: Any, into: Collector) -> None:
    # `range` is free text, which says neither what it is nor of how many values.
    for each in msgspec.convert(document, list[_Custom], strict=False):
        into.add(each.name, [each.value], each.unit)
