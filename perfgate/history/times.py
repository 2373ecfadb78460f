"""Times as people, programs and spreadsheets write them."""

import contextlib
import re
from collections.abc import Iterable
from datetime import UTC, datetime

_EARLIEST_DATE = 1e8
"""A smaller number is a build number or the like: it gives an order, but no date."""
_LONGEST = 100
_NO_TIME = "is not a time; write it as 2026-01-31T12:00:00Z, or in seconds since 1970"
_CLOCK = re.compile(
    r"[T\s,]*(?:at )?(?<![\d.])(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]\.?m\.?)?", re.IGNORECASE
)
_ZONE = re.compile(r"\s*(?:Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?(?: UTC)?$", re.IGNORECASE)
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.IGNORECASE)
_WORDED = [f"{order} {year}" for order in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%Y", "%y")]


def as_date(time: float | None) -> datetime | None:
    return datetime.fromtimestamp(time, UTC) if time is not None and _EARLIEST_DATE <= time < 1e11 else None


class Times:
    """Reads a column by the order of day and month that all of it shows. Without a zone, a time is UTC."""

    def __init__(self, cells: Iterable[str]) -> None:
        dates = [match for cell in set(cells) if (match := _NUMERIC.match(cell)) and len(match[1]) < 4]
        self._day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates)
        self._month_first = any(int(date[3]) > 12 for date in dates)
        self._read: dict[str, float] = {}

    def read(self, cell: str) -> float:
        """Seconds since 1970. Raises ValueError with the cell and the cause."""
        if cell not in self._read:
            try:
                self._read[cell] = self._parsed(cell)
            except ValueError as error:
                raise ValueError(f"'{cell[:_LONGEST]}' {error}") from None
        return self._read[cell]

    def _parsed(self, cell: str) -> float:
        if len(cell) > _LONGEST:
            raise ValueError(_NO_TIME)
        if re.fullmatch(r"\d{1,20}([.,]\d+)?", cell) and not re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", cell):
            number = float(cell.replace(",", "."))
            while number >= 1e11:  # Milliseconds, or finer.
                number /= 1000
            return number
        with contextlib.suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(cell)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        text, seconds = _WEEKDAY.sub("", " ".join(cell.split())), 0.0
        if clock := _CLOCK.search(text):
            hour, half = int(clock[1]), (clock[4] or "")[:1].lower()
            seconds = (hour % 12 + 12 * (half == "p") if half else hour) * 3600 + int(clock[2]) * 60
            seconds += float((clock[3] or "0").replace(",", "."))
            rest = text[clock.end() :]
            if zone := _ZONE.search(rest):
                offset = int(zone[2] or 0) * 3600 + int(zone[3] or 0) * 60
                seconds, rest = seconds + (offset if zone[1] == "-" else -offset), rest[: zone.start()]
            text = f"{text[: clock.start()]} {rest}".strip()
        return self._day(text).replace(tzinfo=UTC).timestamp() + seconds

    def _day(self, text: str) -> datetime:
        layouts = _WORDED
        if date := _NUMERIC.fullmatch(text):
            year = "%Y" if len(date[4]) == 4 else "%y"
            if len(date[1]) < 4 and self._day_first == self._month_first:
                raise ValueError("could have the day or the month first; write it as 2026-01-31")
            order = "%d %m" if self._day_first else "%m %d"
            layouts = ["%Y %m %d" if len(date[1]) == 4 else f"{order} {year}"]
        words = " ".join(re.sub(r"(?<=\d)(st|nd|rd|th)\b|[-/.,]", " ", text).split())
        for layout in layouts:
            with contextlib.suppress(ValueError):
                return datetime.strptime(words, layout)
        raise ValueError(_NO_TIME)
