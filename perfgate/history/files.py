"""Histories in files: asv's results, data.js, CSV, and perfgate's own export."""

import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from perfgate.common import documents, inputs
from perfgate.common.text import count, portable
from perfgate.errors import PerfgateError
from perfgate.formats import asv, own_csv
from perfgate.formats.detection import UnknownFormat, interpret
from perfgate.formats.source import Source
from perfgate.history import data_js, rows
from perfgate.model.history import Observation, Observations
from perfgate.model.samples import ResultSet, Sample

_QUARTILE_IN_DEVIATIONS = 0.6745
_EXPORT = re.compile(r'\s*\{.*"observations"\s*:\s*\[', re.DOTALL)
_KINDS = "asv's results folder, github-action-benchmark's data.js, or CSV with 'benchmark' and 'value'"


class ParsedHistory(NamedTuple):
    format: str
    observations: list[Observation]
    warnings: list[str]


def read(path: Path) -> ParsedHistory:
    parsed = _read_folder(path) if path.is_dir() else _read_file(path)
    if not parsed.observations:
        raise PerfgateError(" ".join([f"{path} holds no results. Name {_KINDS}.", *parsed.warnings]))
    return parsed


def _read_file(path: Path) -> ParsedHistory:
    source = Source.of(path)
    if data_js.recognises(source):
        return ParsedHistory("github-action-benchmark", list(data_js.read(source)), [])
    if _EXPORT.match(source.text):
        export = documents.decode(source.text.encode(), Observations, str(path))
        return ParsedHistory("perfgate", export.observations, [])
    if source.text.lstrip()[:1] not in "{[" and own_csv.recognises(source.text):
        return ParsedHistory("CSV", rows.read(source), [])
    try:
        results = interpret(source)
    except UnknownFormat:
        raise PerfgateError(f"{path} is no history that perfgate knows. Name {_KINDS}.") from None
    return ParsedHistory(results.format, list(_of_one_commit(results, path)), results.warnings)


def _read_folder(folder: Path) -> ParsedHistory:
    """A file for each run. One that cannot be read is named, and does not hold up years of others."""
    observations: list[Observation] = []
    kinds, problems = set(), []
    for path in inputs.files_in(folder):
        if path.suffix == ".json" and path.name not in asv.COMPANIONS:
            try:
                results = interpret(Source.of(path))
                observations += _of_one_commit(results, path)
                kinds.add(results.format)
            except PerfgateError as error:
                problems.append(str(error))
    warnings = []
    if problems:
        warnings.append(
            portable(f"{count(len(problems), 'file')} could not be used. {' '.join(problems[:2])}")
        )
    return ParsedHistory(", ".join(sorted(kinds)), observations, warnings)


def _of_one_commit(results: ResultSet, path: Path) -> Iterator[Observation]:
    if not results.commit:
        raise PerfgateError(f"{path} names no commit, so it has no place in a history.")

    def observation(name: str) -> Observation:
        return Observation(
            benchmark=name,
            commit=str(results.commit),
            time=results.date,
            machine=results.machine or "",
            environment=results.environment or "",
            version=results.versions.get(name, ""),
        )

    for name, message in results.failed.items():
        failed = observation(name)
        failed.failure = message
        yield failed
    for name, metrics in results.benchmarks.items():
        for metric, sample in metrics.items():
            yield _filled(observation(name), metric, sample)


def _filled(each: Observation, metric: str, sample: Sample) -> Observation:
    each.metric, each.unit, each.higher_is_better = metric, sample.unit, sample.higher_is_better
    values = sample.values
    each.value, each.samples = statistics.median(values), tuple(values) if len(values) > 1 else ()
    if sample.summary and sample.summary.deviation is not None and not each.samples:
        half = _QUARTILE_IN_DEVIATIONS * sample.summary.deviation
        each.low, each.high = each.value - half, each.value + half
    return each
