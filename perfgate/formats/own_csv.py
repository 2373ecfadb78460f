"""perfgate's own CSV: `benchmark`, `value`, and optionally `unit`, `metric`, `run`, `commit` and `time`."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from perfgate.formats.collector import Collector
from perfgate.formats.source import Source
from perfgate.formats.table import LONGEST_NUMBER, MOST_LINES_ABOVE, Line, Numbers, as_text, find_table
from perfgate.formats.units import METRICS, Unit, understand

COLUMNS = ("benchmark", "value", "unit", "metric", "run", "commit", "time")
_TOO_MANY_CELLS = "the row has too many cells. Put names and numbers that hold commas in quotes."
_NUMERIC = re.compile(r"[-+.,\d][-+.,\deE]*")
_VALUE_AND_UNIT = re.compile(r"(.*[\d.])\s*([^\W\d_][^\d]*)")


class Row(NamedTuple):
    """`value` is in the base unit `unit`. A cell that the file lacks is "", but `metric` is never empty."""

    benchmark: str
    value: float
    unit: str
    metric: str
    run: str
    commit: str
    time: str
    higher_is_better: bool
    line: int


def recognises(text: str) -> bool:
    lines = text.split("\n", MOST_LINES_ABOVE)[:MOST_LINES_ABOVE]
    candidates = (line for line in lines if "value" in line.lower())
    return any(is_header([cell.strip(' "\xa0') for cell in re.split("[,;\t|]", line)]) for line in candidates)


def rows(source: Source) -> Iterator[Row]:
    table = find_table(source, is_header)
    if table is None:
        raise source.error("no line names the columns 'benchmark' and 'value'. Add such a header.")
    header = [cell.lower() for cell in table.header]
    table.refuse_twins(title for title in header if title in COLUMNS)
    places = [header.index(column) if column in header else -1 for column in COLUMNS]
    names = {cells[places[0]] for _, cells in table.lines if len(cells) == len(header)}
    lines = partial(_without_logs, source, table.lines, names, len(header), places)
    if not any(lines()):
        raise source.error("there is a header, but no results. Check that the benchmarks ran.")
    numbers = Numbers(cells[places[1]] for _, cells in lines())
    total = _line_of_total(lines(), places, numbers) if any(map(_is_total, names)) else None
    for number, cells in lines():
        if number == total:
            break
        if any(cells[len(header) :]):
            raise source.error(_TOO_MANY_CELLS, number)
        yield _row(source, number, [cells[at] if 0 <= at < len(cells) else "" for at in places], numbers)


def _is_total(name: str) -> bool:
    return name.lower().rstrip(":") in ("total", "sum", "grand total")


def _line_of_total(lines: Iterable[Line], places: list[int], numbers: Numbers) -> int | None:
    """That of the last row, if it is a spreadsheet's sum of the others, and no benchmark of that name."""
    values, last, name = [], None, ""
    try:
        for number, cells in lines:
            last, name = number, cells[places[0]]
            values.append(numbers.read(cells[places[1]], is_count=False))
    except ValueError:
        return None
    is_sum = len(values) > 2 and _is_total(name) and math.isclose(sum(values[:-1]), values[-1], rel_tol=1e-6)
    return last if is_sum else None


def _without_logs(
    source: Source, lines: Iterable[Line], names: set[str], width: int, places: list[int]
) -> Iterator[Line]:
    """A line is a log's if it has neither the header's shape, nor a value, nor a benchmark's name."""
    name_at, value_at = places[:2]
    unended = None if source.text.endswith("\n") else source.text.count("\n") + 1
    for number, cells in lines:
        if len(cells) == width:
            yield number, cells
            continue
        name, value = (cells[at] if at < len(cells) else "" for at in (name_at, value_at))
        if name not in names and not _NUMERIC.fullmatch(value):
            if number == unended and any(each.startswith(cells[0]) for each in names):
                raise source.cut_off(number)
        elif len(cells) <= max(name_at, value_at) or (number == unended and len(cells) <= max(places[:4])):
            raise source.cut_off(number)
        else:
            yield number, cells


def is_header(cells: list[str]) -> bool:
    return {"benchmark", "value"} <= {cell.lower() for cell in cells}


def tidy(name: str) -> str:
    """One spelling for names that look the same."""
    return name if name.isascii() else unicodedata.normalize("NFC", name).replace("\xa0", " ")


def split_unit(value: str, unit: str) -> tuple[str, str]:
    """Where the unit's cell is empty, the value's may hold it, as in `12 ms`."""
    may_hold_it = not unit and value[-1:].isalpha() and len(value) <= LONGEST_NUMBER
    return (both[1], both[2]) if may_hold_it and (both := _VALUE_AND_UNIT.fullmatch(value)) else (value, unit)


def meaning(unit: str, metric: str) -> Unit:
    return understand(unit, metric.lower() if metric.lower() in METRICS else metric)


def _row(source: Source, number: int, cells: list[str], numbers: Numbers) -> Row:
    name, written, unit, metric, run, commit, time = map(as_text, cells)
    if unit.isdecimal() and unit != "1":
        raise source.error(_TOO_MANY_CELLS, number)
    written, unit = split_unit(written, unit)
    if not name:
        raise source.error("the benchmark has no name. Fill in the cell.", number)
    if not written:
        raise source.error(f"'{name}' has no value. Fill it in, or remove the row.", number)
    try:
        value = numbers.read(written, is_count=False)
    except ValueError as error:
        raise source.error(
            f"the value '{written[:LONGEST_NUMBER]}' {error}. Correct it there.", number
        ) from None
    known = meaning(unit, metric)
    if known.metric == "time" and known.base != "s":
        raise source.error(
            f"'{unit}' is no unit of time. Use ns, us, ms, s, min or h, or another metric.", number
        )
    return Row(
        tidy(name),
        known.convert(value),
        known.base,
        known.metric or "value",
        run,
        commit,
        time,
        known.higher_is_better,
        number,
    )


def read(into: Collector) -> None:
    commits = set()
    for row in rows(into.source):
        into.process, into.line = (row.commit, row.run), row.line
        sample = into.add(row.benchmark, [row.value], row.unit, row.metric)
        sample.higher_is_better = row.higher_is_better
        commits.add(row.commit)
    if len(commits) > 1:
        into.results.warnings.append(
            f"{into.source.origin} holds {len(commits):,} commits, which are read as runs of one version."
        )
    else:
        into.results.commit = commits.pop() or None
