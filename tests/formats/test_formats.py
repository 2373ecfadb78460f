import gzip
import json
import statistics

import pytest
from support.result_files import (
    asv_json,
    catch2_console,
    catch2_xml,
    in_every_format,
    jmh_json,
    noisy,
    pretty,
    results,
)

from perfgate import formats
from perfgate.errors import PerfgateError
from perfgate.formats import own_csv, source
from perfgate.formats.units import understand

FILES = in_every_format(noisy(0.02, 12))
each_format = pytest.mark.parametrize("kind", FILES)


def refusal(text):
    with pytest.raises(PerfgateError) as error:
        results(text)
    return str(error.value)


@each_format
def test_each_format_is_detected_and_read_in_base_units(kind):
    text, name, metric = FILES[kind]
    found = results(text).benchmarks
    assert list(found) == [name]
    sample = found[name][metric]
    level, unit = (50, "ops/s") if metric == "throughput" else (0.02, "s")
    assert statistics.median(sample.values) == pytest.approx(level, rel=0.01)
    assert (sample.unit, sample.higher_is_better) == (unit, metric == "throughput")


@pytest.mark.parametrize(
    ("kind", "runs", "iterations"),
    [
        ("go", [12], 12_000),
        ("google", [12], 60),
        ("jmh", [4] * 3, 0),
        ("pyperf", [2] * 6, 0),
        ("hyperfine", [1] * 12, 12),
        ("csv", [1] * 12, 0),
        ("dotnet", [12], 48),
        ("asv", [12], 36),
    ],
)
def test_samples_keep_their_processes_and_iterations(kind, runs, iterations):
    text, name, metric = FILES[kind]
    sample = results(text).benchmarks[name][metric]
    assert ([len(run) for run in sample.runs], sample.iterations) == (runs, iterations)


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode(), mtime=0),
    "colour": lambda text: "".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in text.splitlines()),
    "actions log": lambda text: "".join(
        f"2026-06-07T07:39:58.2348128Z {line}\n" for line in text.splitlines()
    ),
    "log lines": lambda text: (
        f'[{{main}}] start\n{{"level": "info"}}\n{"$ make" + chr(10):s}' * 30
        + f"{text}Done, at last, in 3 s\n[1]+ exit"
    ),
}


@each_format
def test_a_file_reads_the_same_however_it_was_saved(kind):
    text = FILES[kind][0]
    for how, save in SAVED_AS.items():
        assert results(save(text)) == results(text), how


@pytest.mark.parametrize(
    "text",
    [
        "Benchmark;Value;Unit\r\nparse;1234,5;ms\r\n;;\r\n",
        'sep=,\nNightly timings\n\n"unit","value","benchmark",\n"ms","1,234.5","parse",\n',
        "benchmark\tvalue\nparse\t1.234,5 ms\n",
        "benchmark,value,unit,metric\n'parse,1.2345E+00,Seconds,Time\n",
    ],
)
def test_a_csv_reads_from_spreadsheets(text):
    assert results(text).benchmarks["parse"]["time"].runs == [[pytest.approx(1.2345)]]


def test_a_spreadsheets_total_is_no_benchmark():
    for total, names in ((5, ["a b"]), (9, ["a b", "Total"])):
        assert list(results(f"benchmark,value\na b,2\na\xa0b,3\nTotal,{total}\n").benchmarks) == names


