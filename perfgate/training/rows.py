"""Labelled rows as CSV: perfgate's own, and those of the scripts that replicate Perphecy."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from perfgate.errors import PerfgateError
from perfgate.formats.table import Line, Numbers, as_text, read_table, write_table
from perfgate.model.examples import Example
from perfgate.model.predictor import INDICATORS
from perfgate.model.replay import ReplayRow
from perfgate.model.text import count, some

_ALIASES = {
    **{re.sub(r"[^a-z0-9]", "", name): name for name in (*INDICATORS, "base", "head", "benchmark", "hit")},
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
_MANGLED_HASH = re.compile(r"\d([.,]\d+)?E\+\d+")


def read(paths: Sequence[Path]) -> tuple[list[Example], list[str]]:
    """The rows of several files, in order, and warnings."""
    examples: list[Example] = []
    warnings: list[str] = []
    for path in paths:
        table = read_table(path, lambda cells: {"head", "benchmark", "hit"} <= set(map(_column, cells)))
        if table is None:
            raise PerfgateError(
                f"{path} has no header with the columns head (or commit), benchmark and hit. "
                "`perfgate replay --rows FILE` writes a file that fits."
            )
        found = list(_examples(path, *table, warnings))
        if not found:
            raise PerfgateError(f"{path} has no rows under its header.")
        if examples and found[0].indicators.keys() != examples[0].indicators.keys():
            raise PerfgateError(f"{path} has other indicators than {paths[0]}. Train on files of one kind.")
        examples += found
    if mangled := sum(
        bool(_MANGLED_HASH.fullmatch(each.base) or _MANGLED_HASH.fullmatch(each.head)) for each in examples
    ):
        warnings.append(
            f"In {count(mangled, 'row')} a spreadsheet turned a commit id into a number. "
            "The ids only group rows, so the rows were kept."
        )
    return examples, warnings


def _squeezed(title: str) -> str:
    return re.sub(r"[^a-z0-9]", "", title.lower())


def _column(title: str) -> str:
    return _ALIASES.get(_squeezed(title), "" if _RESULTS.fullmatch(_squeezed(title)) else title)


def _examples(path: Path, header: list[str], lines: list[Line], warnings: list[str]) -> Iterator[Example]:
    names = [_column(title) for title in header]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise PerfgateError(f"{path} has two columns for '{twice[0]}'. Remove one.")
    features = [names.index(name) for name in INDICATORS if name in names]
    if not features:
        raise PerfgateError(f"{path} has no column of an indicator. They are: {', '.join(INDICATORS)}.")
    if unknown := [name for name in names if name and name not in (*INDICATORS, *_KEYS)]:
        warnings.append(f"These columns are no indicators, and were not used: {some(unknown, 10)}.")
    numbers = Numbers(cells[index] for _, cells in lines for index in features if index < len(cells))
    needed = max(index for index, name in enumerate(names) if name in (*INDICATORS, *_KEYS)) + 1
    for number, cells in lines:
        where = f"{path}, row {number}"
        if len(cells) < needed or any(cells[len(header) :]):
            raise PerfgateError(
                f"{where} has {count(len(cells), 'cell')}, and the header {len(header)}. "
                "Look for a cut-off line, or a decimal comma outside quotes."
            )
        row, indicators = dict(zip(names, cells, strict=False)), {}
        for index in features:
            try:
                value = numbers.read(cells[index], is_count=names[index] not in _FRACTIONS)
            except ValueError as error:
                raise PerfgateError(f"{where}: '{cells[index]}' under '{header[index]}' {error}.") from None
            is_percent = _squeezed(header[index]) in _IN_PERCENT and "%" not in cells[index]
            indicators[names[index]] = round(value / 100 if is_percent else value, 10)
        if row["hit"].lower() not in _TRUE + _FALSE:
            raise PerfgateError(f"{where}: '{row['hit']}' under 'hit' is neither true nor false.")
        if not (row["head"] and row["benchmark"]):
            raise PerfgateError(f"{where} lacks its commit or its benchmark. Fill it in on every row.")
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
        [*header, *(f"selected by {name}" for name in predictors), "reason"],
        (
            (
                *(row.base, row.head, row.benchmark, *(row.indicators[name] for name in INDICATORS)),
                *(
                    str(row.hit).lower(),
                    row.change,
                    *(str(run).lower() for run in row.selected.values()),
                    row.reason,
                ),
            )
            for row in rows
        ),
    )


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
