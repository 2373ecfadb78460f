"""What to tell someone whose file is a harness's output, but not one that holds its results."""

import re

_HINTS = {
    r"^Benchmarking .*: (Warming|Collecting|Analyzing)|^Gnuplot not found": (
        "Criterion's progress",
        "Give the folder target/criterion, or run it with `--output-format bencher`",
    ),
    r'"point_estimate"|"sampling_mode"': ("one of Criterion's files", "Give the folder target/criterion"),
    r"Name \(time in \w+\)|test session starts": (
        "pytest's console output",
        "Run pytest with `--benchmark-json FILE`",
    ),
    r"^Benchmark +Time +CPU|^name,iterations,real_time": (
        "Google Benchmark's table",
        "Run it with `--benchmark_format=json`, or `--benchmark_out=FILE`",
    ),
    r'^# JMH version|^"?Benchmark"?[ ,]+(\S+ +)*?"?Mode': ("JMH's table", "Run it with `-rf json`"),
    r"BenchmarkDotNet|^Method[,;]Job": ("BenchmarkDotNet's table", "Run it with `--exporters json`"),
    r"Time \((mean|abs) |^command,mean,stddev|^\| Command \| Mean": (
        "hyperfine's table",
        "Run it with `--export-json FILE`",
    ),
    r'Catch2? v\d|"catch2-version"': (
        "a report of Catch2 without benchmarks",
        "Run its benchmarks with `--reporter xml`",
    ),
    r"name +hz +min +max": ("Vitest's table", "Run `vitest bench --outputJson FILE`"),
    r"Running \d+ total benchmarks": (
        "asv's console output",
        "Give a file from its results folder, .asv/results",
    ),
    r"Mean \+- std dev": ("pyperf's console output", "Run it with `-o FILE`"),
    r"vs base|^name +old time/op|sec/op +\u2502": (
        "benchstat's table",
        "Give the output of `go test -bench` itself",
    ),
    r"^(ok|\?) *\t|^PASS$|^goos: ": (
        "the output of `go test` without benchmarks",
        "Run it with `-bench .`",
    ),
    r"^window\.BENCHMARK_DATA": ("github-action-benchmark's history", "Give the results of one run"),
    r"<testsuites?[ >]": ("a JUnit report, which has no samples", "Give the harness's own JSON"),
    r'"verdict": ?"': ("a verdict of perfgate", "Give the harness's own results"),
    r"\A\s*(\[\s*\]|\{\s*\})\s*\Z": ("an empty list", "Check that the harness's filter matches a benchmark"),
}
_SEARCHED = 200_000


def advice(text: str) -> str:
    for pattern, (what, fix) in _HINTS.items():
        if re.search(pattern, text[:_SEARCHED], re.MULTILINE):
            return f"It looks like {what}. {fix}."
    start = " ".join(text[:200].split())[:40]
    return (
        f"It starts with '{start}'. Give a harness's JSON, the output of `go test -bench` or `cargo bench`, "
        "or a CSV whose header names the columns 'benchmark' and 'value'."
    )
