"""Labelled changes and their features as CSV: perfgate's own, or any other."""

import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from perfgate.common.text import count, some
from perfgate.errors import suggest
from perfgate.formats.source import Source
from perfgate.formats.table import NO_VALUE, Line, Numbers, as_text, find_table, squeezed, write_table
from perfgate.history.times import Times
from perfgate.model.triage import FEATURE_GROUPS, PART, TEXT_FEATURES, Example, Features

MOST_COLUMNS = 1000
_REAL = ("real", "accepted", "truepositive", "tp", "true", "yes", "1", "10")
_NOISE = ("noise", "falsepositive", "fp", "false", "no", "0", "00")
_NUMERIC = re.compile(r"[-+\u2212]?[.,]*+\d[\d.,'\s]*+(e[-+]?\d+)?%?", re.IGNORECASE)
_TINY = re.compile(r"-?[\d.,]+e-\d{3}", re.IGNORECASE)
_USUAL_TITLES = {
    "label": ("label", "real", "changepoint", "status"),
    "group": ("event", "series", "file"),
    "time": ("time", "date", "timestamp"),
}
_OTHER_DETECTORS = ("performalist", "voting")
"""In MongoDB's published table these hold other detectors' answers, which are no features."""


class Columns(NamedTuple):
    """The titles that the user named."""

    label: str | None = None
    group: str | None = None
    time: str | None = None
    drop: Sequence[str] = ()


def write(rows: Iterable[tuple[str, float | None, str, Features]]) -> bytes:
    """Each row is an event, a time, a label and the features."""
    names = [name for group in FEATURE_GROUPS.values() for name in group]
    cells = ((*row[:3], *(row[3][name] for name in names)) for row in rows)
    return write_table(["event", "time", "label", *names], cells)


def read(path: Path, named: Columns) -> tuple[list[Example], list[str]]:
    """Every column is a feature, but for the label, the group, the time and those dropped."""
    source = Source.of(path)
    header, lines = _table(source, named)
    label, group, time = (_find(source, header, role, getattr(named, role)) for role in _USUAL_TITLES)
    assert label is not None
    dropped = {_find(source, header, "drop", title) for title in named.drop}
    leaking = [n for n, title in enumerate(header) if squeezed(title) in _OTHER_DETECTORS]
    labelled = [(line, cells) for line, cells in lines if cells[label]]
    warnings = []
    if unlabelled := len(lines) - len(labelled):
        warnings.append(f"{count(unlabelled, 'row')} had no label.")
    if leaking:
        warnings.append(f"Other detectors' answers were left out: {some(header[n] for n in leaking)}.")
    if group is None:
        warnings.append("No column groups the rows, so each stands alone. Name one with --group.")
    numbers = Numbers(cell for _, cells in labelled for cell in cells if _NUMERIC.fullmatch(cell))
    columns = {
        title: _column(source, title, [(line, cells[at]) for line, cells in labelled], numbers, warnings)
        for at, title in enumerate(header)
        if title and at not in {label, group, time, *dropped, *leaking}
    }
    if group is not None and group not in dropped:
        columns |= _parts(header[group], [cells[group] for _, cells in labelled])
    if not (columns and labelled):
        raise source.error("there is no labelled row with a feature. `perfgate triage features` writes some.")
    times, examples = Times(cells[time] for _, cells in labelled if time is not None), []
    for row, (line, cells) in enumerate(labelled):
        if squeezed(cells[label]) not in _REAL + _NOISE:
            raise source.error(f"the label '{cells[label]}' is neither real nor noise. Correct it.", line)
        try:
            when = times.read(cells[time]) if time is not None and cells[time] else None
        except ValueError as error:
            raise source.error(f"{error}.", line) from None
        features: Features = {title: values[row] for title, values in columns.items()}
        own = str(line) if group is None else cells[group]
        examples.append(
            Example(features=features, real=squeezed(cells[label]) in _REAL, group=own, time=when)
        )
    return examples, warnings


def _parts(title: str, names: list[str]) -> dict[str, list[float | str]]:
    """Series that are all named like project/variant/task have their configuration in the name."""
    split = [name.split("/", len(TEXT_FEATURES)) for name in names]
    depth = min(map(len, split), default=0)
    if depth < 2:
        return {}
    return {f"{title}{PART}{n + 1}": [each[n] for each in split] for n in range(depth)}


def _table(source: Source, named: Columns) -> tuple[list[str], list[Line]]:
    titles = {squeezed(named.label)} if named.label else set(_USUAL_TITLES["label"])
    table = find_table(source, lambda cells: len(cells) > 1 and not titles.isdisjoint(map(squeezed, cells)))
    if table is None:
        raise source.error(f"no column is named '{named.label or 'label'}'. Name it with --label.")
    titled = [at for at, title in enumerate(table.header) if title]
    if len(titled) > MOST_COLUMNS:
        raise source.error(f"there are more than {MOST_COLUMNS:,} columns. Remove some.")
    table.refuse_twins(table.header)
    table.refuse_ragged(max(titled, default=0) + 1)
    return table.header, list(table.lines)


def _find(source: Source, header: list[str], role: str, named: str | None) -> int | None:
    titles = list(map(squeezed, header))
    if named and squeezed(named) not in titles:
        raise source.error(f"there is no column '{named}' for --{role}. {suggest(named, header)}")
    wanted = [squeezed(named)] if named else _USUAL_TITLES[role]
    return next((titles.index(title) for title in wanted if title in titles), None)


def _column(
    source: Source, title: str, cells: list[tuple[int, str]], numbers: Numbers, warnings: list[str]
) -> list[float | str]:
    """Numbers, with the median for those that are missing, unless most cells are words."""
    filled = [(line, cell) for line, cell in cells if not NO_VALUE.fullmatch(cell)]
    if title in TEXT_FEATURES or 2 * sum(bool(_NUMERIC.fullmatch(cell)) for _, cell in filled) <= len(filled):
        return [as_text(cell) for _, cell in cells]
    values = {}
    for line, cell in filled:
        try:
            values[line] = 0.0 if _TINY.fullmatch(cell) else numbers.read(cell, is_count=False)
        except ValueError as error:
            raise source.error(f"'{cell}' under '{title}' {error}.", line) from None
    if len(values) < len(cells):
        warnings.append(f"'{title}' lacks {count(len(cells) - len(values), 'value')}; its median stands in.")
    middle = statistics.median(values.values())
    return [values.get(line, middle) for line, _ in cells]
