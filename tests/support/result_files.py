"""Result files as each harness writes them, made from given timings, and `compare` run on them."""

import json
import random
import statistics
from pathlib import Path

import pytest

from perfgate import formats
from perfgate.compare.verdict import compare_results
from perfgate.config.parsing import parse

SHARED = Path(__file__).parents[3] / "shared/data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data in ../shared is absent")


def noisy(level, size=10, spread=0.01, seed=0):
    generator = random.Random(f"{level} {seed}")
    return [level * generator.lognormvariate(0, spread) for _ in range(size)]


def go_text(results, package="example.com/m", unit="ns/op"):
    lines = [
        f"Benchmark{name}-8 \t 1000\t {value} {unit}\n"
        for name, values in results.items()
        for value in values
    ]
    return f"goos: linux\ngoarch: amd64\npkg: {package}\n{''.join(lines)}PASS\nok  \t{package}\t1.2s\n"


def csv_text(results, unit="ms", metric=""):
    """Each value is a process."""
    rows = [
        f"{name},{value},{unit},{metric},{run}\n"
        for name, values in results.items()
        for run, value in enumerate(values)
    ]
    return "benchmark,value,unit,metric,run\n" + "".join(rows)


def jmh_json(forks, unit="ms/op", mode="avgt", **fields):
    score = statistics.fmean(value for fork in forks for value in fork)
    metric = {"score": score, "scoreError": "NaN", "scoreUnit": unit, "rawData": forks}
    return pretty([{"benchmark": "org.Bench.parse", "mode": mode, "primaryMetric": metric} | fields])


def asv_json(seconds, version="v1", commit="c0ffee"):
    row = [[statistics.median(seconds)], [], version, [3], [seconds]]
    columns = ["result", "params", "version", "stats_number", "samples"]
    about = {"version": 2, "commit_hash": commit, "date": 1700000000000, "params": {"machine": "box"}}
    return pretty(about | {"result_columns": columns, "results": {"b.time_parse": row}})


def catch2_console(rows):
    rule = "-" * 79
    return (
        f"{rule}\nText\n{rule}\nbench.cpp:5\n{'.' * 79}\n\n"
        "benchmark name                       samples       iterations    est run time\n"
        "                                     mean          low mean      high mean\n"
        f"                                     std dev       low std dev   high std dev\n{rule}\n"
        f"{rows}\n\n{'=' * 79}\ntest cases: 1 | 1 passed\n"
    )


def catch2_rows(name, mean, deviation):
    return (
        f"{name:40} 100    1    1.5 s \n{'':38}{mean}   {mean}   {mean} \n{'':38}{deviation}   1 ns   2 ns "
    )


def catch2_xml(name, inner, success="true"):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<Catch2TestRun name="b">\n<TestCase name="Text">\n'
        f'<BenchmarkResults name="{name}" samples="100" iterations="2">\n{inner}\n</BenchmarkResults>\n'
        f'<OverallResult success="{success}"/>\n</TestCase>\n</Catch2TestRun>\n'
    )


def pretty(document):
    return json.dumps(document, indent=1) + "\n"


