"""asv's result files, versions 1 and 2."""

import itertools
import math
import re
from typing import Any

import msgspec

from perfgate.common import inputs
from perfgate.common.text import dig
from perfgate.errors import PerfgateError
from perfgate.formats.collector import Collector, from_quartiles
from perfgate.formats.source import Source, text_at
from perfgate.model.samples import Summary

COMPANIONS = ("benchmarks.json", "machine.json")
"""Files in a results folder that hold no results."""
_Column = list[float | None] | None


class _File(msgspec.Struct):
    results: dict[str, Any]
    commit_hash: str = ""
    date: float | None = None
    env_name: str | None = None
    version: int = 1
    result_columns: list[str] = []
    benchmark_version: dict[str, str | None] = {}


class _Row(msgspec.Struct):
    """Each list has an item for each combination of parameters."""

    result: list[float | bool | None] | None = None
    params: list[list[str]] | None = None
    version: str | None = None
    samples: list[list[float] | None] | None = None
    stats_q_25: _Column = None
    stats_q_75: _Column = None
    stats_number: _Column = None
    stats_repeat: _Column = None


def recognises(document: Any) -> bool:
    return isinstance(dig(document, "results"), dict) and "commit_hash" in document


def read(document: Any, into: Collector) -> None:
    file = msgspec.convert(document, _File)
    if file.version > 2:
        raise into.source.error(f"asv's format {file.version} is newer than this perfgate. Upgrade perfgate.")
    results = into.results
    results.commit, results.environment = file.commit_hash or None, file.env_name
    results.date = None if file.date is None else file.date / 1000
    results.machine = text_at(document, "params", "machine")
    described = _descriptions(into.source)
    for name, entry in file.results.items():
        if file.version == 2:
            columns = dict(zip(file.result_columns, msgspec.convert(entry, list[Any]), strict=False))
        else:
            columns = _columns_of_version_1(entry) | {"version": file.benchmark_version.get(name)}
        _add(into, name, msgspec.convert(columns, _Row), text_at(described, name, "unit") or "")


def _columns_of_version_1(entry: Any) -> dict[str, Any]:
    entry = entry if isinstance(entry, dict) else {"result": entry}
    result, stats = entry.get("result"), msgspec.convert(entry.get("stats") or [], list[Any])
    return {
        "result": result if result is None or isinstance(result, list) else [result],
        "params": entry.get("params"),
        "samples": entry.get("samples"),
    } | {f"stats_{key}": [dig(each, key) for each in stats] for key in ("q_25", "q_75", "number", "repeat")}


def _descriptions(source: Source) -> Any:
    """The benchmarks.json above a machine's folder, which alone knows the units of `track_` values."""
    path = source.path.resolve().parent.parent / COMPANIONS[0] if source.path else None
    if not (path and path.is_file()):
        return {}
    try:
        return inputs.parse_json(inputs.load(path), str(path), inputs.DATA_BYTES)
    except PerfgateError:
        return {}


def _add(into: Collector, benchmark: str, row: _Row, declared_unit: str) -> None:
    params = row.params or []
    combinations = math.prod(map(len, params))
    if row.result is None and combinations <= 10_000:
        row.result = [None] * combinations
    if not row.result or len(row.result) != combinations:
        # Early files kept the parameters elsewhere.
        params = [[f"#{index}" for index in range(len(row.result))]] if row.result else []
    unit, metric = _kind(benchmark, declared_unit)
    for index, (value, chosen) in enumerate(
        zip(row.result or [None], itertools.product(*params), strict=True)
    ):
        name = f"{benchmark}({', '.join(chosen)})" if chosen else benchmark
        if row.version:
            into.results.versions[name] = row.version
        if value is None:
            into.fail(name, "asv recorded a failure")
        elif math.isnan(value):
            into.skip(name)
        else:
            samples, number = _item(row.samples, index), _item(row.stats_number, index) or 0
            summary = None if samples else _summary(row, index)
            repeats = summary.count if summary else len(samples or ())
            sample = into.add(
                name, samples or [value], unit, metric, iterations=number * repeats, summary=summary
            )
            sample.exact = bool(re.search(r"(^|\.)(mem_|Mem[A-Z_])[^.]*$", benchmark))


def _kind(benchmark: str, declared_unit: str) -> tuple[str, str]:
    function = benchmark.rpartition(".")[2].lower()
    if function.startswith("track") or not (declared_unit or function.startswith(("time", "mem", "peakmem"))):
        return "" if declared_unit == "unit" else declared_unit, "value"
    is_memory = declared_unit == "bytes" or function.startswith(("mem", "peakmem"))
    return ("B", "memory") if is_memory else ("s", "time")


def _item(column: list[Any] | None, index: int) -> Any:
    return column[index] if column and index < len(column) else None


def _summary(row: _Row, index: int) -> Summary | None:
    low, high, repeat = (_item(each, index) for each in (row.stats_q_25, row.stats_q_75, row.stats_repeat))
    if low is None or high is None or not 1 <= (repeat or 0) < 1e12:
        return None
    return from_quartiles(high - low, int(repeat))
