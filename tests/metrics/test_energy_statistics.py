import random

import pytest
from testbed import real_rapl

from perfgate.metrics.energy.summary import cliffs_delta, histogram


@pytest.fixture(scope="module")
def runs():
    if not real_rapl.FOLDER.is_dir():
        pytest.skip("../shared is missing")
    return real_rapl.runs()


def outcomes(base, head, threshold="5%"):
    return {each.outcome for each in real_rapl.checks(base, head, threshold)}


def test_real_readings_tell_two_versions_apart(runs):
    assert outcomes(runs["13.0.1"], runs["10.0.3"]) == {"regressed"}
    logs = real_rapl.logs()
    assert outcomes(logs["a8245a5"], logs["3ea750d6"]) == {"improved"}


@pytest.mark.parametrize("threshold", ["5%", "1%"])
def test_real_readings_do_not_tell_a_version_from_itself(runs, threshold):
    found = [outcomes(joules[::2], joules[1::2], threshold) for joules in runs.values()]
    assert set().union(*found) == {"unchanged"}


def test_the_effect_size_counts_which_side_is_higher():
    generator = random.Random(1)
    base, head = ([generator.randrange(top) for _ in range(40)] for top in (8, 11))
    by_definition = sum((after > before) - (after < before) for before in base for after in head) / 1600
    assert cliffs_delta(base, head) == by_definition
    assert (cliffs_delta([1, 2], [3]), cliffs_delta([3], [1, 2]), cliffs_delta([2, 2], [2])) == (1, -1, 0)


def test_the_histogram_keeps_two_modes_apart_despite_an_outlier():
    found = histogram([1.0] * 30 + [2.0] * 29 + [500.0], [2.0] * 5)
    assert (found.low, found.high) == (1, 2)
    assert (found.base, found.head) == ([30, *[0] * 14, 30], [*[0] * 15, 5])
    assert sum(histogram([3.0], [3.0]).head) == 1
