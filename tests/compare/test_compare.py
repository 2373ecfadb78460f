import itertools
import json
import math
import random
import subprocess

import pytest
from scipy.stats import mannwhitneyu
from support.result_files import (
    compared,
    csv_text,
    go_text,
    in_every_format,
    jmh_json,
    noisy,
    only,
    outcomes,
    pretty,
)
from testbed.projects import PERFGATE

from perfgate.compare.verdict import compare_results
from perfgate.errors import PerfgateError
from perfgate.model.config import Config
from perfgate.model.samples import ResultSet, Sample
from perfgate.report import markdown, terminal
from perfgate.stats.ranks import shift_bounds

OLD, SAME, SLOW = (
    in_every_format(noisy(level, 12, seed=seed)) for level, seed in ((0.02, 0), (0.02, 1), (0.026, 2))
)


@pytest.mark.parametrize("kind", OLD)
def test_a_plain_slowdown_is_caught_in_every_format_that_has_a_spread(kind):
    verdicts = [compared(OLD[kind][0], new[kind][0]).verdict for new in (SAME, SLOW)]
    assert verdicts == (["inconclusive"] * 2 if kind in ("bencher", "custom") else ["pass", "fail"])


def test_five_counts_of_a_go_suite_find_the_one_that_slowed():
    old = {f"B{index}": noisy(100 + index, 5) for index in range(40)}
    new = {f"B{index}": noisy((100 + index) * (1.3 if index == 7 else 1), 5, seed=1) for index in range(40)}
    found = outcomes(compared(go_text(old), go_text(new)))
    assert (found.pop("B7"), set(found.values())) == ("regressed", {"unchanged"})


def test_an_outlier_on_each_side_does_not_hide_a_slowdown():
    assert (
        compared(go_text({"A": [400, *noisy(100, 9)]}), go_text({"A": [*noisy(120, 9), 900]})).verdict
        == "fail"
    )


def test_many_iterations_do_not_make_up_for_forks_that_disagree():
    old, new = (
        jmh_json([noisy(level, 200, 0.001) for level in levels])
        for levels in ((100, 90, 125), (120, 128, 99))
    )
    report = compared(old, new)
    assert (report.verdict, only(report).processes, report.warnings) == ("inconclusive", 3, [])
    assert f"about {only(report).needed} processes a side" in only(report).note


def test_the_number_of_processes_asked_for_usually_decides():
    def attempt(size, seed):
        return only(compared(*(csv_text({"a": noisy(level, size, 0.1, seed)}) for level in (100, 120))))

    undecided = [each for seed in range(40) if (each := attempt(6, seed)).needed]
    again = [attempt(each.needed, -seed).outcome for seed, each in enumerate(undecided, 1)]
    assert len(again) > 20
    assert again.count("regressed") > len(again) / 2


def test_one_process_and_summaries_are_said_to_be_so():
    warnings = compared(OLD["libtest"][0], SAME["libtest"][0]).warnings
    assert ["one process a side" in warnings[0], "Only summaries" in warnings[1]] == [True, True]


def test_variance_between_processes_that_a_whole_suite_shows_is_not_blamed_on_one_benchmark():
    def side(seed, last):
        levels = noisy(100, 30, 0.03, seed)
        return go_text({f"B{index}": noisy(level, 10, 0.001) for index, level in enumerate([*levels, last])})

    assert compared(side(0, 100), side(1, 118)).verdict == "inconclusive"
    assert compared(side(0, 100), side(0, 118)).verdict == "fail"


def test_one_fork_of_jmh_needs_a_larger_change_than_one_process_of_go():
    def verdicts(level):
        sides = [
            {f"B{index}": noisy(each if index == 0 else 100) for index in range(10)} for each in (100, level)
        ]
        as_jmh = (
            "".join(jmh_json([values], benchmark=name) for name, values in side.items()) for side in sides
        )
        return compared(*map(go_text, sides)).verdict, compared(*as_jmh).verdict

    assert [verdicts(118), verdicts(150)] == [("fail", "inconclusive"), ("fail", "fail")]


def test_a_slow_tail_is_not_called_unchanged():
    slow = [value * (2 if index % 8 == 0 else 1) for index, value in enumerate(noisy(100, 48))]
    report = compared(csv_text({"a": noisy(100, 48, seed=1)}), csv_text({"a": slow}))
    assert (report.verdict, only(report).note[:9]) == ("inconclusive", "slow tail")


