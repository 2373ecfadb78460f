"""Labelled rows as CSV: perfgate's own, and those of the scripts that replicate Perphecy."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from perfgate.common.text import count, some
from perfgate.errors import PerfgateError
from perfgate.formats.source import Source
from perfgate.formats.table import (
    LONGEST_NUMBER,
    MANGLED_HASH,
    Numbers,
    Table,
    as_text,
    find_table,
    squeezed,
    write_table,
)
from perfgate.model.examples import Example
from perfgate.model.predictor import INDICATORS, LARGEST_FEATURE
from perfgate.model.replay import ReplayRow

_ALIASES = {
    **{squeezed(name): name for name in (*INDICATORS, "base", "head", "benchmark", "hit")},
    "commita": "base",
    "commitb": "head",
    "commit": "head",
    "name": "benchmark",
    "delfuncx": "del_func",
    "newfuncx": "new_func",
    "reacheddelfuncx": "reached_del_func",
    "topchgbycallx": "top_chg_by_call",
    "topxbycallchgby10": "top_chg_by_call_10",
    "topchglenx": "top_chg_len",
    "topreachedchglenx": "top_reached_chg_len",
}
_IN_PERCENT = ("topchgbycallx", "topxbycallchgby10")
_KEYS = ("base", "head", "benchmark", "hit")
_RESULTS = re.compile(r"change|seconds|reason|selected.*|fold|score|run.*|")
"""Columns that are written after the fact, and would give the label away."""
_TRUE = ("true", "1", "1.0", "yes", "y", "t", "hit", "wahr", "vrai", "verdadero", "vero", "waar", "ja")
_FALSE = ("false", "0", "0.0", "no", "n", "f", "dismiss", "falsch", "faux", "falso", "onwaar", "nein")
_FRACTIONS = ("top_chg_by_call", "top_chg_by_call_10", "top_chg_len", "top_reached_chg_len")


def read(paths: Sequence[Path]) -> tuple[list[Example], list[str]]:
    """The rows of several files, in order, and warnings."""
    examples: list[Example] = []
    warnings: list[str] = []
    for path in paths:
        table = find_table(Source.of(path), _is_header)
        if table is None:
            raise PerfgateError(
                f"{path} has no header with the columns head (or commit), benchmark and hit. "
                "`perfgate replay --rows FILE` writes a file that fits."
            )
        found = list(_examples(table, warnings))
        if not found:
            raise PerfgateError(f"{path} has no rows under its header.")
        if examples and found[0].indicators.keys() != examples[0].indicators.keys():
            raise PerfgateError(f"{path} has other indicators than {paths[0]}. Train on files of one kind.")
        examples += found
    if mangled := sum(
        bool(MANGLED_HASH.fullmatch(each.base) or MANGLED_HASH.fullmatch(each.head)) for each in examples
    ):
        warnings.append(
            f"In {count(mangled, 'row')} a spreadsheet turned a commit id into a number. "
            "The ids only group rows, so the rows were kept."
        )
    return examples, warnings


def _is_header(cells: list[str]) -> bool:
    return {"head", "benchmark", "hit"} <= set(map(_column, cells))


def _column(title: str) -> str:
    return _ALIASES.get(squeezed(title), "" if _RESULTS.fullmatch(squeezed(title)) else title)


def _examples(table: Table, warnings: list[str]) -> Iterator[Example]:
    source, header, lines = table
    names = [_column(title) for title in header]
    table.refuse_twins(names)
    features = [names.index(name) for name in INDICATORS if name in names]
    if not features:
        raise source.error(f"there is no column of an indicator. They are: {', '.join(INDICATORS)}.")
    if unknown := [name for name in names if name and name not in (*INDICATORS, *_KEYS)]:
        warnings.append(f"These columns are no indicators, and were not used: {some(unknown, 10)}.")
    table.refuse_ragged(max(at for at, name in enumerate(names) if name in (*INDICATORS, *_KEYS)) + 1)
    numbers = Numbers(cells[index] for _, cells in lines for index in features)
    in_percent = {index for index in features if squeezed(header[index]) in _IN_PERCENT}
    for line, cells in lines:
        row, indicators = dict(zip(names, cells, strict=False)), {}
        for index in features:
            try:
                value = numbers.read(cells[index], is_count=names[index] not in _FRACTIONS)
                if abs(value) > LARGEST_FEATURE:
                    raise ValueError("is too large for an indicator")
            except ValueError as error:
                cell = cells[index][:LONGEST_NUMBER]
                raise source.error(f"'{cell}' under '{header[index]}' {error}.", line) from None
            is_percent = index in in_percent and "%" not in cells[index]
            indicators[names[index]] = round(value / 100 if is_percent else value, 10)
        if row["hit"].lower() not in _TRUE + _FALSE:
            raise source.error(f"'{row['hit']}' under 'hit' is neither true nor false.", line)
        if not (row["head"] and row["benchmark"]):
            raise source.error("the row lacks its commit or its benchmark. Fill it in on every row.", line)
        yield Example(
            base=as_text(row.get("base", "")),
            head=as_text(row["head"]),
            benchmark=as_text(row["benchmark"]),
            indicators=indicators,
            hit=row["hit"].lower() in _TRUE,
        )


def of_replay(rows: Sequence[ReplayRow]) -> bytes:
    predictors = list(rows[0].selected) if rows else []
    header = ["base", "head", "benchmark", *INDICATORS, "hit", "change"]
    return write_table(
        [*header, *(f"selected by {name}" for name in predictors), "reason"], map(_replay_cells, rows)
    )


def _replay_cells(row: ReplayRow) -> tuple[object, ...]:
    indicators = (row.indicators[name] for name in INDICATORS)
    hit, selected = str(row.hit).lower(), (str(run).lower() for run in row.selected.values())
    return row.base, row.head, row.benchmark, *indicators, hit, row.change, *selected, row.reason


def of_predictions(examples: Sequence[Example], predictions: dict[str, list[float]]) -> bytes:
    return write_table(
        ["base", "head", "benchmark", "hit", *predictions],
        (
            (
                each.base,
                each.head,
                each.benchmark,
                str(each.hit).lower(),
                *(column[index] for column in predictions.values()),
            )
            for index, each in enumerate(examples)
        ),
    )
