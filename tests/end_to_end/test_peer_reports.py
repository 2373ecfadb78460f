"""What users of other benchmark tools have reported, each as a test. The numbers only keep their order."""

import json

import pytest
from support.result_files import (
    asv_json,
    catch2_console,
    catch2_rows,
    catch2_xml,
    compared,
    csv_text,
    go_text,
    jmh_json,
    noisy,
    only,
    outcomes,
    pretty,
    results,
)
from testbed.projects import COUNTED, costing

from perfgate.errors import PerfgateError
from perfgate.report import markdown, terminal


def shown(report):
    return terminal.render_report(report, is_terminal=False)


def test_01_criterions_usual_output_is_read_and_no_results_names_the_flag():
    progress = "Benchmarking a/long/name\nBenchmarking a/long/name: Collecting 50 samples in estimated 5 s\n"
    found = results(
        f"{progress}a/long/name\n      time:   [998.10 ns 1.0020 µs 1.0100 µs]\n   change: [-1% +0% +1%]\n"
    )
    sample = found.benchmarks["a/long/name"]["time"]
    assert (sample.values, sample.summary.count) == ([pytest.approx(1.002e-6)], 50)
    with pytest.raises(PerfgateError, match=r"Criterion.*target/criterion.*--output-format bencher"):
        results(progress)


@pytest.mark.parametrize(
    ("written", "nanoseconds"), [("18,794", 18794), ("18,794.12", 18794.12), ("0.31", 0.31)]
)
def test_02_libtest_with_separators_and_decimals(written, nanoseconds):
    found = results(f"test fib ... bench:   {written} ns/iter (+/- 1,440.25) = 52 MB/s")
    assert found.benchmarks["fib"]["time"].values[0] * 1e9 == pytest.approx(nanoseconds)


def test_03_a_unit_is_data():
    report = compared(*(f"test mov ... bench: {cycles} cycles/iter (+/- 14)" for cycles in (1500, 2800)))
    assert (only(report, "cycles/iter").unit, report.verdict) == ("cycles", "fail")


def test_04_a_name_that_catch2_wraps_is_the_one_in_its_xml():
    wrapped = catch2_console(
        "parsing a document that has a very\n" + catch2_rows("long name", "3 us", "5 ns")
    )
    structured = catch2_xml(
        "parsing a document that has a very long name", '<mean value="3000"/><standardDeviation value="5"/>'
    )
    assert outcomes(compared(wrapped, structured)) == {
        "Text/parsing a document that has a very long name": "unchanged"
    }


def test_05_catch2_in_minutes_and_in_an_unknown_unit():
    found = results(catch2_console(catch2_rows("slow", "1.5 m", "2 s")))
    assert found.benchmarks["Text/slow"]["time"].values == [90]
    with pytest.raises(PerfgateError, match=r"line 12: '1\.5 moons'"):
        results(catch2_console(catch2_rows("slow", "1.5 moons", "2 s")))


def test_06_powershells_utf_16_is_read_and_an_empty_file_never_passes():
    old, new = (go_text({"A": noisy(level)}).replace("\n", "\r\n").encode("utf-16") for level in (100, 150))
    assert outcomes(compared(old, new)) == {"A": "regressed"}
    with pytest.raises(PerfgateError, match="is empty"):
        compared(old, "".encode("utf-16"))


def test_07_repeated_lines_are_samples_so_a_lucky_one_raises_no_alarm():
    report = compared(go_text({"A": [*noisy(100, 9), 60]}), go_text({"A": noisy(100, seed=1)}))
    assert (only(report).samples, report.verdict) == ((10, 10), "pass")


def test_08_units_are_converted_and_other_dimensions_refused():
    old = csv_text({"a": noisy(1.002)}, "ms")
    assert outcomes(compared(old, csv_text({"a": noisy(998)}, "us"))) == {"a": "unchanged"}
    report = compared(old, csv_text({"a": noisy(1.002)}, "MB"))
    assert report.exit_code == 2
    assert "base has time in s and head has memory in B" in shown(report)


