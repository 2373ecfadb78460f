"""divan, Gungraun, JMH's CSV, coarse clocks, and copies of a result."""

import json
import shlex
import subprocess
import sys
import tracemalloc

import pytest
from support.result_files import SHARED, compared, go_text, jmh_json, needs_shared, noisy

from perfgate import formats
from perfgate.errors import PerfgateError
from perfgate.workspace.timed_command import with_name

DIVAN = """\
Timer precision: 30 ns
codec           fastest       │ slowest       │ median        │ mean          │ samples │ iters
├─ encode       19.9 µs       │ 900 µs        │ 20 µs         │ 29.1 µs       │ 100     │ 100
│               5.02 MB/s     │ 0.1 MB/s      │ 5 MB/s        │ 3.4 MB/s      │         │
│               alloc:        │               │               │               │         │
│                 1           │ 1             │ 1             │ 1             │         │
├─ later        (ignored)     │               │               │               │         │
╰─ sizes                      │               │               │               │         │
   ├─ Vec<u8>                 │               │               │               │         │
   │  ╰─ a b    999 ns        │ 1.1 µs        │ 1.002 µs      │ 1.01 µs       │ 100     │ 800
   ╰─ t=2       1.1 m         │ 1.3 m         │ 1.2 m         │ 1.2 m         │ 2       │ 2

running 1 test
test plain ... bench:       1,200 ns/iter (+/- 10)

test result: ok. 0 passed; 0 failed; 0 ignored; 1 measured
"""


def values(results, metric="time"):
    return {name: metrics[metric].values for name, metrics in results.benchmarks.items()}


def test_divans_tree_beside_another_harness():
    results = formats.parse(DIVAN.encode(), "out")
    assert values(results) == {
        "codec::encode": [20e-6],
        "codec::sizes::Vec<u8>::a b": [pytest.approx(1.002e-6)],
        "codec::sizes::t=2": [72],
        "plain": [1.2e-6],
    }
    assert list(results.skipped) == ["codec::later"]
    slower = DIVAN.replace("19.9 µs", "23.9 µs").replace("20 µs  ", "24 µs  ")
    assert [row.name for row in compared(DIVAN, slower).benchmarks if row.outcome == "regressed"] == [
        "codec::encode"
    ]
    with pytest.raises(PerfgateError, match="cut off"):
        formats.parse(DIVAN[: DIVAN.index("│ 20 µs")].encode(), "out")


GUNGRAUN = """\
lib::group::parse short:"a
b"
  ======= CALLGRIND ====================
  Instructions:                {}|1650            (+5.09090%) [+1.04844x]
  L1 Hits:                     2359|N/A             (*********)
  Estimated Cycles:            2464|2380            (+3.52941%) [+1.03409x]

Gungraun result: Ok. 1 without regressions; 0 regressed; 1 benchmarks finished in 1s
"""


@pytest.mark.parametrize(
    "totals",
    [
        {"callgrind_summary": {"summaries": [{"events": {"Ir": {"new": 1100, "old": 5}}}]}},
        {"callgrind_summary": {"callgrind_run": {"total": {"summary": {"Ir": {"metrics": {"Left": 1100}}}}}}},
        {
            "profiles": [
                {
                    "summaries": {
                        "total": {
                            "summary": {
                                "Callgrind": {"Ir": {"metrics": {"Both": [{"Int": 1100}, {"Int": 5}]}}}
                            }
                        }
                    }
                }
            ]
        },
    ],
)
def test_gungrauns_counts_are_exact_in_its_text_and_in_each_version_of_its_summary(totals):
    summary = json.dumps({"module_path": "lib::group::parse", "id": "short", "benchmark_exe": "a"} | totals)
    [row] = compared(GUNGRAUN.format(1000), summary).benchmarks
    assert (row.name, row.outcome) == ("lib::group::parse short", "regressed")
    assert row.metrics["instructions"].change == pytest.approx(0.1)


@needs_shared
def test_real_output_of_gungraun_and_jmh():
    outputs = SHARED / "harness-outputs"
    for name in ("ansi-escapes", "dhat-then-callgrind", "with-summary-and-regressions"):
        results = formats.read(outputs / f"bencher/rust/gungraun/{name}.txt")
        assert list(values(results, "instructions").values()) == [[1734], [26214734]]
    assert values(formats.read(outputs / "bencher/rust/iai/change.txt"), "instructions")[
        "iai_benchmark_short"
    ] == [1243]
    assert [2.150114784] in values(formats.read(outputs / "benchzoo/jmh-output/output.csv")).values()


JMH = """\
"Benchmark","Mode","Threads","Samples","Score","Score Error (99.9%)","Unit","Param: n","Param: text"
"org.Bench.parse","avgt",1,5,2.000000,0.385000,"ms/op",64,"a b"
"org.Bench.parse:·gc.alloc.rate.norm","avgt",1,5,24.000001,0.000001,"B/op",64,"a b"
"org.Bench.other","ss",4,1,3.000000,NaN,"ms/op",,
"""