def test_csv_rows_come_in_file_order(tmp_path):
    path = tmp_path / "h.csv.gz"
    path.write_bytes(
        gzip.compress(
            b"commit,benchmark,value,unit,time\nb2,x,3,kJ,2024-01-02\na1,x,7,,2024-01-01\n", mtime=0
        )
    )
    assert [
        (row.commit, row.metric, row.value, row.unit, row.time, row.line)
        for row in own_csv.rows(source.Source.of(path))
    ] == [
        ("b2", "energy", 3000, "J", "2024-01-02", 2),
        ("a1", "value", 7, "", "2024-01-01", 3),
    ]
    assert "2 commits" in formats.read(path).warnings[0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (" \n", "out.txt is empty"),
        ("hello there", "It starts with 'hello there'"),
        ("[]", "filter"),
        (b"PK\3\4", "Save it as CSV"),
        (gzip.compress(b"benchmark,value\na,1\n", mtime=0)[:-9], "cut-off or damaged gzip"),
        ('{"context": {}, "benchmarks": []}', "Google Benchmark output without any result"),
        ('{"context": {}, "benchmarks": [{"name": "a", "real_time": "x"}]}', "$.benchmarks[0].real_time"),
        ('[{"name": "a", "value": NaN}]', "'a' has no usable value"),
        ('[{"a":' * 100_000, "nested too deeply"),
        ("PASS\nok  \texample.com/m\t0.1s\n", "`-bench .`"),
        ("BenchmarkA 1 5 ns/op\nBenchmarkA 1 5 ns/", "line 2: the result is cut off"),
        ("BenchmarkA 1 5 ns/op\nBenchmarkA 1 5\nPASS\n", "line 2: the result is cut off"),
        ("test a ... bench: 1,2", "line 1: the result is cut off"),
        ("Benchmark   Mode  Cnt  Score\n", "-rf json"),
        ("benchmark,value\n", "no results"),
        ("benchmark,value\na,1\nb,n/a\n", "line 3: the value 'n/a' is not a number"),
        ("benchmark,value\na,1\na,\n", "line 3: 'a' has no value"),
        ("benchmark,value\nabc,1\nab", "line 3: the result is cut off"),
        ("benchmark,value,unit\na,1,ms\na,1", "line 3: the result is cut off"),
        ("benchmark,value,unit\na,1,5\n", "line 2: the row has too many cells"),
        ("benchmark;value\na;1,234\n", "a decimal or a thousand"),
        ("benchmark,value,unit,metric\na,1,weeks,time\n", "line 2: 'weeks' is no unit of time"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_file_is_refused_with_its_place_and_fix(text, said):
    assert said in refusal(text)


@pytest.mark.parametrize("kind", [kind for kind in FILES if FILES[kind][0][0] in "{[<"])
def test_a_cut_off_document_is_refused_with_its_line(kind):
    text = FILES[kind][0]
    for end in (len(text) // 2 + 1, len(text) - 3):
        assert "out.txt, line" in refusal(text[:end]) and "cut off" in refusal(text[:end])


@pytest.mark.parametrize(
    ("text", "name", "said"),
    [
        (
            "pkg: m\n--- FAIL: BenchmarkA-8\n    a_test.go:9: boom\nFAIL\nFAIL\tm\t1s\n",
            "m.BenchmarkA",
            "boom",
        ),
        ("pkg: m\nBenchmarkA-8 1 5 ns/op\npanic: boom\nexit status 2\nFAIL\tm\t1s\n", "m", "panic: boom"),
        ("pkg: m\nBenchmarkA-8 1 5 ns/op\nBenchmarkB-8  \tpanic: boom\n", "m.BenchmarkB", "boom"),
        ("FAIL\tother [build failed]\n", "other", "build failed"),
        (
            '{"context": {}, "benchmarks": [{"name": "a", "error_occurred": true, "error_message": "boom"}]}',
            "a",
            "boom",
        ),
        ('{"results": [{"command": "a", "times": [1, 1], "exit_codes": [0, 3]}]}', "a", "exited with 3"),
        ('{"Benchmarks": [{"FullName": "a", "Statistics": null}]}', "a", "no statistics"),
        ('{"commit_hash": "c", "results": {"time_a": null}}', "time_a", "failure"),
        ('{"files": [{"groups": [{"fullName": "f", "benchmarks": [{"name": "a"}]}]}]}', "f > a", "threw"),
        ("running 1 test\ntest a ... FAILED\n", "a", "failed"),
        ("b x 5 ops/sec ±1.0% (9 runs sampled)\na: \n", "a", "failed"),
        (catch2_xml("a", '<failed message="boom"/>'), "Text/a", "boom"),
        (catch2_xml("a", '<mean value="1"/>', success="false"), "Text/a", "test case failed"),
        (catch2_console("a        Benchmark failed (boom)"), "Text/a", "boom"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_failure_is_kept_and_has_no_values(text, name, said):
    found = results(text)
    assert said in found.failed[name]
    assert name not in found.benchmarks


@pytest.mark.parametrize(
    ("written", "metric", "base", "factor", "higher"),
    [
        ("μs/op", "time", "s", 1e-6, False),
        ("MiB", "memory", "B", 2**20, False),
        ("kB/op", "B/op", "B", 1e3, False),
        ("mJ/op", "energy", "J", 1e-3, False),
        ("ops/ms", "throughput", "ops/s", 1e3, True),
        ("kHz", "throughput", "ops/s", 1e3, True),
        ("GB/s", "B/s", "B/s", 1e9, True),
        ("MS/s", "MS/s", "MS/s", 1, True),
        ("p99-ms", "p99-sec", "s", 1e-3, False),
        ("ns/byte", "s/byte", "s/byte", 1e-9, False),
        ("instructions/op", "instructions", "", 1, False),
    ],
)
def test_a_unit_gives_a_metric_and_a_direction(written, metric, base, factor, higher):
    assert understand(written) == (metric, base, pytest.approx(factor), higher)


def test_go_names_keep_the_processor_count_only_where_it_tells_them_apart():
    assert list(results("BenchmarkA/n-5-8 1 5 ns/op\nBenchmarkB-8 1 5 ns/op").benchmarks) == [
        "BenchmarkA/n-5",
        "BenchmarkB",
    ]
    assert list(results("BenchmarkA 1 5 ns/op\nBenchmarkA-8 1 5 ns/op").benchmarks) == [
        "BenchmarkA",
        "BenchmarkA-8",
    ]
    assert list(results("BenchmarkA/n-5\nBenchmarkA/n-5 1 5 ns/op").benchmarks) == ["BenchmarkA/n-5"]


def test_go_reads_past_what_a_benchmark_prints_and_obeys_unit_lines():
    found = results(
        "Unit hits better=higher assume=exact\nBenchmarkA-8 \topening db\nready\n  10\t5 ns/op\t3 hits\n"
    )
    hits = found.benchmarks["BenchmarkA"]["hits"]
    assert (hits.runs, hits.higher_is_better, hits.exact) == ([[3]], True, True)


def test_google_aggregates_count_only_without_their_repetitions():
    entries = [
        {"name": f"a_{name}", "run_name": "a", "aggregate_name": name, "repetitions": 9, "real_time": value}
        for name, value in (("mean", 50), ("stddev", 2), ("cv", 0.04))
    ]
    sample = results(pretty({"benchmarks": entries})).benchmarks["a"]["time"]
    assert (sample.runs, sample.summary.deviation, sample.summary.count) == ([[5e-8]], 2e-9, 9)
    sample = results(pretty({"benchmarks": [{"name": "a", "real_time": 7}, *entries]})).benchmarks["a"][
        "time"
    ]
    assert (sample.runs, sample.summary) == ([[7e-9]], None)


def test_jmh_reads_histograms_and_allocations():
    sampled = {"score": 2, "scoreUnit": "s/op", "rawDataHistogram": [[[[1, 3], [5, 1]]], [[[4, 2]]]]}
    allocated = {"·gc.alloc.rate.norm": {"score": 0, "scoreUnit": "B/op", "rawData": [[1e-5], [24.00002]]}}
    found = results(jmh_json([[1]], mode="sample", primaryMetric=sampled, secondaryMetrics=allocated))
    metrics = found.benchmarks["org.Bench.parse(mode=sample)"]
    assert (metrics["time"].runs, metrics["B/op"].runs) == ([[2], [4]], [[0], [24]])


def test_asv_expands_parameters_and_tells_where_its_results_are_from():
    entry = {"params": [["1", "2"], ["'a'", "'b'"]], "result": [1, None, float("nan"), 4]}
    found = results(pretty({"commit_hash": "c", "version": 1, "results": {"peakmem_x": entry}}))
    assert {name: each["memory"].runs for name, each in found.benchmarks.items()} == {
        "peakmem_x(1, 'a')": [[1]],
        "peakmem_x(2, 'b')": [[4]],
    }
    assert (list(found.failed), list(found.skipped)) == (["peakmem_x(1, 'b')"], ["peakmem_x(2, 'a')"])
    found = results(asv_json([1.0]))
    assert (found.commit, found.date, found.machine, found.versions) == (
        "c0ffee",
        1.7e9,
        "box",
        {"b.time_parse": "v1"},
    )


def test_criterions_folder_gives_the_last_run_or_a_baseline(project):
    for run, times in (("new", [10, 40]), ("main", [5, 10])):
        project.write(
            {
                f"criterion/a_b/{run}/benchmark.json": '{"full_id": "a/b"}',
                f"criterion/a_b/{run}/sample.json": json.dumps({"iters": [1, 2], "times": times}),
            }
        )
    assert formats.read(project.root / "criterion").benchmarks["a/b"]["time"].runs == [[1e-8, 2e-8]]
    assert formats.read(project.root / "criterion@main").benchmarks["a/b"]["time"].runs == [[5e-9, 5e-9]]
    with pytest.raises(PerfgateError, match="--save-baseline mian"):
        formats.read(project.root / "criterion@mian")


def test_each_file_of_a_folder_is_a_process_of_one_commit(project):
    project.write({"r/1.json": asv_json([1.0, 2.0]), "r/2.json": asv_json([3.0]), "r/notes.md": "words"})
    found = formats.read(project.root / "r")
    assert found.benchmarks["b.time_parse"]["time"].runs == [[1, 2], [3]]
    assert "notes.md" in found.warnings[0]
    project.write({"r/3.json": asv_json([3.0], commit="decade")})
    with pytest.raises(PerfgateError, match="2 commits"):
        formats.read(project.root / "r")
