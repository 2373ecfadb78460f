"""A series keeps its identity whichever version of github-action-benchmark wrote each run."""

import pytest

from perfgate.history.data_js_names import Row, series_names

PARAMETERS = [' ( {"n":"1"} )', ' ( {"n":"2"} )']
CASES = {
    "a package is added": (
        "go",
        [["BenchmarkA"], ["BenchmarkA (m/p)", "BenchmarkA (m/p) - B/op|B/op"]],
        [["BenchmarkA"], ["BenchmarkA", "BenchmarkA"]],
    ),
    "packages share a name": (
        "go",
        [["BenchmarkA"] * 4, ["BenchmarkA (m/p)", "BenchmarkA (m/q)"]],
        [["BenchmarkA (m/p)"] * 2 + ["BenchmarkA (m/q)"] * 2, ["BenchmarkA (m/p)", "BenchmarkA (m/q)"]],
    ),
    "processors leave the name": (
        "go",
        [
            ["BenchmarkA/x-8", "BenchmarkB/size-64"],
            ["BenchmarkA/x|ns/op|8 procs", "BenchmarkB/size-64|ns/op|8 procs"],
        ],
        [["BenchmarkA/x", "BenchmarkB/size-64"]] * 2,
    ),
    "several numbers of processors": (
        "go",
        [["BenchmarkA", "BenchmarkA|ns/op|2 procs", "BenchmarkA|ns/op|2 procs"]],
        [["BenchmarkA", "BenchmarkA-2", "BenchmarkA-2"]],
    ),
    "another runner": (
        "go",
        [["BenchmarkA|ns/op|2 procs"], ["BenchmarkA|ns/op|4 procs"]],
        [["BenchmarkA"]] * 2,
    ),
    "parameters are added": (
        "jmh",
        [["a.b", "a.b"], [f"a.b{each}" for each in PARAMETERS]],
        [[f"a.b{each}" for each in PARAMETERS]] * 2,
    ),
    "threads": (
        "jmh",
        [["a.b|ms/op|threads: 1", "a.b|ms/op|threads: 4"]],
        [["a.b (threads=1)", "a.b (threads=4)"]],
    ),
    "padding is trimmed": ("cargo", [["parse   "], ["parse"]], [["parse"]] * 2),
    "aggregates": (
        "googlecpp",
        [["A", "A", "A_mean", "A_median", "A_stddev", "A_cv", "A_RMS", "Find_max"], ["A_mean", "A_stddev"]],
        [["A", "A", None, None, None, None, None, "Find_max"], ["A", None]],
    ),
}


@pytest.mark.parametrize(("tool", "runs", "names"), CASES.values(), ids=CASES)
def test_series_names(tool, runs, names):
    def row(text):
        name, unit, extra = [*text.split("|"), "", ""][:3]
        return Row(name, unit or "ns/op", extra)

    assert series_names(tool, [list(map(row, run)) for run in runs]) == names
