"""The statistical promise, by seeded simulation. benchmarks/promise.py runs it at full size."""

import math
import random
import statistics

import pytest
from scipy import stats
from testbed.simulation import BUDGET, NOISES, POLICY, Machine, one_run_in_ten, simulate, steady

from perfgate.metrics.judging import MetricRule, judge
from perfgate.model.results import Series
from perfgate.stats.estimates import Estimate, trimmed_mean
from perfgate.stats.sequential import PAIRS_TO_CLEAR_TAIL, PairedCriteria, compare

CRITERIA = PairedCriteria(threshold=0.05, alpha=0.01)
each_noise = pytest.mark.parametrize("noise", NOISES)
each_harness = pytest.mark.parametrize("runs", [1, 15], ids=["command", "in-process"])


def checks(count, generator, noise, slowdowns, **options):
    """By default with a short budget, which keeps these tests quick."""
    options.setdefault("budget", 12 * len(slowdowns))
    return [each for _ in range(count) for each in simulate(generator, noise, slowdowns, **options)]


@each_noise
@each_harness
def test_half_the_threshold_fails_at_most_one_check_in_a_hundred(noise, runs):
    generator = random.Random(1)
    found = checks(100, generator, noise, [steady(1.025)], runs_per_process=runs)
    assert sum(each.outcome == "regressed" for each in found) <= 1


@each_noise
def test_many_benchmarks_share_the_false_alarms(noise):
    generator = random.Random(3)
    found = checks(20, generator, noise, [steady(1.025)] * 10)
    assert not [each for each in found if each.outcome == "regressed"]


@each_noise
@each_harness
def test_twice_the_threshold_is_caught_or_the_budget_is_blamed(noise, runs):
    generator = random.Random(3)
    found = checks(5, generator, noise, [steady(1.1)] * 20, runs_per_process=runs)
    undecided = [each for each in found if each.outcome == "inconclusive"]
    assert all("budget ran out" in each.note for each in undecided)
    assert sum(each.outcome == "regressed" for each in found) + len(undecided) >= 95
    # Modes that are 30% apart need hundreds of processes to show 10%.
    assert len(undecided) <= 10 or noise == "bimodal processes"


@each_harness
def test_a_slowdown_in_one_run_in_ten_is_caught(runs):
    generator = random.Random(4)
    found = checks(200, generator, "normal", [one_run_in_ten(0.1)], runs_per_process=runs, budget=BUDGET)
    caught = [each for each in found if each.outcome == "regressed"]
    assert len(caught) >= 190
    assert sum("slow tail" in (each.note or "") for each in caught) > 150


def test_two_workers_nearly_halve_the_time_of_a_check():
    class OneCore(Machine):
        def choose(self, generator):
            return [0]

    one, two = OneCore(), Machine()
    for machine in (one, two):
        found = simulate(random.Random(1), "normal", [steady(1)] * 20, machine=machine)
        assert {each.outcome for each in found} == {"unchanged"}
    assert (one.parallel_rounds, two.parallel_rounds > 0) == (0, True)
    assert 0.45 < two.now / one.now < 0.65


def test_a_spent_budget_stops_the_check_and_passes_nothing():
    machine = Machine()
    found = simulate(random.Random(1), "normal", [steady(1.3)] * 20, budget=5, machine=machine)
    assert 5 < machine.now < 6
    assert {each.outcome for each in found} == {"regressed", "inconclusive"}
    assert all("budget ran out" in each.note for each in found if each.outcome == "inconclusive")


@each_harness
@pytest.mark.parametrize(("benchmarks", "factor", "budget"), [(2000, 10, 20), (200, 1.2, 150)])
def test_a_short_budget_goes_to_the_suspect(runs, benchmarks, factor, budget):
    slowdowns = [*[steady(1)] * (benchmarks - 1), steady(factor)]
    found = simulate(random.Random(1), "normal", slowdowns, runs_per_process=runs, budget=budget)
    assert [each.outcome for each in found].count("regressed") == 1
    assert found[-1].outcome == "regressed"


