"""github-action-benchmark's data.js, or the same JSON in a file of its own. It is parsed, never run."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from perfgate.common import inputs
from perfgate.formats.source import Source
from perfgate.formats.units import understand
from perfgate.history.data_js_names import Row, series_names
from perfgate.history.times import Times
from perfgate.model.history import Observation
from perfgate.model.samples import LARGEST

_PREFIX = re.compile(r"\s*window\.BENCHMARK_DATA\s*=\s*")
_BIGGER_IS_BETTER = ("benchmarkjs", "pytest", "customBiggerIsBetter")


class _Commit(msgspec.Struct):
    id: str
    timestamp: str | None = None


class _Bench(msgspec.Struct):
    name: str
    value: float | None = None
    unit: str = ""
    extra: object = ""


class _Entry(msgspec.Struct):
    commit: _Commit
    date: float
    benches: list[_Bench]
    tool: str = ""


class _File(msgspec.Struct):
    entries: dict[str, list[_Entry]]


def recognises(source: Source) -> bool:
    text = source.text
    return bool(_PREFIX.match(text)) or (
        text.lstrip()[:1] == "{" and '"benches"' in text and '"entries"' in text
    )


def read(source: Source) -> Iterator[Observation]:
    """Where the file holds several suites, each one's name leads those of its benchmarks."""
    prefix = _PREFIX.match(source.text)
    start = prefix.end() if prefix else source.text.index("{")
    try:
        document, _ = inputs.json_at(source.text, start)
        suites = msgspec.convert(document, _File, strict=False).entries
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        cause = inputs.cause_of(error)
        raise source.error(
            f"this is not as github-action-benchmark writes it ({cause}). Use an earlier commit's file."
        ) from None
    for suite, entries in suites.items():
        for tool in dict.fromkeys(entry.tool for entry in entries):
            runs = [(entry, _measurements(entry)) for entry in entries if entry.tool == tool]
            rows = [[Row(each.name, each.unit, str(each.extra)) for each in benches] for _, benches in runs]
            for (entry, benches), names in zip(runs, series_names(tool, rows), strict=True):
                time = _time(entry, source)
                for bench, name in zip(benches, names, strict=True):
                    if name is not None:
                        whole = f"{suite}/{name}" if len(suites) > 1 else name
                        yield _observation(entry, whole, bench.value, bench.unit, time)


def _measurements(entry: _Entry) -> list[_Bench]:
    """A Go line with several metrics is there once whole, with the rest of the line as its unit."""
    names, found = {bench.name for bench in entry.benches}, []
    for bench in entry.benches:
        unit = bench.unit.partition("\t")[0].strip()
        if unit == bench.unit or f"{bench.name} - {unit}" not in names:
            found.append(replace(bench, unit=unit))
    return found


def _time(entry: _Entry, source: Source) -> float:
    """That of the commit, if the file has it, and else that of the run."""
    written = entry.commit.timestamp
    try:
        return Times([written]).read(written) if written else entry.date / 1000
    except ValueError as error:
        raise source.error(f"{error}.") from None


def _observation(entry: _Entry, name: str, value: float | None, unit: str, time: float) -> Observation:
    known = understand(unit)
    value = None if value is None else known.convert(value)
    if entry.tool == "pytest" and known.metric == "throughput":
        # The action inverts the time that pytest-benchmark and perfgate report.
        known, value = understand("s"), 1 / value if value else None
    elif entry.tool in _BIGGER_IS_BETTER or entry.tool == "customSmallerIsBetter":
        known = known._replace(higher_is_better=entry.tool in _BIGGER_IS_BETTER)
    value = value if value is not None and abs(value) < LARGEST else None
    return Observation(
        benchmark=name,
        metric=known.metric or "value",
        unit=known.base,
        higher_is_better=known.higher_is_better,
        commit=entry.commit.id,
        time=time,
        value=value,
        failure="no value" if value is None else "",
    )
