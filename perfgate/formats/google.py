"""Google Benchmark's JSON."""

import re
from typing import Any

import msgspec

from perfgate.common.text import dig
from perfgate.formats.collector import Collector
from perfgate.formats.source import has_entries, text_at
from perfgate.model.samples import LARGEST, Summary

_RATES = {"bytes_per_second": "B/s", "items_per_second": "ops/s"}
_MEMORY = {"allocs_per_iter": "allocs/op", "max_bytes_used": "B"}
_BOOKKEEPING = {
    "family_index",
    "per_family_instance_index",
    "repetitions",
    "repetition_index",
    "threads",
    "iterations",
    "real_time",
    "cpu_time",
    "complexity_n",
    "total_allocated_bytes",
    "net_heap_growth",
}


class _Entry(msgspec.Struct):
    name: str
    run_name: str = ""
    aggregate_name: str = ""
    iterations: float = 0
    repetitions: int = 0
    real_time: float | None = None
    cpu_time: float | None = None
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""


class _File(msgspec.Struct):
    benchmarks: list[_Entry]


def recognises(document: Any) -> bool:
    return has_entries(document, "benchmarks", "real_time") or (
        isinstance(dig(document, "benchmarks"), list) and "context" in document
    )


def read(document: Any, into: Collector) -> None:
    entries = msgspec.convert(document, _File).benchmarks
    into.results.machine = text_at(document, "context", "host_name")
    aggregates: dict[str, dict[str, tuple[_Entry, dict[str, Any]]]] = {}
    for entry, fields in zip(entries, document["benchmarks"], strict=True):
        name = entry.run_name or entry.name.removesuffix(f"_{entry.aggregate_name}")
        if not entry.run_name and (old := re.fullmatch(r"(.+)_(mean|median|stddev)", entry.name)):
            name, entry.aggregate_name = old[1], old[2]  # Before 1.5, only the name told.
        if entry.error_occurred:
            into.fail(name, entry.error_message)
        elif entry.skipped:
            into.skip(name, entry.skip_message)
        elif entry.aggregate_name:
            aggregates.setdefault(name, {})[entry.aggregate_name] = entry, fields
        else:
            _add(into, name, entry, fields)
    measured = {each.run_name or each.name for each in entries if not each.aggregate_name}
    for name, found in aggregates.items():
        if name not in measured and "mean" in found:
            _add(into, name, *found["mean"], deviations=found["stddev"][1] if "stddev" in found else {})


def _add(
    into: Collector,
    name: str,
    entry: _Entry,
    fields: dict[str, Any],
    deviations: dict[str, Any] | None = None,
) -> None:
    timers = {"real_time": "time", "cpu_time": "cpu"}
    for key, value in fields.items():
        if type(value) not in (int, float) or (key in _BOOKKEEPING and key not in timers):
            continue
        unit = entry.time_unit if key in timers else _RATES.get(key) or _MEMORY.get(key, "")
        if not unit and not abs(value) < LARGEST:
            continue
        summary = None
        if deviations is not None:
            deviation = msgspec.convert(deviations.get(key), float | None)
            summary = Summary("mean", deviation, entry.repetitions or int(entry.iterations))
        sample = into.add(
            name,
            [value],
            unit,
            timers.get(key) if unit else key,
            iterations=0 if summary else entry.iterations,
            summary=summary,
        )
        sample.incidental = not unit and not sample.higher_is_better
