"""The values of base and head as two rows of dots on one axis."""

import math
from collections import Counter
from typing import NamedTuple

from perfgate.model.report import Comparison
from perfgate.report.wording import quantity

_LOGARITHMIC_FROM = 8
"""Past this ratio of the largest value to the least, an even axis would press one side into a single dot."""
_COLUMNS = 70
_TICKS = 3


class Strip(NamedTuple):
    side: str
    dots: list[tuple[float, float]]
    """Across and down, both from 0 to 100."""
    typical: float
    summary: str


class Plot(NamedTuple):
    strips: list[Strip]
    ticks: list[str]
    is_logarithmic: bool


def plot(comparison: Comparison) -> Plot | None:
    if not (comparison.quantiles and all(comparison.quantiles)):
        return None
    typicals = comparison.base, comparison.head
    values = [*typicals, *comparison.quantiles[0], *comparison.quantiles[1]]
    is_logarithmic = min(values) > 0 and max(values) > _LOGARITHMIC_FROM * min(values)
    onto, back = (math.log, math.exp) if is_logarithmic else (float, float)
    low, high = onto(min(values)), onto(max(values))

    def across(value: float) -> float:
        return round(100 * (onto(value) - low) / (high - low), 2) if high > low else 50

    strips = []
    for side, own, typical in zip(("Base", "Head"), comparison.quantiles, typicals, strict=True):
        ends = " to ".join(quantity(end, comparison.unit) for end in (min(own), max(own)))
        strips.append(Strip(side, _piled(list(map(across, own))), across(typical), ends))
    ticks = [quantity(back(low + (high - low) * n / (_TICKS - 1)), comparison.unit) for n in range(_TICKS)]
    return Plot(strips, ticks, is_logarithmic)


def _piled(positions: list[float]) -> list[tuple[float, float]]:
    """Dots that would hide each other go above and below the middle in turn."""
    columns = [round(each * _COLUMNS / 100) for each in positions]
    step, placed, dots = min(14, 80 / max(Counter(columns).values())), Counter[int](), []
    for position, column in zip(positions, columns, strict=True):
        placed[column] += 1
        dots.append((position, round(50 + (-1) ** placed[column] * (placed[column] // 2) * step, 1)))
    return dots
