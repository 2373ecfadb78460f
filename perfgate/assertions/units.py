"""The check that a comparison has only one unit."""

from collections.abc import Callable

from perfgate.assertions.formula import Comparison, Formula, Operand
from perfgate.metrics import METRICS

_UNITS = {name: metric.unit or name for name, metric in METRICS.items() if metric.unit is not None}
"""A count is in the unit of what it counts."""
_WORDS = {"s": "seconds", "B": "bytes", "J": "joules"}


def in_words(unit: str) -> str:
    return _WORDS.get(unit, f"'{unit}'")


def declared_unit(operand: Operand) -> str:
    """As far as the formula alone tells."""
    return _UNITS.get(operand.metric or "", "")


def common_unit(formula: Formula, comparison: Comparison, unit_of: Callable[[Operand], str]) -> str:
    """A plain number, and an operand whose unit is empty, go with any unit."""
    found = []
    for side in (comparison.left, comparison.right):
        found += [unit_of(operand) or declared_unit(operand) for operand in side.terms]
        found.append(side.unit)
    units = list(dict.fromkeys(filter(None, [*found, comparison.tolerance.unit])))
    if len(units) > 1:
        raise formula.error(
            f"this compares {in_words(units[0])} with {in_words(units[1])}. Give both sides one unit, "
            "and name the metric where it is not time, as in memory(parse).",
            comparison.position,
        )
    return units[0] if units else ""


def check_units(formula: Formula, unit_of: Callable[[Operand], str] = declared_unit) -> None:
    for comparison in formula.comparisons:
        common_unit(formula, comparison, unit_of)
