"""Telling a file's format from its content."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from perfgate.errors import PerfgateError
from perfgate.formats import (
    asv,
    benchmark_js,
    cargo,
    catch2,
    criterion,
    divan,
    dotnet,
    go,
    google,
    gungraun,
    hints,
    hyperfine,
    jmh,
    own_csv,
    pyperf,
    pytest_benchmark,
    services,
    vitest,
)
from perfgate.formats.collector import Collector, settled
from perfgate.formats.source import Source
from perfgate.model.samples import ResultSet


class UnknownFormat(PerfgateError):
    pass


class Json(NamedTuple):
    name: str
    recognises: Callable[[Any], bool]
    read: Callable[[Any, Collector], None]
    repeats: bool = False
    """A name that comes again in one process gives more values."""
    streamed: bool = False
    """`read` takes all documents at once. Otherwise each is a process."""


class Text(NamedTuple):
    name: str
    recognises: Callable[[str], object]
    read: Callable[[Collector], None]
    repeats: bool = False
    is_cargo: bool = False


JSON_FORMATS = (
    Json("Go", go.is_event, go.read_events, repeats=True, streamed=True),
    Json("asv", asv.recognises, asv.read),
    Json("Google Benchmark", google.recognises, google.read, repeats=True),
    Json("Criterion", criterion.is_message, criterion.read_message),
    Json("pytest-benchmark", pytest_benchmark.recognises, pytest_benchmark.read),
    Json("pyperf", pyperf.recognises, pyperf.read),
    Json("JMH", jmh.recognises, jmh.read),
    Json("BenchmarkDotNet", dotnet.recognises, dotnet.read),
    Json("Gungraun", gungraun.recognises, gungraun.read, streamed=True),
    Json("hyperfine", hyperfine.recognises, hyperfine.read),
    Json("Vitest", vitest.recognises, vitest.read),
    Json("tinybench", vitest.is_tinybench, vitest.read_tinybench),
    Json("benchmark.js", benchmark_js.recognises, benchmark_js.read),
    Json("github-action-benchmark", services.is_custom, services.read_custom),
    Json("Bencher Metric Format", services.is_bencher, services.read_bencher),
)
TEXT_FORMATS = (
    Text("CSV", own_csv.recognises, own_csv.read, repeats=True),
    Text("JMH", jmh.CSV_SIGN.search, jmh.read_csv),
    Text("Go", go.SIGN.search, go.read_text, repeats=True),
    Text("Catch2", catch2.XML_SIGN.search, catch2.read_xml),
    Text("Catch2", catch2.CONSOLE_SIGN.search, catch2.read_console),
    Text("divan", divan.SIGN.search, divan.read, is_cargo=True),
    Text("Gungraun", gungraun.SIGN.search, gungraun.read_text, is_cargo=True),
    Text("cargo bench", cargo.SIGN.search, cargo.read, is_cargo=True),
    Text("benchmark.js", benchmark_js.SIGN.search, benchmark_js.read_text),
)


def interpret(source: Source) -> ResultSet:
    if not source.text or source.text.isspace():
        raise PerfgateError(f"{source.origin} is empty. Check that the benchmarks ran and wrote there.")
    into = _from_json(source) or _from_text(source)
    if into is None:
        raise source.damage or UnknownFormat(
            f"{source.origin} holds no results in a known format. {hints.advice(source.text)}"
        )
    results = settled(into.results)
    if not (results.benchmarks or results.failed or results.skipped):
        raise PerfgateError(
            f"{source.origin} is {results.format} output without any result. "
            "Check that the harness's filter matches a benchmark, and that it ran to its end."
        )
    return results


def _from_json(source: Source) -> Collector | None:
    for kind in JSON_FORMATS:
        if documents := [each for each in source.documents if kind.recognises(each)]:
            if source.damage:
                raise source.damage
            into = Collector(source, kind.name, repeats=kind.repeats)
            try:
                for process, document in enumerate([documents] if kind.streamed else documents):
                    into.process = process
                    kind.read(document, into)
            except (msgspec.ValidationError, OverflowError) as error:
                raise source.error(
                    f"this is not as {kind.name} writes it ({error}). Write the file again."
                ) from None
            return into
    return None


def _from_text(source: Source) -> Collector | None:
    found = [kind for kind in TEXT_FORMATS if kind.recognises(source.text)]
    if not found:
        return None
    into = Collector(source, found[0].name, repeats=found[0].repeats)
    # One `cargo bench` runs every target, whichever harness each has.
    for kind in [each for each in found if each.is_cargo] if found[0].is_cargo else found[:1]:
        kind.read(into)
    return into