@pytest.mark.parametrize(
    "text",
    [
        JMH,
        JMH.replace(",", ";").replace("2.000000", "2,000000"),
        JMH.replace("2.000000", '"2,000000"'),
        "Log\n" + JMH,
    ],
)
def test_jmhs_csv_has_the_names_of_its_json(text):
    results = formats.parse(text.encode(), "out")
    [name] = formats.parse(jmh_json([[2.0]], params={"n": "64", "text": "a b"}).encode(), "out").benchmarks
    assert values(results) == {name: [0.002], "org.Bench.other(threads=4, mode=ss)": [0.003]}
    assert results.benchmarks[name]["B/op"].values == [24]
    assert results.benchmarks[name]["time"].summary.deviation == pytest.approx(1e-4, rel=0.01)


def test_a_filter_for_jmh_gives_parameters_as_options():
    words = shlex.split(with_name("{jmh}", "org.A$B.parse(n=64, text=a b, threads=4, mode=ss)"))
    assert words == [r"^\Qorg.A$B.parse\E$", "-p", "n=64", "-p", "text=a b", "-t", "4", "-bm", "ss"]


def vitest(**statistics):
    entry = {"name": "a", "sampleCount": 1000} | statistics
    return json.dumps({"files": [{"groups": [{"fullName": "g", "benchmarks": [entry]}]}]})


def hyperfine(times):
    return json.dumps({"results": [{"command": "a", "mean": sum(times) / len(times), "times": times}]})


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (vitest(median=0, p75=0, mean=0.01, sd=0.03), vitest(median=0, p75=0.1, mean=0.04, sd=0.05), 3),
        (
            vitest(median=0.1, p75=0.1, mean=0.1, sd=0.01),
            vitest(median=0.1, p75=0.2, mean=0.14, sd=0.05),
            0.4,
        ),
        (hyperfine([0] * 90 + [0.01] * 10), hyperfine([0] * 60 + [0.01] * 40), 3),
    ],
)
def test_a_coarse_clock_is_judged_by_means(old, new, change):
    time = compared(old, new).benchmarks[0].metrics["time"]
    assert (time.estimator, time.change) == ("mean", pytest.approx(change))
    assert time.outcome in ("regressed", "inconclusive")


def test_no_interval_of_a_time_goes_below_nothing():
    old, new = ([0] * 5 + [5e-4, 6.5e-4, 2.4e-3, 6e-3, 6.2e-3], [0] * 7 + [1.5e-4, 5e-4, 1.2e-3])
    assert compared(hyperfine(old), hyperfine(new)).benchmarks[0].metrics["time"].low == -1


def test_a_copy_is_no_second_process(tmp_path):
    forks = [noisy(2, 5)]
    header, score = JMH.splitlines()[0], sum(forks[0]) / 5
    files = {
        "a.json": jmh_json(forks),
        "merged.json": jmh_json(forks, jvm="another field"),
        "a.csv": f'{header}\n"org.Bench.parse","avgt",1,5,{score:.6f},0.1,"ms/op",,\n',
        "b.json": jmh_json([noisy(2, 5, seed=1)]),
        "go.txt": go_text({"A": [12]}),
        "go (copy).txt": go_text({"A": [12]}),
        "go-again.txt": go_text({"A": [12]}).replace("1.2s", "1.3s"),
    }
    for name, text in files.items():
        (tmp_path / "out" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "out" / name).write_text(text)
    assert [len(each["time"].runs) for each in formats.read(tmp_path / "out").benchmarks.values()] == [2, 2]
    assert (
        len(
            formats.parse((files["a.json"] * 2).replace("][", "]\n[").encode(), "out")
            .benchmarks["org.Bench.parse"]["time"]
            .runs
        )
        == 1
    )


def test_a_csv_is_not_held_in_memory_as_rows():
    text = b"benchmark,value,unit\n" + b"parse,1.5,ms\n" * 20_000
    formats.parse(text[:34], "warm-up")
    tracemalloc.start()
    formats.parse(text, "out")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * len(text)


def test_running_out_of_memory_is_a_message(tmp_path):
    (tmp_path / "big.csv").write_bytes(b"benchmark,value\n" + b"a,1\n" * 20_000_000)
    script = (
        "import resource, perfgate.cli.compare, perfgate.compare.files, perfgate.formats.paths, "
        "perfgate.cli\n"
        "size = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize() + 2**26\n"
        "resource.setrlimit(resource.RLIMIT_AS, (size, size))\n"
        "perfgate.cli.main()"
    )
    command = [sys.executable, "-c", script, "compare", "big.csv", "big.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "ran out of memory while working on big.csv" in done.stderr
