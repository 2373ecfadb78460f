"""A series made of paired ratios, which hold whichever machine measured them.

Multiplying every ratio into the next would add up their errors into a random walk. So a commit keeps the
level of the one before unless its pairs show a difference, or it was paired with a commit further back.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from perfgate.history.steps import Step, relative, z_score
from perfgate.model.history import Point, Ratio
from perfgate.model.samples import LARGEST

_DEVIATIONS_IN_MARGIN = 3
"""About how wide the gate's intervals are on each side."""


class Level(NamedTuple):
    place: int
    value: float
    error_bound: float
    """How far the logarithm of the value may be off, summed along the chain."""


class Shift(NamedTuple):
    start: str
    """The last commit that is known to have the old level."""
    step: Step


class Chain:
    """Takes the commits of one stretch in their order."""

    def __init__(self, places: Mapping[str, int], first: Point) -> None:
        self._places = places
        self._levels = [Level(first.place, first.value or 0.0, 0.0)]
        self._before_first: dict[int, Level] = {}
        self._plateau, self._plateau_end = self._levels[0], first.commit
        self.anchor: str | None = None
        """The commit further back that the last point was paired with, if any."""

    def extend(self, point: Point, ratios: Sequence[Ratio]) -> Shift | None:
        """Give a point its value and its interval. Returns the change that it shows."""
        last, places = self._levels[-1], self._places
        usable = [each for each in ratios if places[each.against] < point.place]
        own = _typical([each for each in usable if places[each.against] >= last.place], places)
        far = _typical([each for each in usable if places[each.against] < last.place], places)
        # Of two commits since the last point, the earlier covers what the selector skipped.
        widest = min(usable, key=lambda each: places[each.against], default=None)
        if not far and own and widest and widest.against != own.against:
            far = widest
        ratio, self.anchor = far or own, far.against if far else None
        if ratio is None:
            point.value = last.value
            self._levels.append(last._replace(place=point.place))
            return None
        reference = self._level_at(ratio, own)
        point.value, point.low, point.high = _scaled(reference.value, ratio)
        level = Level(point.place, point.value, reference.error_bound + _margin(ratio))
        if not (far or ratio.decided or _excludes(ratio, 0)):
            level = reference._replace(place=point.place)
        self._levels.append(level)
        shift = self._own_shift(own, level) or self._drift(ratio, reference, level)
        # A check's interval is wide, and most values lie in the inner part of it.
        is_on_plateau = (
            _distance(self._plateau.value, level.value) <= min(_margin(ratio), ratio.threshold) / 2
        )
        if shift:
            self._plateau = level
        # A pair of neighbours says nothing of the commits that were skipped before them.
        if shift or (is_on_plateau and self._places[ratio.against] <= self._places[self._plateau_end]):
            self._plateau_end = point.commit
        return shift

    def _level_at(self, ratio: Ratio, own: Ratio | None) -> Level:
        place, last = self._places[ratio.against], self._levels[-1]
        if place >= self._levels[0].place:
            return self._levels[bisect_right(self._levels, place, key=lambda each: each.place) - 1]
        # What lies before a break has no level in this stretch. Its first pairing gives it one.
        value = last.value * (1 + own.change if own else 1) / ((1 + ratio.change) or 1)
        return self._before_first.setdefault(place, Level(place, value, last.error_bound + _margin(ratio)))

    def _own_shift(self, own: Ratio | None, level: Level) -> Shift | None:
        if not (own and (own.decided or _excludes(own, own.threshold / 2))):
            return None
        before = level.value / (1 + own.change) if _is_proportion(own) else own.base
        return Shift(own.against, _step(before, level.value, own.change, _margin(own), own))

    def _drift(self, ratio: Ratio, reference: Level, level: Level) -> Shift | None:
        """A change that no pair of neighbours shows: one that the selector skipped, or many small ones."""
        plateau = self._plateau
        margin = level.error_bound - reference.error_bound + abs(reference.error_bound - plateau.error_bound)
        distance = _distance(plateau.value, level.value)
        if distance <= math.log1p(ratio.threshold) or distance - margin <= math.log1p(ratio.threshold / 2):
            return None
        change = relative(plateau.value, level.value)
        return Shift(self._plateau_end, _step(plateau.value, level.value, change, margin, None))


def _typical(ratios: list[Ratio], places: Mapping[str, int]) -> Ratio | None:
    """Of the runs against the nearest commit, the middle one."""
    nearest = max((places[each.against] for each in ratios), default=0)
    runs = sorted((each for each in ratios if places[each.against] == nearest), key=lambda each: each.change)
    return runs[len(runs) // 2] if runs else None


def _is_proportion(ratio: Ratio) -> bool:
    """A change from zero, or through it, scales no level."""
    return min(ratio.base, ratio.head, 1 + ratio.change) > 0


def _scaled(level: float, ratio: Ratio) -> tuple[float, float | None, float | None]:
    if not (_is_proportion(ratio) and 0 < level * (1 + ratio.change) < LARGEST):
        return ratio.head, None, None
    return float(f"{level * (1 + ratio.change):.12g}"), level * (1 + ratio.low), level * (1 + ratio.high)


def _margin(ratio: Ratio) -> float:
    return max(math.log1p(max(ratio.high, -0.999999)) - math.log1p(max(ratio.low, -0.999999)), 0) / 2


def _excludes(ratio: Ratio, size: float) -> bool:
    return ratio.low > size or ratio.high < -size


def _distance(before: float, after: float) -> float:
    return abs(math.log(after / before)) if min(before, after) > 0 else abs(relative(before, after))


def _step(before: float, after: float, change: float, margin: float, measured: Ratio | None) -> Step:
    low, high = sorted((1 + change) * math.exp(min(sign * margin, 700)) - 1 for sign in (-1, 1))
    if measured:
        low, high = measured.low, measured.high
    size = math.copysign(_distance(before, after), change)
    return Step(before, after, change, low, high, z_score(size, margin / _DEVIATIONS_IN_MARGIN))