def in_every_format(seconds):
    """By format: a file with one benchmark of these timings, its name there, and its metric."""
    nanos, millis = ([round(each * scale, 6) for each in seconds] for scale in (1e9, 1e3))
    mean, deviation, size = statistics.fmean(nanos), statistics.stdev(nanos), len(seconds)
    go = go_text({"Parse": nanos})
    events = [
        {"Action": "output", "Package": "example.com/m", "Output": go[at : at + 30]}
        for at in range(0, len(go), 30)
    ]
    google = [
        {"name": "BM_parse/8", "iterations": 5, "real_time": each, "cpu_time": each, "time_unit": "ms"}
        for each in millis
    ]
    message = {"reason": "benchmark-complete", "id": "text/parse", "unit": "ns"}
    message |= {"iteration_count": [2] * size, "measured_values": [2 * each for each in nanos]}
    pytest_entry = {
        "name": "test_parse[8]",
        "fullname": "t.py::test_parse[8]",
        "stats": {"rounds": size, "data": seconds},
    }
    pyperf_runs = [{"warmups": [[1, 9.0]]}] + [{"values": seconds[at : at + 2]} for at in range(0, size, 2)]
    launch = [{"IterationStage": "Result", "Operations": 4, "Nanoseconds": 4 * each} for each in nanos]
    warm_up = {"IterationStage": "Warmup", "Operations": 1, "Nanoseconds": 9e9}
    dotnet = {"FullName": "N.B.Parse(n: 8)", "Statistics": {"Mean": mean}, "Measurements": [warm_up, *launch]}
    task = {"name": "parse", "mean": mean / 1e6, "sd": deviation / 1e6, "sampleCount": size, "samples": []}
    vitest = {
        "files": [
            {"filepath": "/w/a.bench.ts", "groups": [{"fullName": "a.bench.ts > text", "benchmarks": [task]}]}
        ]
    }
    moments = f'<mean value="{mean}"/><standardDeviation value="{deviation}"/>'
    interval = " ".join(f"{each / 1e6:.4f} ms" for each in (mean - deviation / 5, mean, mean + deviation / 5))
    return {
        "csv": (csv_text({"parse": millis}), "parse", "time"),
        "go": (go, "example.com/m.BenchmarkParse", "time"),
        "go-json": (
            "".join(json.dumps(each) + "\n" for each in events),
            "example.com/m.BenchmarkParse",
            "time",
        ),
        "google": (pretty({"context": {}, "benchmarks": google}), "BM_parse/8", "time"),
        "asv": (asv_json(seconds), "b.time_parse", "time"),
        "cargo-criterion": (json.dumps(message) + "\n", "text/parse", "time"),
        "criterion-text": (f"text/parse   time:   [{interval}]\n", "text/parse", "time"),
        "libtest": (
            f"test t::parse ... bench: {mean:,.2f} ns/iter (+/- {deviation:,.2f})\n",
            "t::parse",
            "time",
        ),
        "pytest-benchmark": (pretty({"benchmarks": [pytest_entry]}), "t.py::test_parse[8]", "time"),
        "pyperf": (
            pretty({"benchmarks": [{"runs": pyperf_runs}], "metadata": {"name": "parse"}}),
            "parse",
            "time",
        ),
        "jmh": (
            jmh_json([millis[at::3] for at in range(3)], params={"n": "8"}),
            "org.Bench.parse(n=8)",
            "time",
        ),
        "dotnet": (pretty({"Benchmarks": [dotnet]}), "N.B.Parse(n: 8)", "time"),
        "hyperfine": (
            pretty({"results": [{"command": "parse x", "times": seconds, "user": 0.1, "system": 0}]}),
            "parse x",
            "time",
        ),
        "vitest": (pretty(vitest), "a.bench.ts > text > parse", "time"),
        "benchmark.js": (
            f"parse x {1e9 / mean:,.2f} ops/sec ±0.70% ({size} runs sampled)\n",
            "parse",
            "throughput",
        ),
        "catch2-xml": (catch2_xml("parse", moments), "Text/parse", "time"),
        "catch2": (
            catch2_console(catch2_rows("parse", f"{mean / 1e6:.4f} ms", f"{deviation:.0f} ns")),
            "Text/parse",
            "time",
        ),
        "bencher": (pretty({"parse": {"latency": {"value": mean}}}), "parse", "time"),
        "custom": (pretty([{"name": "parse", "unit": "us", "value": mean / 1e3}]), "parse", "time"),
    }


def results(text):
    return formats.parse(text if isinstance(text, bytes) else text.encode(), "out.txt")


def compared(old, new, config=""):
    return compare_results(results(old), results(new), parse(config.encode(), "perfgate.toml"))


def outcomes(report):
    return {row.name.removeprefix("example.com/m.Benchmark"): row.outcome for row in report.benchmarks}


def only(report, metric="time"):
    (row,) = report.benchmarks
    return row.metrics[metric]