def simulated(generator, noise, factor, processes, benchmarks):
    samples = {
        str(index): {"time": Sample(unit="s", runs=[[factor * noise(generator)] for _ in range(processes)])}
        for index in range(benchmarks)
    }
    return ResultSet(format="simulated", benchmarks=samples)


SPREADS = {
    "normal": lambda generator: generator.lognormvariate(0, 0.04),
    "skewed": lambda generator: 1 + generator.expovariate(15),
    "outliers": lambda generator: generator.lognormvariate(0, 0.02) * (2 if generator.random() < 0.1 else 1),
    "ticks": lambda generator: round(generator.gauss(12.5, 0.5)),
}


@pytest.mark.parametrize("noise", SPREADS)
def test_the_promise_holds_on_simulated_noise(noise):
    generator = random.Random(noise)

    def report(factor, benchmarks):
        old, new = (simulated(generator, SPREADS[noise], each, 10, benchmarks) for each in (1, factor))
        return compare_results(old, new, Config())

    assert sum(report(1.025, 5).verdict == "fail" for _ in range(400)) <= 4
    assert sum(row.outcome == "unchanged" for row in report(1.1, 400).benchmarks) <= 20


def test_the_rank_bound_is_where_the_mann_whitney_test_turns():
    base, head = noisy(100, 9, 0.05), noisy(110, 7, 0.05)
    low = shift_bounds(base, head, 0.01)[0]
    below, above = (
        mannwhitneyu([each - low - step for each in head], base, alternative="greater", method="exact").pvalue
        for step in (-1e-9, 1e-9)
    )
    assert below <= 0.01 < above
    assert shift_bounds(base[:4], head[:4], 0.01) == (-math.inf, math.inf)


FAILED = "pkg: example.com/m\n--- FAIL: BenchmarkB-8\n    boom\nFAIL\nFAIL\texample.com/m\t1s\n"
BOTH = go_text({"A": noisy(5), "B": noisy(5)})


@pytest.mark.parametrize(
    ("new", "config", "said"),
    [
        (go_text({"A": noisy(5)}) + FAILED, "", "it failed at head: boom"),
        (FAILED, "", "it failed at head: boom"),
        (go_text({"C": noisy(5)}), "", "No benchmark has results on both sides"),
        (
            "pkg: example.com/m\n--- SKIP: BenchmarkA\n--- SKIP: BenchmarkB\nPASS\n",
            "",
            "No benchmark has results on both sides",
        ),
        (BOTH, "exclude = true", "the config excludes all"),
        (go_text({"A": noisy(5)}), 'report_only = ["*A"]', "Only report-only benchmarks were compared"),
        ("".join(BOTH.splitlines(keepends=True)[:-4]), "", "NEW seems cut off"),
    ],
    ids=range(7),
)
def test_what_was_not_measured_never_passes(new, config, said):
    report = compared(BOTH, new, config)
    assert (report.verdict, report.exit_code) == ("error", 2)
    assert said in terminal.render_report(report, is_terminal=False)


@pytest.mark.parametrize("kind", ["pytest-benchmark", "jmh"])
def test_a_benchmark_that_its_harness_left_out_leads_the_verdict(kind):
    report = compared(OLD[kind][0] + OLD[kind][0].replace("parse", "crash"), SAME[kind][0])
    first, second, third = terminal.render_report(report, is_terminal=False).splitlines()[:3]
    assert (report.exit_code, first) == (0, "perfgate pass: no regression in 1 benchmark compared; 1 missing")
    assert second.startswith("NEW lacks 1 benchmark that OLD has: ") and "crash" in second
    assert "It may have failed" in third


@pytest.mark.parametrize(("unit", "is_questioned"), [("ms", True), ("allocs", False)])
def test_a_time_that_drops_to_nothing_is_questioned(unit, is_questioned):
    report = compared(csv_text({"a": noisy(9)}, unit), csv_text({"a": [0] * 10}, unit))
    (found,) = report.benchmarks[0].metrics.values()
    assert (found.outcome, "no longer does its work" in str(found.note)) == ("improved", is_questioned)


