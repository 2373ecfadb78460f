"""Change points in a series of values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from testbed.histories import levels

from perfgate.history import steps
from perfgate.history.change_points import SHORTEST, find_steps


def wandering(generator, size, memory):
    values = generator.normal(size=size)
    for index in range(1, size):
        values[index] += memory * values[index - 1]
    return values


NOISES = {
    "plain": lambda g, size: g.normal(0, 1, size),
    "outliers": lambda g, size: g.normal(0, 1, size) + 200 * (g.random(size) < 0.05),
    "two modes": lambda g, size: g.normal(0, 0.3, size) + 10 * (g.random(size) < 0.4),
    "coarse clock": lambda g, size: np.round(g.normal(0, 0.7, size)),
    "slow": lambda g, size: wandering(g, size, 0.5),
}


@pytest.mark.parametrize("noise", NOISES)
def test_noise_alone_is_next_to_never_a_change(noise):
    generator = np.random.default_rng(7)
    assert sum(bool(find_steps(100 + NOISES[noise](generator, 200))) for _ in range(100)) <= 2


@pytest.mark.parametrize("noise", NOISES)
def test_steps_of_three_interquartile_ranges_are_found_in_any_noise(noise):
    generator, right = np.random.default_rng(8), 0
    for _ in range(40):
        values = 100 + NOISES[noise](generator, 200)
        values[70:130] += 3 * max(np.ptp(np.percentile(values, [25, 75])), 1)
        cuts = find_steps(values)
        right += len(cuts) == 2 and abs(cuts[0] - 70) <= 2 and abs(cuts[1] - 130) <= 2
    assert right >= 37


def test_a_step_smaller_than_the_gap_between_two_modes_is_found():
    values = 100 + NOISES["two modes"](np.random.default_rng(9), 240)
    values[120:] += 2
    assert find_steps(values) == [120]


def test_large_steps_survive_levels_that_wander():
    values = 1000 + wandering(np.random.default_rng(10), 120, 0.8)
    for cut, size in ((25, 40), (45, 15), (70, -70), (100, 20)):
        values[cut:] += size
    assert {25, 45, 70, 100} <= set(find_steps(values))


@pytest.mark.parametrize(
    ("values", "cuts"),
    [
        ([], []),
        ([1, 1, 9, 9, 9], []),
        ([5] * 50, []),
        ([0] * 10 + [3] * 10, [10]),
        ([-5] * 10 + [-6] * 10, [10]),
        ([10**9] * 20 + [10**9 + 1] * 20, [20]),
        (levels((1, 3), (1.5, 3)), [3]),
        (levels((1, 100), (1.3, 3)), [100]),
        (levels((1, 100), (1.3, 2)), []),
        (levels((1, 50), (2, 3), (1, 50)), []),
        (levels((1, 50), (2, 6), (1, 50)), [50, 56]),
        (levels((1, 12), (1.2, 12), (1.4, 12), (1.6, 12)), [12, 24, 36]),
    ],
)
def test_plain_cases(values, cuts):
    assert find_steps(values) == cuts


def test_the_interval_of_a_size_holds_the_truth_about_95_times_in_100():
    generator = np.random.default_rng(11)
    sizes = [
        steps.size(100 + NOISES["outliers"](generator, 30), 1.1 * (100 + NOISES["outliers"](generator, 20)))
        for _ in range(300)
    ]
    assert 275 <= sum(each.low <= 0.1 <= each.high for each in sizes) < 297
    assert np.median([each.change for each in sizes]) == pytest.approx(0.1, abs=0.002)


def test_a_faint_step_gets_a_wider_range_than_a_clear_one():
    assert steps.credible_range(np.array(levels((1, 60), (1.2, 60))), 60) == (60, 60)
    first, last = steps.credible_range(np.array(levels((1, 60), (1.008, 60))), 60)
    assert first <= 60 <= last
    assert last - first >= 3


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(some.lists(some.tuples(some.floats(-1e99, 1e99), some.integers(1, 9)), max_size=12))
@pytest.mark.filterwarnings("error")
def test_any_values_give_levels_of_the_least_length_and_finite_sizes(runs):
    values = np.array([value for value, length in runs for _ in range(length)])
    bounds = [0, *find_steps(values), len(values)]
    for start, cut, end in zip(bounds, bounds[1:], bounds[2:], strict=False):
        assert min(cut - start, end - cut) >= SHORTEST
        assert np.isfinite(steps.size(values[start:cut], values[cut:end])).all()
