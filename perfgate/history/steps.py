"""Exactly where a step lies, and how large it is."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfgate.model.samples import LARGEST

Values = NDArray[np.float64]

_NEAR = 100
"""The points on each side of a step that size it."""
_SEARCHED = 25
"""How far from a rough cut the exact one is sought."""
_NOISE_POINTS = 150
_BANDWIDTHS = np.array([0.04, 0.1, 0.25, 0.6])
_SURE = 0.9
_Z_95 = 1.96
_IQR_IN_DEVIATIONS = 1.349


class Step(NamedTuple):
    """`change`, `low` and `high` are after / before - 1; the interval holds 95%."""

    before: float
    after: float
    change: float
    low: float
    high: float
    z_score: float


def median(values: Values) -> float:
    """numpy's own is several times slower on short arrays."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def shift(before: Values, after: Values) -> float:
    """The median of all differences (Hodges and Lehmann), which does not flip between two modes."""
    return median(np.subtract.outer(after[:_NEAR], before[-_NEAR:]).ravel())


def size(before: Values, after: Values) -> Step:
    before, after = before[-_NEAR:], after[:_NEAR]
    level, is_positive = median(before), min(before.min(), after.min()) > 0
    old, new = (np.log(before), np.log(after)) if is_positive else (before, after)
    differences = np.sort(np.subtract.outer(new, old).ravel())
    pairs = len(differences)
    outside = max(0, int(pairs / 2 - _Z_95 * math.sqrt(pairs * (len(old) + len(new) + 1) / 12)))
    centre, *ends = median(differences), float(differences[outside]), float(differences[-1 - outside])
    change, low, high = (
        math.expm1(min(each, math.log(LARGEST))) if is_positive else relative(level, level + each)
        for each in (centre, *ends)
    )
    noise = spread(np.concatenate([old, new - centre])) / _IQR_IN_DEVIATIONS
    reached = level * (1 + change) if is_positive else level + centre
    return Step(level, reached, change, low, high, z_score(centre, noise))


def relative(before: float, after: float) -> float:
    """From zero, a thousandfold stands in for infinity, as it does in a check."""
    if before == after:
        return 0.0
    change = (after - before) / abs(before) if before else math.copysign(999, after)
    return max(-LARGEST, min(change, LARGEST))


def z_score(difference: float, noise: float) -> float:
    """Capped, since exact values have no noise."""
    if not difference:
        return 0.0
    return math.copysign(min(abs(difference) / noise, 100) if noise else 100, difference)


def spread(values: Values) -> float:
    """The interquartile range, rounded outwards."""
    ordered = np.sort(values)
    return float(ordered[3 * (len(values) - 1) // 4 + 1] - ordered[(len(values) - 1) // 4])


def locate(values: Values, cuts: list[int], shortest: int) -> list[int]:
    """Move each cut to the middle of where it may lie."""
    bounds = [0, *cuts, len(values)]
    for at in range(1, len(bounds) - 1):
        start = bounds[at - 1]
        first, chances = _chances(values[start : bounds[at + 1]], bounds[at] - start, shortest)
        bounds[at] = start + first + int(np.searchsorted(np.cumsum(chances), 0.5))
    return bounds[1:-1]


def credible_range(values: Values, cut: int) -> tuple[int, int]:
    """The first and last index at which the new one of two levels may begin."""
    first, chances = _chances(values, cut, 1)
    low, high = np.searchsorted(np.cumsum(chances), [(1 - _SURE) / 2, (1 + _SURE) / 2])
    return min(first + int(low), cut), max(first + int(high), cut)


def _chances(values: Values, cut: int, shortest: int) -> tuple[int, Values]:
    """The chance of each cut from a first one on, if both levels have the noise that they seem to have."""
    first, last = max(shortest, cut - _SEARCHED), min(len(values) - shortest, cut + _SEARCHED)
    start, end = max(0, cut - _NOISE_POINTS), cut + _NOISE_POINTS
    step = shift(values[:cut], values[cut:])
    noise = np.concatenate([values[start:cut], values[cut:end] - step])
    scale = spread(noise) or abs(step) / 10
    if not scale or first == last:
        return cut, np.ones(1)
    points, own = values[first:last], np.arange(first, last) - start

    def densities(of: Values, widths: Values) -> Values:
        """By a kernel with heavy tails, for each width. No point vouches for itself."""
        distances = (np.minimum(np.abs(np.subtract.outer(of, noise)), 1e6 * scale) / scale) ** 2
        kernels = 1 / (1 + distances / widths[:, None, None] ** 2 / 3)
        kernels *= kernels
        kernels[:, np.arange(len(own)), own] = 0
        return np.asarray(np.log(kernels.sum(axis=2) / widths[:, None]))

    width = _BANDWIDTHS[[densities(noise[own], _BANDWIDTHS).sum(axis=1).argmax()]]
    for_old = (densities(points, width) - densities(points - step, width))[0]
    likelihood = np.concatenate([[0], np.cumsum(for_old)])
    chances = np.exp(likelihood - likelihood.max())
    return first, chances / chances.sum()