def test_09_throughput_is_better_when_higher_unless_the_config_says_otherwise():
    slow, fast = (
        jmh_json([noisy(level, 5, seed=fork) for fork in range(3)], "ops/s", "thrpt") for level in (100, 150)
    )
    assert compared(fast, slow).verdict == "fail"
    assert only(compared(slow, fast), "throughput").outcome == "improved"
    assert compared(slow, fast, "higher_is_better = { throughput = false }").verdict == "fail"


def test_10_threshold_direction_and_metrics_by_pattern():
    def side(time, hits):
        lines = (f"Benchmark{name} 1 {each} ns/op {hits} hits\n" for name in "ABCD" for each in noisy(time))
        return "".join(lines)

    config = """
        higher_is_better = { hits = true }
        [overrides."*B"]
        threshold = { time = "50%", hits = "50%" }
        [overrides."*C"]
        metrics = ["hits"]
        [overrides."*D"]
        metrics = ["hits"]
        higher_is_better = { hits = false }
    """
    report = compared(side(100, 50), side(130, 70), config)
    assert {
        row.name[-1]: {name: each.outcome for name, each in row.metrics.items()} for row in report.benchmarks
    } == {
        "A": {"time": "regressed", "hits": "improved"},
        "B": {"time": "unchanged", "hits": "unchanged"},
        "C": {"hits": "improved"},
        "D": {"hits": "regressed"},
    }


def test_11_one_name_in_two_packages_is_two_benchmarks_and_a_duplicate_is_refused():
    first, second = go_text({"A": noisy(100)}, "x/cache"), go_text({"A": noisy(900)}, "x/csrf")
    assert outcomes(compared(first + second, second + first)) == dict.fromkeys(
        ("x/cache.BenchmarkA", "x/csrf.BenchmarkA"), "unchanged"
    )
    crates = (
        f"Running src/lib.rs (target/release/deps/{crate}-1f)\ntest a ... bench: 5 ns/iter (+/- 1)\n"
        for crate in "xy"
    )
    assert list(results("".join(crates)).benchmarks) == ["x::a", "y::a"]
    with pytest.raises(PerfgateError, match="two benchmarks are named 'a'"):
        results(pretty([{"name": "a", "unit": "s", "value": value} for value in (1, 9)]))


def test_12_a_renamed_benchmark_is_listed_or_followed_by_its_alias():
    old, new = csv_text({"before": noisy(1), "b": noisy(1)}), csv_text({"after": noisy(2), "b": noisy(1)})
    assert outcomes(compared(old, new)) == {"before": "removed", "after": "new", "b": "unchanged"}
    aliases = 'aliases = { before = "between", between = "after" }'
    assert outcomes(compared(old, new, aliases)) == {"after": "regressed", "b": "unchanged"}


def test_13_an_edited_benchmark_is_a_break_unless_its_version_is_pinned():
    old, new = asv_json(noisy(1), version="v1"), asv_json(noisy(2), version="v2")
    report = compared(old, new)
    assert (report.verdict, report.benchmarks[0].edited, only(report).base) == (
        "inconclusive",
        True,
        pytest.approx(1, rel=0.02),
    )
    assert compared(old, new, '[overrides."b.time_parse"]\nversion = "1"').verdict == "fail"


@pytest.mark.parametrize(
    ("after", "config", "outcome"),
    [
        (0, "", "unchanged"),
        (1, "", "regressed"),
        (2, 'threshold = { "allocs/op" = "2" }', "unchanged"),
        (3, 'threshold = { "allocs/op" = "2" }', "regressed"),
    ],
)
def test_14_from_zero_and_absolute_thresholds(after, config, outcome):
    report = compared(*(go_text({"A": [each] * 5}, unit="allocs/op") for each in (0, after)), config)
    assert outcomes(report) == {"A": outcome}
    assert ("from zero" if after else "+0.0%") in shown(report)


