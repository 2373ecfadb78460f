"""Times as people write them, and those that do not exist."""

import re
from datetime import UTC, datetime

import pytest

from perfgate.history.times import Times

SPELLINGS = [
    "2024-01-31T14:30:00Z",
    "2024-01-31 15:30:00 +0100",
    "2024-W05-3T14:30",
    "20240131T1430",
    "1706711400",
    "1706711400000",
    "2024/1/31 14:30",
    "31.01.2024 14:30",
    "31. 1. 2024. 14:30",
    "14:30 31/01/2024",
    "1/31/24 2:30 PM",
    "1/31/24 2:30\u202fp.m.",
    "1/31/24 14:30 PM",
    "31-Jan-2024 14:30",
    "Wed, 31 Jan 2024 14:30:00 GMT",
    "Weds. Jan 31st 2024 14:30 utc",
    "Wed Jan 31 09:30:00 2024 -0500",
    "Wed Jan 31 2024 15:30:00 GMT+0100",
    "January 31, 2024 at 2:30 pm",
    "2024-01-31 14:30:00 UTC",
    "2024-01-31 14:30:00 +0000 UTC",
]
IMPOSSIBLE = [
    "2026-01-31 25:61",
    "2026-01-31 24:01",
    "2026-01-31 12:60",
    "2026-01-31 12:00:61",
    "2026-01-31 14:30 AM",
    "2026-01-31 25:00 PM",
    "2026-01-31T12:00+25:00",
    "2026-01-31T12:00+01:75",
    "31 Jan 2026 12:00 GMT+0175",
    "2026-02-29",
    "2026-13-01",
    "2025-W53-1",
    "20260145",
    "31/04/2026",
    "13/13/2026",
    "00/01/2026",
    "32/01/26",
    "32 Jan 26",
    "Jan 32 26",
]
UNCLEAR = ["Jan 2026", "Jan 31", "2026-01", "14:30", "1 2 2026", "2026-01-31 12:00 CST"]


def read(*column):
    times = Times(column)
    return [datetime.fromtimestamp(times.read(cell), UTC).strftime("%Y-%m-%d %H:%M") for cell in column]


@pytest.mark.parametrize("cell", SPELLINGS)
def test_times_as_people_write_them(cell):
    assert read(cell) == ["2024-01-31 14:30"]


@pytest.mark.parametrize("cell", IMPOSSIBLE + UNCLEAR)
def test_an_impossible_or_unclear_time_is_named_and_spoils_no_other(cell):
    with pytest.raises(ValueError, match=re.escape(f"'{cell}' is not a time")):
        read("20260131", "01/31/2026", cell)


def test_the_column_tells_whether_the_day_comes_first():
    assert read("01/02/2024", "13/02/2024", "2024/03/04")[::2] == ["2024-02-01 00:00", "2024-03-04 00:00"]
    assert read("01/02/2024", "02/13/2024")[0] == "2024-01-02 00:00"
    assert read("01.02.2024") == ["2024-02-01 00:00"]


@pytest.mark.parametrize("column", [["01/02/2024"], ["Thu 01/02/24 14:30"], ["13/02/2024", "02/13/2024"]])
def test_a_column_that_does_not_tell_is_refused(column):
    with pytest.raises(ValueError, match="could have the day or the month first"):
        read(*column)


def test_the_end_of_a_day_and_the_years_of_two_digits():
    assert read("2026-01-31 24:00", "1/31/70", "1/31/68") == [
        "2026-02-01 00:00",
        "1970-01-31 00:00",
        "2068-01-31 00:00",
    ]


def test_build_numbers_stay_numbers():
    assert Times(["20260145"]).read("20260145") == 20260145
