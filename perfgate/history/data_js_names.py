"""Which series a row of github-action-benchmark belongs to.

Over its versions, that action has put Go's package and JMH's parameters into names, and has moved Go's number
of processors between the name and the note beside it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_QUALIFIED = {"go": re.compile(r"(\S+)( \(\S+\))"), "jmh": re.compile(r"(\S+)( \( \{.*\} \))", re.DOTALL)}
_WORKERS = {
    "go": re.compile(r"^(\d+) procs", re.MULTILINE),
    "jmh": re.compile(r"^threads: (\d+)", re.MULTILINE),
}
_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|min|max|BigO|RMS)")


class Row(NamedTuple):
    name: str
    unit: str
    extra: str


class _Identity(NamedTuple):
    base: str
    qualifier: str
    """The package or the parameters, as they end the name."""
    workers: str
    unit: str


def series_names(tool: str, runs: Sequence[Sequence[Row]]) -> list[list[str | None]]:
    """For each row of each run of one suite. None for a row that is no measurement of its own."""
    if tool == "googlecpp":
        return [_without_aggregates([row.name for row in run]) for run in runs]
    if tool not in _QUALIFIED:
        return [[row.name.strip() for row in run] for run in runs]
    parsed = [[_identity(tool, row) for row in run] for run in runs]
    if tool == "go":
        with_processors = {(each.base, each.workers) for run in parsed for each in run if each.workers}
        parsed = [[_processors_from_name(each, with_processors) for each in run] for run in parsed]
    _qualify_older_rows(parsed)
    qualifiers, crowded = defaultdict(set), set()
    for run in parsed:
        variants = Counter(key[:2] for key in {each[:3] for each in run})
        crowded |= {key for key, number in variants.items() if number > 1}
        for each in run:
            qualifiers[each.base].add(each.qualifier)

    def name(each: _Identity) -> str:
        """With no more than is needed to tell it from the others."""
        workers = each.workers if each[:2] in crowded else ""
        if tool == "jmh":
            return each.base + each.qualifier + (f" (threads={workers})" if workers else "")
        qualifier = each.qualifier if len(qualifiers[each.base]) > 1 else ""
        return each.base + (f"-{workers}" if workers else "") + qualifier

    return [list(map(name, run)) for run in parsed]


def _identity(tool: str, row: Row) -> _Identity:
    name = row.name.removesuffix(f" - {row.unit}").strip()
    qualified, workers = _QUALIFIED[tool].fullmatch(name), _WORKERS[tool].search(row.extra)
    base, qualifier = qualified.groups() if qualified else (name, "")
    return _Identity(base, qualifier, workers[1] if workers else "", row.unit)


def _processors_from_name(each: _Identity, known: set[tuple[str, str]]) -> _Identity:
    """A number at the end may as well be the benchmark's own, so other runs must show that it is not."""
    base, _, number = each.base.rpartition("-")
    return each._replace(base=base, workers=number) if not each.workers and (base, number) in known else each


def _qualify_older_rows(runs: list[list[_Identity]]) -> None:
    """Rows that share a bare name stand in the order in which the nearest run with qualifiers has them."""
    orders: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for index, run in enumerate(runs):
        for each in run:
            if each.qualifier and each.qualifier not in orders[each.base].setdefault(index, []):
                orders[each.base][index].append(each.qualifier)
    for index, run in enumerate(runs):
        positions = defaultdict(list)
        for position, each in enumerate(run):
            if not each.qualifier and each.base in orders and index not in orders[each.base]:
                positions[each].append(position)
        for each, found in positions.items():
            order = orders[each.base][min(orders[each.base], key=lambda other: abs(other - index))]
            if not len(found) % len(order):
                for number, position in enumerate(found):
                    run[position] = each._replace(qualifier=order[number * len(order) // len(found)])


def _without_aggregates(names: list[str]) -> list[str | None]:
    """Where only aggregates were kept, the mean stands for the benchmark."""
    present = set(names)

    def series(name: str) -> str | None:
        found = _AGGREGATE.fullmatch(name)
        if not found:
            return name
        base, kind = found.groups()
        is_complexity = kind in ("BigO", "RMS")
        if not (is_complexity or {f"{base}_mean", f"{base}_stddev"} <= present):
            return name
        return base if kind == "mean" and base not in present else None

    return list(map(series, names))