def test_15_a_change_is_signed_and_both_values_are_shown():
    report = compared(csv_text({"a": [100] * 6}), csv_text({"a": [230] * 6}))
    assert (only(report).change, only(report).threshold) == (pytest.approx(1.3), 0.05)
    assert "100 ms  230 ms   +130%" in shown(report)


def test_16_a_second_push_is_still_compared_with_the_base_of_the_branch(project):
    base = project.commit(COUNTED)
    project.git("checkout", "-qb", "topic")
    project.commit(costing(20))
    head = project.commit({"README.md": "a second push"})
    done = project.run("check", "--head", "HEAD")
    assert done.returncode == 1
    assert f"Base {base[:10]}, head {head[:10]}" in done.stdout


def test_17_one_sample_a_side_is_inconclusive_with_the_number_needed():
    report = compared(go_text({"A": [2.2e9]}), go_text({"A": [1.54e9]}))
    assert (report.verdict, only(report).needed) == ("inconclusive", 5)
    assert "at least 5 a side are needed" in shown(report)


def test_18_tied_values_are_decided_and_none_is_dropped():
    slow, fast = go_text({"A": [115, 114, 115, 115, 115]}), go_text({"A": [78.8] * 5})
    assert (only(compared(slow, fast)).outcome, only(compared(slow, fast)).samples) == ("improved", (5, 5))
    assert compared(fast, slow).verdict == "fail"
    assert compared(fast, fast).verdict == "pass"


def test_19_a_benchmark_on_one_side_is_in_no_figure():
    report = compared(go_text({"A": [100] * 6, "B": [9000] * 6}), go_text({"A": [100] * 6, "C": [1] * 6}))
    assert {row.name[-1]: [each.change for each in row.metrics.values()] for row in report.benchmarks} == {
        "A": [0],
        "B": [],
        "C": [],
    }
    assert "no regression in 1 benchmark compared" in shown(report)


def test_20_both_sides_get_one_estimator_and_the_report_names_it():
    values = [1, 1, 1, 1, 6]
    raw = pretty({"benchmarks": [{"name": "a", "stats": {"data": values}}]})
    summary = pretty(
        {"benchmarks": [{"name": "a", "stats": {"mean": 2, "stddev": 2.2, "min": 1, "rounds": 5}}]}
    )
    assert [
        (each.base, each.head, each.estimator)
        for each in (only(compared(raw, raw)), only(compared(summary, raw)))
    ] == [(1, 1, "median"), (2, 2, "mean")]


def test_21_a_change_that_is_certain_but_small_is_unchanged():
    report = compared(*(csv_text({"a": noisy(level, 50, 0.0001)}) for level in (100, 100.3)))
    assert only(report).low > 0
    assert outcomes(report) == {"a": "unchanged"}
    assert "significant" not in shown(report) + markdown.render(report)


def test_22_an_improvement_is_shown_and_a_collapse_is_questioned(project):
    report = compared(csv_text({"a": noisy(54), "b": noisy(54)}), csv_text({"a": noisy(40), "b": noisy(2)}))
    assert (report.verdict, outcomes(report)) == ("pass", {"a": "improved", "b": "improved"})
    assert "\nb\n  time: so large a gain may mean" in shown(report)
    assert "\na\n" not in shown(report)
    project.write({"r.csv": csv_text({"before": noisy(54), "after": noisy(2)})})
    assert (
        project.run(
            "assert", "after <= 1.1 * before and before <= 2 * after", "--results", "r.csv"
        ).returncode
        == 1
    )


def test_23_better_worse_and_broken_have_their_own_exit_codes_in_json_too(project):
    project.write({"slow": go_text({"A": noisy(150)}), "fast": go_text({"A": noisy(100)}), "empty": ""})
    runs = [
        project.run("compare", *files, "--json")
        for files in (("slow", "fast"), ("fast", "slow"), ("fast", "empty"))
    ]
    assert [(each.returncode, json.loads(each.stdout)["verdict"]) for each in runs] == [
        (0, "pass"),
        (1, "fail"),
        (2, "error"),
    ]