@each_noise
def test_the_screen_lets_few_slowdowns_through(noise):
    found = checks(5, random.Random(7), noise, [steady(1.1)] * 20, screened=True)
    assert sum(each.outcome == "unchanged" and not each.note for each in found) <= 5


@each_harness
def test_the_screen_clears_most_with_a_few_pairs_and_hands_the_rest_on(runs):
    found = checks(5, random.Random(8), "normal", [steady(1)] * 20, runs_per_process=runs, screened=True)
    assert {each.outcome for each in found} == {"unchanged"}
    assert sum(each.processes <= (12 if runs == 1 else 4) for each in found) >= 75
    assert any(each.processes > (12 if runs == 1 else 4) for each in found)


def test_the_same_work_needs_no_test_of_the_tail_even_where_the_short_look_was_unclear():
    found = checks(10, random.Random(8), "normal", [steady(1.02)] * 20, runs_per_process=1, screened=True)
    handed_on = [each for each in found if each.processes > 12]
    assert {(each.outcome, each.note) for each in handed_on} == {("unchanged", None)}
    assert statistics.median(each.pairs for each in handed_on) < PAIRS_TO_CLEAR_TAIL


@pytest.mark.parametrize("factor", [0.5, 1, 1.1, 10])
@pytest.mark.parametrize(
    ("ratios", "is_noisy"),
    [((1, 1.01, 0.99), False), ((1, 1.4, 1), True), ((1, 1.4, 1, 0.7, 1, 1.01), False)],
)
def test_whether_a_process_makes_more_pairs_does_not_depend_on_the_change(factor, ratios, is_noisy):
    pairs = [({"time": 1.0}, {"time": factor * ratio}) for ratio in ratios]
    assert MetricRule(POLICY).is_noisy({"time": Series("s")}, pairs) == is_noisy


def test_only_noisy_processes_make_more_pairs():
    pairs = {}
    for noise in ("bimodal processes", "bimodal runs"):
        [found] = simulate(random.Random(3), noise, [steady(3)])
        pairs[noise] = found.pairs / found.processes
    assert pairs["bimodal processes"] < pairs["bimodal runs"] <= 15


def test_the_screen_does_not_hide_an_improvement():
    [found] = simulate(random.Random(9), "normal", [steady(0.8)], screened=True)
    assert found.outcome == "improved"


def test_a_heavy_import_is_repeated_only_for_a_suspect():
    loads = {}
    for factor in (0.97, 1.3):
        machine = Machine(load_seconds=30)
        machine.choose = lambda generator: [0]
        [found] = simulate(random.Random(1), "drifting", [steady(factor)], machine=machine)
        loads[found.outcome] = round(machine.now / 30), found.processes
    assert loads["unchanged"] == (2, 6)
    assert loads["regressed"][0] == loads["regressed"][1]


def test_a_heavy_import_is_not_repeated_for_the_tail_alone():
    machine = Machine(load_seconds=30)
    machine.choose = lambda generator: [0]
    [found] = simulate(random.Random(1), "drifting", [steady(0.97)], runs_per_process=1, machine=machine)
    assert (found.outcome, found.processes) == ("unchanged", PAIRS_TO_CLEAR_TAIL)
    assert round(machine.now / 30) <= 4


def test_one_slow_process_is_not_a_slow_tail():
    groups = [[(1.0, 1.0)] * 12 for _ in range(19)] + [[(1.0, 3.0)] * 12]
    assert compare(groups, CRITERIA).comparison.outcome != "regressed"


def test_many_runs_in_few_processes_decide_nothing():
    found = compare([[(1.0, 2.0)] * 1000] * 3, CRITERIA).comparison
    assert found.outcome == "inconclusive"
    assert "3 of the 6 processes" in found.note


