"""Times as people, programs and spreadsheets write them.

dateutil reads the words. It would also guess at what is missing or impossible, which is refused here.
"""

import calendar
import contextlib
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from dateutil import parser

_EARLIEST_DATE = 1e8
"""A smaller number is a build number or the like: it gives an order, but no date."""
_LONGEST = 100
_NUMBER = re.compile(r"\d{1,20}([.,]\d+)?")
_COMPACT_DATE = re.compile(r"(19|20)\d\d[01]\d[0-3]\d")
_NUMERIC_DATE = re.compile(r"(?<![\d:.])(\d{1,4})([-/.]) ?(\d{1,2})\2 ?\d")
_MONTH_NAME = re.compile("|".join(names[0] for names in parser.parserinfo.MONTHS), re.IGNORECASE)
_IMPOSSIBLE_DAY = re.compile(r"\D*(\d+:[\d:.,]+\D+)?(3[2-9]|[4-9]\d|\d{3})(?![\d:])")
"""dateutil would take the 32 of 32/01/24 for the year."""
_IMPOSSIBLE_OFFSET = re.compile(r"(:\d\d([.,]\d+)?|T\d+|\s|UTC|GMT)[-+]\d\d:?[6-9]\d", re.IGNORECASE)
_END_OF_DAY = re.compile(r"(?<![\d:+-])24(?=:00(:00)?(?![\d:]))")
"""ISO 8601 allows 24:00."""
_RESPELLINGS = {
    r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*": "",  # Tues
    r"(?<=\d) ?([AP])\.?M\.?": r" \1M ",  # 2:30 p.m.
    r"((?<![\d:])(1[3-9]|2[0-3]):[\d:.,]+) PM": r"\1",  # 14:30 PM
    r"(UTC|GMT)(?=[-+]\d)": "",  # GMT+0100, whose sign it would reverse
    r"([-+]\d\d(:?\d\d)?) UTC$": r"\1",  # +0000 UTC
    r"(?<= \d{4})(?=Z$|[-+]\d\d(:?\d\d)?$)": " ",  # Jan 31 14:30 2026+01:00
}
"""For what dateutil refuses or misreads."""


def as_date(time: float | None) -> datetime | None:
    return datetime.fromtimestamp(time, UTC) if time is not None and _EARLIEST_DATE <= time < 1e11 else None


class _WholeDates(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """As POSIX does, so that today's date has no say."""
        if century_specified or year >= 100:
            return year
        return year + (1900 if year >= 69 else 2000)

    def validate(self, res: Any) -> bool:
        """Other names of zones, such as CST, have several meanings."""
        is_whole = None not in (res.year, res.month, res.day)
        return is_whole and res.tzname in (None, *self.UTCZONE) and super().validate(res)


_PARSER = parser.parser(_WholeDates())


class Times:
    """Reads a column by the order of day and month that all of it shows. Without a zone, a time is UTC."""

    def __init__(self, cells: Iterable[str]) -> None:
        distinct = {cell for cell in cells if len(cell) <= _LONGEST}
        dates = [
            (int(d[1]), d[2], int(d[3])) for d in map(_NUMERIC_DATE.search, distinct) if d and len(d[1]) < 4
        ]
        self._day_first = any(
            _exists(first, second) and (first > 12 or mark == ".") for first, mark, second in dates
        )
        self._month_first = any(_exists(second, first) and second > 12 for first, _, second in dates)
        self._has_compact_dates = any(map(_COMPACT_DATE.fullmatch, distinct))
        self._read: dict[str, float] = {}

    def read(self, cell: str) -> float:
        """Seconds since 1970. Raises ValueError with the cell and the cause."""
        if cell not in self._read:
            try:
                seconds = self._seconds(cell)
            except (ValueError, ArithmeticError):
                raise ValueError(
                    f"'{cell[:_LONGEST]}' is not a time; "
                    "write it as 2026-01-31T12:00:00Z, or in seconds since 1970"
                ) from None
            if _ends_in_year(cell) and self._day_first == self._month_first:
                raise ValueError(f"'{cell}' could have the day or the month first; write it as 2026-01-31")
            self._read[cell] = seconds
        return self._read[cell]

    def _seconds(self, cell: str) -> float:
        if len(cell) > _LONGEST or _IMPOSSIBLE_OFFSET.search(cell):
            raise ValueError(cell)
        is_compact_date = self._has_compact_dates and re.fullmatch(r"(19|20)\d{6}", cell)
        if _NUMBER.fullmatch(cell) and not is_compact_date:
            number = float(cell.replace(",", "."))
            while number >= 1e11:  # Milliseconds, or finer.
                number /= 1000
            return number
        text, days = _END_OF_DAY.subn("00", cell)
        moment = self._moment(text) + timedelta(days)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

    def _moment(self, text: str) -> datetime:
        # What programs write: this is hundreds of times quicker than dateutil, and knows ISO's week dates.
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(text)
        if _IMPOSSIBLE_DAY.match(text) or not (_NUMERIC_DATE.search(text) or _MONTH_NAME.search(text)):
            raise ValueError(text)
        words = " ".join(text.upper().split())
        for pattern, replacement in _RESPELLINGS.items():
            words = re.sub(pattern, replacement, words)
        return _PARSER.parse(
            words,
            dayfirst=self._day_first and _ends_in_year(text),
            tzinfos=lambda _, offset: offset or 0,
        )


def _exists(day: int, month: int) -> bool:
    """In a leap year. A date that does not exist says nothing of its column's order."""
    return 1 <= month <= 12 and 1 <= day <= calendar.monthrange(2000, month)[1]


def _ends_in_year(cell: str) -> bool:
    """Whether it is a date in numbers that begins with the day or the month."""
    date = _NUMERIC_DATE.search(cell)
    return date is not None and len(date[1]) < 4