def test_a_benchmark_that_was_mended_is_new():
    assert outcomes(compared(go_text({"A": noisy(5)}) + FAILED, BOTH)) == {"A": "unchanged", "B": "new"}


def test_a_gated_metric_that_head_lacks_is_inconclusive():
    old = BOTH.replace("ns/op", "ns/op 3 allocs/op")
    assert "head lacks it: allocs/op" in compared(old, BOTH).benchmarks[0].notes[0]
    assert compared(old, BOTH, 'metrics = ["time", "allocs/op"]').verdict == "inconclusive"


@pytest.mark.parametrize(
    ("config", "verdict", "code"),
    [
        ("", "fail", 1),
        ('threshold = "50%"', "pass", 0),
        ('threshold = "5 ms"', "pass", 0),
        ('threshold = "1 ms"', "fail", 1),
        ('threshold = "5% and 5 ms"', "pass", 0),
        ('threshold = "50% and 1 ms"', "pass", 0),
        ('threshold = "5 MB"', "fail", 1),
        ('report_only = ["a"]', "pass", 0),
        ('exclude = ["a"]', "pass", 0),
        ("higher_is_better = true", "fail", 1),
    ],
)
def test_the_rules_of_a_config(config, verdict, code):
    report = compared(*(csv_text({"a": noisy(level), "b": noisy(1)}) for level in (10, 13)), config)
    assert (report.verdict, report.exit_code) == (verdict, code)


def test_inconclusive_can_be_made_to_fail():
    files = csv_text({"a": [1]}), csv_text({"a": [1]})
    assert [compared(*files, config).exit_code for config in ("", 'inconclusive = "fail"')] == [0, 1]


def test_instructions_gate_finely_when_they_are_asked_for():
    files = [csv_text({"a": noisy(level, 5, 1e-5)}, "instructions") for level in (1e6, 1.01e6)]
    assert compared(*files, 'metrics = ["instructions"]').verdict == "fail"
    assert compared(*files, 'threshold = { instructions = "2%" }').verdict == "pass"


def test_a_counter_of_unknown_direction_gates_only_once_it_is_named():
    old, new = (
        pretty({"benchmarks": [{"name": "a", "real_time": each, "Hits": hits} for each in noisy(9)]})
        for hits in (10, 20)
    )
    assert [compared(old, new, config).verdict for config in ("", 'threshold = { Hits = "5%" }')] == [
        "pass",
        "fail",
    ]
    with pytest.raises(PerfgateError, match="Did you mean 'Hits'"):
        compared(old, new, 'metrics = ["Hist"]')
    assert "'misses'" in compared(old, new, 'metrics = ["misses"]').warnings[0]


def test_names_from_a_file_stay_text_and_a_long_table_is_cut():
    hostile = "::error::<b>@x|"
    files = [csv_text({f"{hostile}{index}": noisy(1, 5) for index in range(203)}, "<u>", "<i>")] * 2
    report = compared(*files)
    assert "… and 3 more unchanged" in terminal.render_report(report, is_terminal=False)
    outside_code = "".join(itertools.islice(markdown.render(report).split("`"), 0, None, 2))
    assert not any(each in outside_code for each in ("<b>", "<u>", "<i>", "@x"))


def test_the_command_works_outside_a_repository(tmp_path):
    for name, level in (("old", 100), ("new", 130)):
        (tmp_path / name).write_text(csv_text({"a": noisy(level)}, "points"))

    def run(*options):
        return subprocess.run(
            [*PERFGATE, "compare", "old", "new", *options], cwd=tmp_path, capture_output=True, text=True
        )

    done = run("--json", "--markdown", "verdict.md")
    found = json.loads(done.stdout)["benchmarks"][0]["metrics"]["value"]
    assert (done.returncode, found["outcome"]) == (1, "regressed")
    assert found["low"] < found["change"] == found["head"] / found["base"] - 1 < found["high"]
    assert "1 benchmark regressed" in (tmp_path / "verdict.md").read_text()
    assert "improved" in run("--higher-is-better").stdout
    (tmp_path / "perfgate.toml").write_text('threshold = "50%"')
    assert [run().returncode, run("--threshold", "10%").returncode] == [0, 1]
    assert 'Write "10%"' in run("--threshold", "10").stderr