def test_too_few_pairs_for_the_tail_are_admitted():
    found = compare([[(1.0, 1.0)]] * 8, CRITERIA)
    assert not found.settled
    assert "budget ran out" in found.comparison.note


@pytest.mark.parametrize(
    ("base", "head", "outcome"),
    [
        (0, 0, "unchanged"),
        (0, 3, "regressed"),
        (3, 0, "improved"),
        (-10, -5, "regressed"),
        (7, 7, "unchanged"),
    ],
)
def test_zero_and_negative_values(base, head, outcome):
    found = compare([[(base, head)]] * 8, CRITERIA._replace(has_tail=False)).comparison
    assert found.outcome == outcome
    assert math.isfinite(found.change)


def test_higher_can_be_better():
    found = compare([[(100, 50)]] * 8, CRITERIA._replace(higher_is_better=True, has_tail=False)).comparison
    assert (found.outcome, found.change) == ("regressed", pytest.approx(-0.5))


def test_the_trimmed_mean_agrees_with_scipy():
    generator = random.Random(5)
    values = [generator.expovariate(1) for _ in range(23)]
    estimate = trimmed_mean(values)
    interval = stats.ttest_ind(values, [0.0] * 23, trim=0.2, equal_var=False).confidence_interval(0.9)
    assert estimate.centre == pytest.approx(stats.trim_mean(values, 0.2))
    assert estimate.bounds(0.05) == pytest.approx(tuple(interval))


def test_small_absolute_changes_of_memory_and_idle_cpu_are_no_regression():
    series = {
        "time": Series("s", [[(0.1, 0.1)] * 4] * 8),
        "cpu": Series("s", [[(1e-4, 2e-4)] * 4] * 8),
        "memory": Series("B", [[(2e6, 2.4e6)]] * 8),
    }
    assert {each.comparison.outcome for each in judge(series, POLICY, 0.01).values()} == {"unchanged"}


@pytest.mark.parametrize("freedom", [1, 2, 3, 9, 40, 399])
def test_bounds_agree_with_scipy(freedom):
    for risk in (0.025, 1e-3, 1e-6, 1e-11):
        assert Estimate(0, 1, freedom).bounds(risk)[1] == pytest.approx(stats.t.isf(risk, freedom), rel=1e-6)


def processes(*changes):
    return [[(1.0, 1 + change)] for change in changes]


def test_six_processes_under_twice_the_threshold_show_no_change_by_their_range():
    criteria = CRITERIA._replace(has_tail=False)
    found = compare(processes(-0.09, -0.06, 0, 0, 0.06, 0.09), criteria)
    assert found.settled
    assert (found.comparison.low, found.comparison.high) == pytest.approx((-0.09, 0.09))
    assert not compare(processes(-0.09, -0.06, 0, 0, 0.06, 0.11), criteria).settled


def test_an_earlier_look_holds_only_while_the_change_stays_small():
    calm = [0.0] * 6
    assert compare(processes(*calm, 0.2, -0.2, 0.2, -0.2), CRITERIA).comparison.outcome == "unchanged"
    assert compare(processes(*calm, *[0.2] * 4), CRITERIA).comparison.outcome == "inconclusive"


@pytest.mark.parametrize("spread", [0.05, 0.1, 0.3])
def test_wild_processes_let_few_slowdowns_pass(spread):
    generator, criteria = random.Random(6), CRITERIA._replace(has_tail=False)
    samples = ([[(1.0, 1.1 * generator.lognormvariate(0, spread))] for _ in range(26)] for _ in range(500))
    assert sum(compare(groups, criteria).comparison.outcome == "unchanged" for groups in samples) <= 20


def test_an_improvement_needs_less_proof_than_a_regression():
    changes, criteria = [0.06, 0.08, 0.1, 0.12, 0.14] * 2, PairedCriteria(0.05, 0.0003, has_tail=False)
    assert compare(processes(*changes), criteria).comparison.outcome == "inconclusive"
    assert compare(processes(*(-each for each in changes)), criteria).comparison.outcome == "improved"
