"""Durations and thresholds share their units."""

import pytest

from perfgate.common.quantities import BadQuantity, seconds, threshold

SECONDS = {
    "7ps": 7e-12,
    "20 ns": 2e-8,
    "500us": 5e-4,
    "500 \u00b5s": 5e-4,
    "500\u03bcs": 5e-4,
    "5 msec": 0.005,
    "5MS": 0.005,
    "30 seconds": 30,
    "10m": 600,
    "1.5 mins": 90,
    "2 Hours": 7200,
}


@pytest.mark.parametrize("text", SECONDS)
def test_a_time_is_both_a_duration_and_a_threshold(text):
    _, amount = threshold(text)
    assert seconds(text) == amount.size == pytest.approx(SECONDS[text], rel=1e-9, abs=0)


def test_a_duration_needs_no_unit_and_its_m_is_always_minutes():
    assert [seconds(each) for each in (30, "30", "10M")] == [30, 30, 600]


@pytest.mark.parametrize("text", ["5 MB", "5 J", "5%", "5 weeks", "0us"])
def test_other_amounts_are_no_durations(text):
    with pytest.raises(BadQuantity, match="must be a duration"):
        seconds(text)
