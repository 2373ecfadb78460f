"""JMH's JSON and CSV."""

import math
import re
from collections import Counter
from typing import Any

import msgspec

from perfgate.formats.collector import Collector
from perfgate.formats.source import has_entries
from perfgate.formats.table import find_table
from perfgate.model.samples import Summary

CSV_SIGN = re.compile(r'^"?Benchmark"?[,;\t]"?Mode"?[,;\t]"?Threads', re.MULTILINE | re.IGNORECASE)
_COLUMNS = ("benchmark", "mode", "threads", "samples", "score", "score error (99.9%)", "unit")
_PARAMETER = "Param: "
_T_AT_99_9 = (636.6, 31.60, 12.92, 8.610, 6.869, 5.959, 5.408, 5.041, 4.781, 4.587)
"""Student's t for JMH's interval, from one degree of freedom up."""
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


def read_csv(into: Collector) -> None:
    """It has only the mean and its interval, over all forks."""
    table = find_table(into.source, lambda cells: tuple(cell.lower() for cell in cells[:7]) == _COLUMNS)
    if table is None:
        raise into.source.error("the columns are not as JMH writes them. Run it again with `-rf json`.")
    table.refuse_ragged(len(_COLUMNS))
    keys, seen = (
        [title.removeprefix(_PARAMETER) for title in table.header[len(_COLUMNS) :]],
        Counter[object](),
    )
    for line, cells in table.lines:
        into.line = line
        label, mode, threads, samples, *numbers, unit = cells[: len(_COLUMNS)]
        try:
            # JMH writes no thousands, and the decimal mark of its locale.
            score, error = (float(each.replace(",", ".") or "nan") for each in numbers)
            count, workers = int(samples), int(threads)
        except ValueError:
            raise into.source.error(
                f"the numbers of '{label}' are garbled. Write the file again.", into.line
            ) from None
        method, _, secondary = label.partition(":")
        params = {key: value for key, value in zip(keys, cells[len(_COLUMNS) :], strict=False) if value}
        name = _name(_Benchmark(method, _Metric(score, unit), mode, workers, params))
        # A row that comes again is from a file that was appended.
        seen[name, mode, secondary] += 1
        into.process = seen[name, mode, secondary]
        _add_row(into, name, secondary.lstrip("\u00b7"), mode, (score, error, unit), count)


def _add_row(
    into: Collector, name: str, secondary: str, mode: str, result: tuple[float, float, str], count: int
) -> None:
    score, error, unit = result
    summary = Summary("mean", error * math.sqrt(count) / _t_at_99_9(count - 1) if count > 1 else None, count)
    if not math.isfinite(score):
        if not secondary:
            into.fail(name, "JMH gave it no score")
    elif not secondary:
        if not score:
            into.results.warnings.append(f"JMH rounded {name} to 0 {unit}. Choose a smaller unit with `-tu`.")
        into.add(name, [score], unit, summary=summary).erratic = True
    elif secondary == _ALLOCATED:
        into.add(name, [round(score)], "B/op", fork=mode, summary=summary)
    else:
        own_name = secondary if mode == "avgt" else f"{secondary} ({mode})"
        into.add(name, [score], unit, own_name, summary=summary).incidental = True


def _t_at_99_9(freedom: int) -> float:
    if freedom <= len(_T_AT_99_9):
        return _T_AT_99_9[freedom - 1]
    return 3.2905 + 9.73 / freedom + 32 / freedom**2  # Fisher's expansion.
