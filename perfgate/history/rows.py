"""A history as CSV: perfgate's own columns, and those that only a history needs."""

import statistics
import sys
from collections.abc import Iterable, Iterator

from perfgate.formats import own_csv
from perfgate.formats.source import Source
from perfgate.formats.table import (
    LONGEST_NUMBER,
    MANGLED_HASH,
    NO_VALUE,
    Numbers,
    as_text,
    find_table,
    write_table,
)
from perfgate.history.times import Times, as_date
from perfgate.model.history import PAIRED, UNNAMED, Observation, Track
from perfgate.model.samples import LARGEST

_COLUMNS = (*own_csv.COLUMNS, "machine", "environment", "version", "better", "failure")
_SYNONYMS = {"date": "time", "timestamp": "time", "sha": "commit", "revision": "commit"}
Cells = dict[str, str]


def read(source: Source) -> list[Observation]:
    """Rows of one series and commit are the samples of one observation. A row with no number is a gap."""
    spelled_times, has_commits = set(), False
    for _, row in _rows(source):
        spelled_times.add(row["time"])
        has_commits |= bool(row["commit"])
    numbers, times = Numbers(row["value"] for _, row in _rows(source)), Times(spelled_times)
    needed = ["commit"] if has_commits else ["time"] if any(spelled_times) else []
    found, runs = [], []
    for line, row in _rows(source):
        runs.append(row["run"])
        if lacking := [column for column in ("benchmark", *needed) if not row[column]]:
            raise source.error(f"the {lacking[0]} is missing. Fill it in on every row.", line)
        if MANGLED_HASH.fullmatch(row["commit"]):
            raise source.error(
                f"a spreadsheet turned a commit into the number {row['commit']}. Save the column as text.",
                line,
            )
        try:
            found.append(_observation(row, numbers, times))
        except ValueError as error:
            raise source.error(f"{error}.", line) from None
    if not needed:
        _count_runs(found, runs)
    # Listed newest first, rows of one time are too.
    is_backwards = (found[0].time or 0) > (found[-1].time or found[0].time or 0)
    return _merged(reversed(found) if is_backwards else found)


def _rows(source: Source) -> Iterator[tuple[int, Cells]]:
    table = find_table(source, own_csv.is_header)
    if table is None or not table.lines:
        raise source.error("there are no rows under a header with 'benchmark' and 'value'. Add them.")
    titles = [title.lower() for title in table.header]
    titles = [each if _SYNONYMS.get(each) in titles else _SYNONYMS.get(each, each) for each in titles]
    table.refuse_twins(title for title in titles if title in _COLUMNS)
    places = {column: titles.index(column) for column in _COLUMNS if column in titles}
    table.refuse_ragged(max(at for column, at in places.items() if column in own_csv.COLUMNS) + 1)
    empty = dict.fromkeys(_COLUMNS, "")
    for line, cells in table.lines:
        yield (
            line,
            empty
            | {column: sys.intern(as_text(cells[at])) for column, at in places.items() if at < len(cells)},
        )


def _observation(row: Cells, numbers: Numbers, times: Times) -> Observation:
    is_gap = bool(NO_VALUE.fullmatch(row["value"]))
    written, unit = ("", row["unit"]) if is_gap else own_csv.split_unit(row["value"], row["unit"])
    known = own_csv.meaning(unit, row["metric"])
    if row["better"].lower() not in ("", "higher", "lower"):
        raise ValueError(f"'{row['better']}' under 'better' is neither higher nor lower")
    try:
        value = None if is_gap else known.convert(numbers.read(written, is_count=False))
        if abs(value or 0) >= LARGEST:
            raise ValueError("is too large for a measurement")
    except ValueError as error:
        raise ValueError(f"'{written[:LONGEST_NUMBER]}' {error}") from None
    time = times.read(row["time"]) if row["time"] else None
    return Observation(
        benchmark=own_csv.tidy(row["benchmark"]),
        metric=known.metric or ("" if is_gap else "value"),
        unit=known.base,
        higher_is_better=row["better"].lower() == "higher" if row["better"] else known.higher_is_better,
        commit=row["commit"] or f"{UNNAMED}{time}",
        time=time,
        value=value,
        failure=(row["failure"] or "no value") if is_gap else "",
        machine=row["machine"],
        environment=row["environment"],
        version=row["version"],
    )


def _count_runs(observations: list[Observation], runs: list[str]) -> None:
    """With neither commits nor times, each row of a series is a point, or each of its runs."""
    has_runs = len(set(runs)) > 1
    last: dict[tuple[str, str], tuple[int, str | None]] = {}
    metrics = {each.benchmark: each.metric for each in observations if each.metric}
    for each, run in zip(observations, runs, strict=True):
        key = each.benchmark, each.metric or metrics.get(each.benchmark, "")
        number, before = last.get(key, (-1, None))
        if not has_runs or run != before:
            number += 1
        last[key] = number, run
        each.commit = f"{UNNAMED}{number}"


def _merged(rows: Iterable[Observation]) -> list[Observation]:
    groups: dict[object, list[Observation]] = {}
    for row in rows:
        key = row.benchmark, row.metric, row.unit, row.commit, row.machine, row.environment, row.version
        groups.setdefault((key, row.value is None), []).append(row)
    for first, *others in groups.values():
        if others and first.value is not None:
            first.samples = tuple(each.value or 0.0 for each in (first, *others))
            first.value = statistics.median(first.samples)
        first.time = min((each.time for each in (first, *others) if each.time is not None), default=None)
    return [group[0] for group in groups.values()]


def write(tracks: Iterable[Track]) -> bytes:
    """A row for each point. Its stretch is its version, so that breaks survive an import."""
    header = ["benchmark", "metric", "value", "unit", "low", "high", "commit", "time"]
    header += ["machine", "environment", "version", "better", "failure"]
    return write_table(
        header,
        (
            (
                *(track.benchmark, track.metric, point.value, point.unit, point.low, point.high),
                "" if point.commit.startswith(UNNAMED) else point.commit,
                date.isoformat() if (date := as_date(point.time)) else point.time,
                *((PAIRED, "") if point.paired else (point.machine, point.environment)),
                "" if point.value is None else point.stretch + 1,
                "higher" if track.higher_is_better else "lower",
                point.failure,
            )
            for track in tracks
            for point in track.points
        ),
    )
